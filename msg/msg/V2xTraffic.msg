# The messages whose fate was settled on this tick.
int64 episode
int64 tick
V2xMessage[] messages
