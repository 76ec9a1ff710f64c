ChassisFeedback chassis
DetourReading[<=1] detour # the same reading again until there is a new one
bool link_up true         # in simulation: whether the coordinator hears this robot
