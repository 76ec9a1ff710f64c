float64 arc_length_m
Pose2D pose_in_world        # the yaw is the nose's, also in reverse
float64 curvature_per_m     # along the order of the points; left is positive
float64 reference_speed_mps # negative in reverse
