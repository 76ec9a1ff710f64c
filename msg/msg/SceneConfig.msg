# What a reset asks for. Blank ids are the first in the catalog; no agents is one named ego.
int64 seed
float64 time_scale 1.0
string track_id
string vehicle_id
Settings track_params
Settings vehicle_params
Settings flags
AgentConfig[] agents
ControllerConfig[] controllers
FleetConfig[<=1] fleet
BehaviorConfig[<=1] behavior
Section[] sections # of subsystems that have no field above
