# The answer to the BehaviorInput of this episode and tick. A vehicle with no command brakes.
int64 episode
int64 tick
NodeCommand[] commands
