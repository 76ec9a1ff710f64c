# A fleet as its coordinator sees it. Without a fleet there are no members.
int64 episode
FleetStatus status
MemberPicture[] members
MissionStep[] steps # of the mission in hand or the last one, without their points
float64[] east_m    # its planned path, thinned
float64[] north_m
float64 gcp_radius_m
bool has_own_mission # the scenario brings one
bool has_drives      # its members have a driver and drives, which can fail and be enabled
string name
bool loaded             # it carries a car
float64 half_length_m   # its outline, with any load
float64 half_width_m
string out_of_service   # why it takes no jobs until fleet/resume_jobs, if so
Pose2D goal_in_world    # where the last finished step was to leave it
float64 worst_lateral_error_m   # of the mission in hand or the last one, by the estimates
float64 worst_formation_error_m
float64 formation_limit_m       # a larger formation error fails a mission
float64[] stop_field    # boxes in the world: east_m, north_m, yaw_rad, half length and half width
float64[] slow_field
