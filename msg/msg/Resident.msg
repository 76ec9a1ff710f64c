# An agent of the scene that has services.
string node_id
VehicleBuild build
Leg[] legs
bool loops
