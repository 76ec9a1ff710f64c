# A vehicle or a track. The last four fields are a vehicle's.
string id
string display_name
string description
string version
string parameters_schema # the JSON Schema document that /contract hands on
string device_type
SensorDescriptor[] sensors
ActuatorDescriptor[] actuators
string[] telemetry_keys
