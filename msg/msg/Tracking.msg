# How a trajectory is going, by the estimate. The last three fields are the GCP command.
float64 arc_length_m
float64 length_m
float64 lateral_error_m # positive when the path lies to the left
float64 heading_error_rad
float64 reference_speed_mps
float64 speed_mps
float64 front_angle_rad
float64 rear_angle_rad
