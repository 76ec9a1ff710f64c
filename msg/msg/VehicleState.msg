int64 tick              # of the episode, in the vehicle's own world; a tick is 0.01 s
EulerPose pose
float64[3] velocity_mps # in the map frame
float64[3] spin_radps   # in the body frame
Values telemetry
