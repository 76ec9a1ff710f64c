bool is_running
int64 elapsed_ticks
float64 time_scale
string stop_reason # blank if it ran to its end
# How far the vehicle that ended furthest off was from its recorded poses.
string agent_id
float64 start_offset_m
float64 end_offset_m
float64 end_turn_rad
