# One way through a junction. Arms are named by their place in the junction's list.
int64 entry
int64 exit
string turn
float64 line_m   # along it to the stop line
float64 exit_m   # along it to where the crossing ends
float64[] east_m # its middle line
float64[] north_m
float64 speed_limit_mps # if it is below the junction's
