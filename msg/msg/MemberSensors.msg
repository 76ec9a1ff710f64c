ChassisFeedback chassis
DetourReading[<=1] detour # the same reading again until there is a new one
bool link_up true         # in simulation: whether the coordinator hears this robot
bool has_scanner
RangeScan[<=1] scan       # only in the cycle that first has it
