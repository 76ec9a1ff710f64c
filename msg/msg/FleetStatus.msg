string phase  # idle, waiting, aligning, moving, clamping, completed, failed or cancelled
string reason # what it waits for, or why it failed
int64 step
int64 step_count
bool state_valid
Pose2D fleet_in_world
Twist2D twist_in_fleet
float64 formation_error_m
Tracking tracking
