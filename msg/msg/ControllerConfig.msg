# A place in the schedule.
string name
string agent_id       # blank for the primary agent
float64 period_s 0.05
float64 delay_s       # from a tick's inputs until the answer takes effect
int64 stage           # on one tick, a stage is asked after all lower ones have answered
bool camera           # whether its inputs include the frame
