# How a real car stands and looks at one moment.
EulerPose pose             # the ground below the rear axle's middle, with the body's tilt
float64[3] velocity_mps    # of that point: east, north, up
float64 yaw_rate_radps     # positive to the left
float64[] wheel_angles_rad # rolled forward so far: front left, front right, rear left, rear right
float64 steer_rad          # of the front wheels, positive to the left
Lamps lamps
int64 wiper                # 0 off, 1 slow, 2 fast
float64 elapsed_s          # the data's own time, which indicators and wipers keep
