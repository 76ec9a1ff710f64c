string id
string sensor_type
string unit
int64[] shape
float64 rate_hz
string format
