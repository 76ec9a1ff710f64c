# A connected vehicle: an agent of the scene, or else a car that crosses a junction once.
string node_id
ServiceConfig[] services
bool extends_base true # else the services replace those that every vehicle has
string agent_id
int64 junction
string from_arm
string to_arm
float64 depart_s
# On a road network, the arms are edges. These take their place, in the map's own coordinates.
float64[<=3] spawn_m
float64[<=1] spawn_yaw_rad
float64[<=3] destination_m
