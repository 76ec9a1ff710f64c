# An agent of the scene that has services.
string node_id
VehicleBuild build
float64[] east_m # its start, then its route
float64[] north_m
bool loops
