string node_id
ServiceConfig[] services
float64[<=3] position_m # if empty, the n-th unit stands at the n-th junction
bool is_on_map # its positions are in a road network's own coordinates
