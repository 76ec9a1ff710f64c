float64 east_m
float64 north_m
string control
float64 speed_limit_mps
string[] arms
Lane[] lanes
Signal[] signals
string network_id # in an imported road network, where each lane in or out is an arm
