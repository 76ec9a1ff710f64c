# It starts where the step before was planned to end. Angles are positive to the left.
string kind              # drive, figure_of_eight, follow, spin, clamp, release, goto or move
float64 length_m         # drive: so far ahead...
float64 offset_m         # ...and so far to the left,
float64 radius_m         # or on this radius...
float64 turn_rad         # ...by this change of heading; also a spin's
float64 speed_mps 0.5    # negative in reverse
float64 beta_rad         # the direction of travel, from the nose
bool wheels_only         # a spin counted by the wheels instead of Detour's heading
TrajectoryPoint[] points # to follow
string from_bay          # move: the car in this bay...
string to_bay            # ...goes to this one; also a goto's goal
Pose2D to_pose           # the goal of a goto without a bay
Settings params          # tracking.* and spin.*, for this step alone
