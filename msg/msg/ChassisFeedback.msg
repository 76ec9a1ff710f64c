float64 time_s # on the robot's own steady clock
float64[] wheel_angles_rad
float64[] wheel_speeds_mps
Twist2D twist_in_body
float64 beta_rad       # the active motion frame
bool aligned
string refusal         # why the last command was not carried out
float64 clamp_position # 0 open, 1 closed
int64 number           # these two echo the last command
bool wheels_only
bool disabled          # the drives need an enable
