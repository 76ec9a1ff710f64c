string id
string actuator_type
float64 min
float64 max
string unit
