int64 episode
int64 tick
ServiceState[] states
