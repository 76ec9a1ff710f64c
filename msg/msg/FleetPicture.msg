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
