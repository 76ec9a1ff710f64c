"""What a sensor's random draw is for. Each has a stream of its own."""

ULTRASONIC, LIDAR, IMU, IMU_BIAS, ODOMETRY, ODOMETRY_SCALE, GNSS, COLOUR, DEPTH, LABELS = range(
    100, 110
)
DETOUR, DETOUR_STEP, DETOUR_DROPOUT, WHEEL_SLIP = range(110, 114)
DETECTION = 114
