# An answer of Detour's /getPos, in its own units.
float64 x_mm
float64 y_mm
float64 th_deg
int64 tick
int64 l_step
string error
