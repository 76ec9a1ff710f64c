int64 episode
int64 tick
AttackStatus[] attacks
