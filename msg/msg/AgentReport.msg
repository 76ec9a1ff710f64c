string agent_id
string vehicle_id
VehicleState state
float64 reward_m # progress along the route since this agent was last addressed
bool done
Frame[<=1] frame # for an addressed agent with a camera
