# The command is the status's last throttle and steer, for as long as it is running.
int64 episode
string agent_id
int64 run
int64 tick
PilotStatus status
