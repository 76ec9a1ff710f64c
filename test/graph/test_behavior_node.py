# ruff: noqa: E402
import math
import os
import signal

import pytest

from support.processes import NO_CONTROLLERS, Process, launch, require_ros, wait_for

require_ros()

from uavsim_msgs import msg

from support.probe import Probe


def test_in_real_time_cars_cross_and_brake_when_the_node_is_silent(tmp_path):
    scenario = tmp_path / "junction.yaml"
    scenario.write_text(
        "include: intersection-aim\nruntime: {timeScale: 2}\ntraffic: {rate_vph: 2400}"
    )
    with (
        Process(["ros2", "run", "uavsim", "behavior_services"]) as node,
        launch(f"scenario:={scenario}", *NO_CONTROLLERS, "twin:=false", "http:=false"),
        Probe() as probe,
    ):
        inputs = probe.listen(msg.BehaviorInput, "/uavsim/behavior/inputs")

        def crossing():
            cars = inputs[-1].sightings
            return {c.track for c in cars if math.hypot(c.x_m, c.y_m) < 5 and c.speed_mps > 2}

        tracks = wait_for(crossing, "a car to cross")
        os.killpg(node.popen.pid, signal.SIGSTOP)
        try:
            silent_tick = inputs[-1].tick
            wait_for(lambda: inputs[-1].tick > silent_tick + 400, "four seconds")
            speeds_mps = [car.speed_mps for car in inputs[-1].sightings if car.track in tracks]
            assert speeds_mps == pytest.approx([0] * len(tracks), abs=0.01)
        finally:
            os.killpg(node.popen.pid, signal.SIGCONT)
        wait_for(
            lambda: any(car.speed_mps > 1 for car in inputs[-1].sightings if car.track in tracks),
            "the car to go on",
        )
