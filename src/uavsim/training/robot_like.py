"""How a real KS0223 differs from the simulated one, as far as a policy can tell."""

# Throttle and steer by command. The robot spins on the spot.
ROBOT_DRIVES = {
    "DirStop": (0.0, 0.0),
    "DirForward": (0.8, 0.0),
    "DirBack": (-0.8, 0.0),
    "DirLeft": (0.0, -0.8),
    "DirRight": (0.0, 0.8),
}
ROBOT_DELAY_TICKS = 10  # from a frame to the wheels, on top of the simulator's own latency
ROBOT_SETTINGS = {
    "camera.width": 320,
    "camera.height": 240,
    "camera.format": "JPEG",
    "camera.jpeg_quality": 70,
    "ultrasonic.rate_hz": 1.25,
}
