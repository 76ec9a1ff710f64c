# From a chassis to its estimator. An unanswered tick may be repeated.
int64 episode
int64 tick
MemberSensors sensors
