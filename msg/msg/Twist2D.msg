float64 vx_mps
float64 vy_mps
float64 omega_radps
