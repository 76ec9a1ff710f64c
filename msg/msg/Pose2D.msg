float64 x_m
float64 y_m
float64 yaw_rad
