# What stays the same through an episode, for drawing it. The track is the primary agent's.
int64 episode
string track_id
int64 primary
float64[3] sky_rgb
float64[3] ground_rgb
Shape track
# Little-endian float32, 10 a box: x_m, y_m, yaw_rad, half_length_m, half_width_m, bottom_m, top_m,
# red, green and blue.
uint8[] boxes
Shape[] shapes # of vehicles, in their own frames
Figure[] figures
