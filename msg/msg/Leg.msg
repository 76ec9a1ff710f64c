# A part of an agent's route: a line of its own, or a junction's lane between two points.
float64[] east_m
float64[] north_m
int64 junction -1
int64 lane -1
float64 until_m # along its path, to where the next leg begins
float64 stop_m  # along its path, to where the vehicle must be able to stop
