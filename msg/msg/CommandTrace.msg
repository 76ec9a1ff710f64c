# The commands that one vehicle obeyed over a span of ticks, and where they took it.
string agent_id
string vehicle_id
string track_id
int64 episode
int64 start_tick
int64 end_tick
EulerPose start_pose
EulerPose end_pose
string[] channels # the vehicle's own
# Little-endian float64, a row for each change: tick, halts, throttle, steer, brake, forward_mps,
# left_mps, up_mps, yaw_rate_radps, then the channels. NaN is "not given".
uint8[] rows
