"""How a real KS0223 differs from the simulated one, as far as a policy can tell."""

from uavsim.robot.protocol import WHEELS

_POWER = 0.8
# Throttle and steer by command. The robot spins on the spot.
ROBOT_DRIVES = {
    name: (_POWER * (left + right) / 2, _POWER * (left - right) / 2)
    for name, (left, right) in WHEELS.items()
}
ROBOT_DELAY_TICKS = 10  # from a frame to the wheels, on top of the simulator's own latency
ROBOT_SETTINGS = {
    "camera.width": 320,
    "camera.height": 240,
    "camera.format": "JPEG",
    "camera.jpeg_quality": 70,
    "ultrasonic.rate_hz": 1.25,
}
