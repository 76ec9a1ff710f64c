"""Whether a large camera holds its rate on the way to a stock ROS 2 subscriber."""

import sys
from collections.abc import Iterator

from benchmarks import needs, servers
from benchmarks.results import Result, skipped
from uavsim.sim.descriptors import CAMERA

_WORK = "1280×720 pictures over ROS 2"
_LEAST_SHARE = 0.98


def delivered() -> Iterator[Result]:
    if not needs.ROS.is_met():
        yield skipped(_WORK)
        return
    with servers.graph("scenario:=corridor", "set:=camera.profile=high"):
        for work, reliability in (
            (f"{_WORK}, reliable", "reliable"),
            ("The same, best effort", "best_effort"),
        ):
            command = [sys.executable, "-m", "benchmarks.peers.picture_counter", reliability]
            with servers.Server(command, r"([\d.]+) pictures", **servers.DDS) as counter:
                rate_hz = float(counter.url)
            share = rate_hz / CAMERA.rate_hz
            yield Result(
                work,
                f"{rate_hz:.1f}/s",
                f"the camera's rate: {CAMERA.rate_hz:g}/s",
                f"{share:.1%}",
                f"≥ {_LEAST_SHARE:.0%}",
                share >= _LEAST_SHARE,
            )
