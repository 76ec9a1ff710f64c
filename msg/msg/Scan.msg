# A lidar's sweep from right to left. A beam with no return reads max_m.
int64 tick
float64 first_angle_rad
float64 step_rad
float64 max_m
float32[] ranges_m
