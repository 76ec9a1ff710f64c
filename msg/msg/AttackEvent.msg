float64 time_s
string stage_name # blank for the attack as a whole
string status
string reason
