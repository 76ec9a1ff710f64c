# From an estimator to the coordinator.
int64 episode
int64 tick
bool link_up
MemberState member
