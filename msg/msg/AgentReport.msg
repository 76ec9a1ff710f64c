string agent_id
string vehicle_id
VehicleState state
float64 reward_m # progress along the route since this agent was last addressed
bool done
Percepts[<=1] percepts # for an addressed agent
int64 instance_id # of its pixels in an instances frame
