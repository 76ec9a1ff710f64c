string controller
int64 episode
string agent_id
int64 tick
Command[<=1] command # empty for "no command"
