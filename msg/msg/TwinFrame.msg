# A FrameRecord of the twin protocol, in ROS's axes and units.
int64 ts_ms # the controller's time stamp
int64 seq
Mirror mirror
float64[] suspension_m # compression, in the order of the wheel angles
int64 gear             # -1 reverse, 0 neutral
float64 steering_wheel_rad # positive to the left
float64 speedometer_mps
float64 engine_rpm
bool gps_valid
float64 latitude_deg
float64 longitude_deg
float64 altitude_m
float64 heading_deg # clockwise from true north
float64 accuracy_m  # one sigma, at the body's corners. 0 before the first GNSS fix
