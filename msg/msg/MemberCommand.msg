# From the coordinator to a chassis.
int64 episode
int64 tick
ChassisCommand command
