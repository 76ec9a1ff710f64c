AgentReport[] agents
int64 active # which of them info and model_frame are about
Values info
Frame[<=1] model_frame
int64 episode
