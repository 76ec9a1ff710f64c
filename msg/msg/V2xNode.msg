string node_id
bool is_rsu
float64 x_m
float64 y_m
