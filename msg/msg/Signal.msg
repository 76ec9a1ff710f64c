# One arm's traffic light. A cycle is green from green_tick, then yellow, then red.
EulerPose stop_line
float64 lane_width_m
int64 cycle_ticks
int64 green_tick
int64 green_ticks
int64 yellow_ticks
