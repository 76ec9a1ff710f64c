# How an agent is drawn.
string agent_id
string vehicle_id
int64 shape        # an index into the scenery's shapes
float64[3] size_m  # length, width and height
float64[3] rgb
float64[] route_m  # x, y and z of each waypoint
bool loops
