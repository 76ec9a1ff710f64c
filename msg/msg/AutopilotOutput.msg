# The command holds only while the status is running.
int64 episode
string agent_id
int64 run
int64 tick
PilotStatus status
Command command
