"""An emulated KS0223 in a process of its own, on free loopback ports."""

import contextlib

import httpx

from support.processes import RUSIM, Process, wait_for


class EmulatedRobot:
    host = "127.0.0.1"

    def __init__(self, process):
        self.process = process
        found = process.expect(r"port (\d+), add-on port (\d+), camera port (\d+)\n")
        self.port, self.addon_port, self.camera_port = map(int, found.groups())
        self.http = httpx.Client(base_url=f"http://{self.host}:{self.addon_port}", trust_env=False)

    @property
    def environment(self):
        """What tells a link in another process of the two ports that a request cannot name."""
        return {
            "UAVSIM_ROBOT_ADDON_PORT": str(self.addon_port),
            "UAVSIM_ROBOT_CAMERA_PORT": str(self.camera_port),
        }

    def telemetry(self):
        return self.http.get("/api/telemetry").json()

    def truth(self):
        """x_m, y_m, yaw_rad, distance_m, speed_mps, yaw_rate_radps, collisions, completed."""
        return self.telemetry()["meta"]

    def is_still(self):
        truth = self.truth()
        return truth["speed_mps"] == truth["yaw_rate_radps"] == 0

    def wait_until_still(self):
        wait_for(self.is_still, "the robot to stop", 10)

    def wait_until_completed(self, timeout_s=120):
        """The number of collisions on the way."""
        return int(self.process.expect(r"route completed .* collisions: (\d+)", timeout_s)[1])


@contextlib.contextmanager
def emulated_robot(*arguments):
    """`arguments` are those of `rusim robot emulate`, such as "--scenario", "arena"."""
    ports = ["--port", "0", "--addon-port", "0", "--camera-port", "0"]
    with Process([*RUSIM, "robot", "emulate", *ports, *map(str, arguments)]) as process:
        robot = EmulatedRobot(process)
        with robot.http:
            yield robot
