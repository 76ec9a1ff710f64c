# Where everything is, and what one agent senses. It is cheap enough to ask for ten times a second.
int64 episode # 0 before the first reset
int64 tick
bool playing
bool emergency_stop
float64 time_scale
float64[] poses # x_m, y_m, z_m, yaw_rad, pitch_rad, roll_rad and speed_mps of each figure
float64[] road_users # those, then number, shape, size and colour, of each that is on the scene
int64 watched   # its row, counting on from the figures to the road users, or -1
Values info
Scan[<=1] scan
int64[] collisions # of each figure, since the episode began
