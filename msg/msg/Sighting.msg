# A vehicle on the scene, in the map frame.
int64 track
string node_id # blank if it has no planner
float64 x_m
float64 y_m
float64 z_m
float64 yaw_rad
float64 speed_mps # forward
float64 length_m
float64 width_m
float64 height_m
int64 junction -1 # the junction and lane that it takes, if any
int64 lane -1
int64 leg # of an agent's route
bool is_connected true # else it has no services and no radio
float64 clear_m # from its nose to the first solid thing in its way
float64 give_way_m # from its nose to where a road network has it wait
VehicleBuild[<=1] build # of a vehicle that SUMO moves
RoadPosition[<=1] road # of a connected vehicle that SUMO moves
