float64 length_m
float64 width_m
float64 reach_m     # from its middle to its farthest wheel
float64 arm_reach_m # how far ahead or behind its middle a tyre's may be when it clamps
float64 steering_stop_rad
float64 steering_rate_radps
float64 top_speed_mps
