int64 episode
string agent_id
VehicleState state    # its tick is the one to answer for
int64 waypoint        # how many of the route's waypoints are passed
float64[<=3] target_m # the next one, in the map frame; empty without a route or after its end
Percepts percepts     # pictures only if the scenario gives this controller the camera
