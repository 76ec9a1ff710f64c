# Where a vehicle is on a road network, and the next signal on its route.
string edge
int64 lane # from the right
float64 along_m # of its nose, on that lane
float64 speed_limit_mps
string signal # red, yellow or green; blank if none lies ahead
float64 to_signal_m
float64 signal_lasts_s
