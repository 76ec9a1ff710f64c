int64 STOP=0
int64 ALIGN=1 # stop, turn the wheels to suit twist_in_body, and activate the frame beta_rad
int64 MOVE=2
int64 mode
float64 beta_rad
Twist2D twist_in_body
bool[<=1] clamp  # empty leaves the arms as they are
int64 number     # of the motion; the chassis echoes it
bool wheels_only # during this spin the estimator leaves Detour alone
