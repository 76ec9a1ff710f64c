# One sweep of a robot's level scanner. A beam with no return is infinite, a bad one NaN.
float64 age_s
Pose2D pose_in_body # of the scanner
float64 first_angle_rad
float64 step_rad    # negative if the beams go clockwise, seen from above
float32[] ranges_m
