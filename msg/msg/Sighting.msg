# A vehicle on the scene, in the map frame.
int64 track
string node_id # blank if it has no services
float64 x_m
float64 y_m
float64 z_m
float64 yaw_rad
float64 speed_mps # forward
float64 length_m
float64 width_m
int64 junction -1 # the junction and lane that it takes, if any
int64 lane -1
