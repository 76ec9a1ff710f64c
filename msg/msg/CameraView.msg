# Where a pinhole camera was, as it truly is mounted, when a frame was sampled.
EulerPose pose   # of camera_link: x along the optical axis, y left, z up
float64 focal_px # the principal point is ((width - 1) / 2, (height - 1) / 2)
float64 pan_rad  # of its servos, which the pose includes; to the left
float64 tilt_rad # downwards
