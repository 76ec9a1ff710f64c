string node_id
bool is_confirmed
float64[] east_m
float64[] north_m
