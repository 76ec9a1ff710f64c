# A vehicle or a track. The last six fields are a vehicle's.
string id
string display_name
string description
string version
string parameters_schema # the JSON Schema document that /contract hands on
string device_type
SensorDescriptor[] sensors
ActuatorDescriptor[] actuators
string[] telemetry_keys
string observation_schema # JSON Schema; blank for the one that follows from the fields above
string action_schema
