# A velocity in the level frame that turns with the body.
float64 forward_mps
float64 left_mps
float64 up_mps
float64 yaw_rate_radps
