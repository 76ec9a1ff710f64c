# The innovations and the source interval change only with a new Detour frame.
string status
string unavailable_reason
string candidate_reason
int64 detour_tick_raw
int64 l_step
float64 data_age_s
float64 source_interval_s
float64 prediction_time_s
float64 position_innovation_m
float64 allowed_position_innovation_m
float64 heading_innovation_rad
float64 allowed_heading_innovation_rad
Pose2D control_from_detour
float64 wheel_scale
Pose2D pose_in_detour # by Detour's last frames, with no jump absorbed
float64 slip_m        # wheel travel that Detour did not see, until the pose is found again
bool may_be_slipping  # the newest frames look like slip, but could still be a jump
float64 detour_latency_s # the learned age of a pose in the cycle that first sees it
