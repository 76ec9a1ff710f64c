"""The autopilot at the wheel of a simulated KS0223."""

import numpy as np
import pytest

from support.onnx_models import constant
from uavsim.autopilot.models import open_policy
from uavsim.autopilot.params import AutopilotParams
from uavsim.autopilot.pilot import Pilot
from uavsim.envs.batch import Batch
from uavsim.envs.options import Options
from uavsim.sim.command import Command
from uavsim.sim.descriptors import RANGE_KEY


def drive(policy, scenario, seed, steps, **settings):
    """The batch and the pilot after so many steps, or at the end of the run or the route."""
    batch = Batch(Options(scenario=scenario, settings={"spawn.yaw_jitter_deg": 0}), 1)
    batch.reset([0], [seed])
    batch.episodes.step_ticks, simulation = 14, batch.simulation
    pilot = Pilot(policy, AutopilotParams.parse(settings))
    for step in range(steps):
        (rgb,), (state,) = simulation.cameras.colours(np.array([0])), simulation.states([0])
        _, throttle, steer = pilot.step(step * 0.14, rgb, state.telemetry)
        simulation.commands[0] = simulation.encode(0, Command(throttle, steer))
        batch.advance()
        if not pilot.status.is_running or batch.first.outcome().success[0]:
            break
    return batch, pilot


@pytest.mark.parametrize(("output", "left"), [([0, 0, 0, 1, 0], True), ([0.5, 1], False)])
def test_action_three_turns_left_and_positive_steer_right(load, output, left):
    policy = load(constant(output, output="y"))
    before, after = (
        drive(policy, "learn-corridor", 1, steps)[0].simulation.state.bodies[0] for steps in (0, 3)
    )
    turned_rad = after["yaw_rad"] - before["yaw_rad"]  # anticlockwise from above
    assert (turned_rad if left else -turned_rad) > 0.3


def test_a_model_that_only_goes_ahead_ends_close_to_the_wall_without_touching_it(load, seed):
    batch, pilot = drive(load(constant()), "learn-corridor", seed, 120)
    assert "emergency stops" in pilot.status.stop_reason
    assert batch.simulation.state.bodies[0]["collisions"] == 0
    # From the middle of a corner the range is 0.07 m, and a policy may want to turn there.
    assert batch.simulation.states([0])[0].telemetry[RANGE_KEY] < 0.07


def test_the_shipped_policy_finishes_a_maze_with_default_safety():
    policy, model_id = open_policy("")
    assert (model_id, policy.assumptions) == ("shipped", ())
    assert drive(policy, "learn-maze", 1, 250)[0].first.outcome().success[0]
