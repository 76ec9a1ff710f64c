# One decision to make. An unanswered question may be repeated.
int64 episode
string agent_id
int64 run         # rises with each start
int64 tick
Settings settings # autopilot.* keys, and what the vehicle offers
Values telemetry
Frame[<=1] frame  # RGB24
Tensor[] observations
