# In the map frame. The angles apply as yaw, then pitch, then roll.
float64 x_m
float64 y_m
float64 z_m
float64 yaw_rad
float64 pitch_rad
float64 roll_rad
