string name
string status # inactive, active, success, fail or stopped
string reason
string[] targets
Values effect # how many messages it saw, dropped, changed and so on
AttackEvent[] history
