# What a planner needs to know of a vehicle.
float64 length_m
float64 width_m
float64 top_speed_mps
float64 accel_mps2
float64 brake_mps2
float64 turning_radius_m
float64 speed_lag_s
