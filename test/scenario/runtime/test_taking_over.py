"""A vehicle that a person has taken from its automation."""

import pytest

from uavsim.geometry.pose import Twist
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime
from uavsim.scenario.runtime.scheduler import finish
from uavsim.sim.command import Command, Order


def started(name):
    load_scenario(name).start(runtime := Runtime())
    finish(runtime.run_ticks(50, 0.0))
    return runtime


def source(runtime):
    return runtime.world_state().info["control.source"]


def test_a_follower_waits_through_a_stop_and_a_step_and_goes_on_when_handed_back():
    runtime = started("city")
    runtime.take_over("")
    runtime.latch(True)
    runtime.latch(False)
    finish(runtime.step([Order(Command())], 0.0))
    assert (source(runtime), runtime.status().taken_ids) == ("none", ("ego",))
    finish(runtime.step([Order(Command(throttle=0.1))], 0.0))
    assert source(runtime) == "step"
    finish(runtime.run_ticks(200, 1.0))
    assert runtime.world_state().poses[6] == 0
    runtime.hand_back("ego")
    assert (source(runtime), runtime.status().taken_ids) == ("waypoint_follower", ())
    runtime.take_over("")
    runtime.restart()
    assert runtime.status().taken_ids == ()


@pytest.mark.parametrize("is_streaming", [True, False])
def test_only_a_node_that_was_driving_is_kept_out(is_streaming):
    runtime = started("corridor")
    if is_streaming:
        runtime.drive_by_cmd_vel("", Twist(0.1), 0.0)
    runtime.take_over("")
    runtime.drive_by_cmd_vel("", Twist(0.2), 0.1)
    assert source(runtime) == ("none" if is_streaming else "cmd_vel")


def test_a_car_of_the_traffic_is_nobodys_once_it_is_off_the_road():
    runtime = started("intersection-signal")
    runtime.take_over(runtime.status().agent_ids[-1])  # it waits in the depot
    finish(runtime.run_ticks(10, 0.0))
    assert runtime.status().taken_ids == ()
