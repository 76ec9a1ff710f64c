import math

import numpy as np
import pytest
from shapely import LineString, Point

from uavsim.autopilot.actions import ACTION_NAMES
from uavsim.envs.batch import Batch
from uavsim.envs.options import Options
from uavsim.sim.command import DISCRETE_ACTIONS, Command
from uavsim.sim.records import BODY
from uavsim.training.expert import LEFT, LOOK_AHEAD_M, advise

# Its last leg points at the start, from behind.
ROUTE = [(0, 0), (0, 1.2), (1.2, 1.2), (1.2, -2.4), (0, -2.4), (0, -1.2)]


def advice_at(x_m, y_m, yaw_rad):
    bodies = np.zeros(1, BODY)
    bodies[["x_m", "y_m", "yaw_rad", "waypoint_count"]] = (x_m, y_m, yaw_rad, len(ROUTE))
    return advise(bodies, np.array([[(*point, 0.0) for point in ROUTE]]))


def test_it_aims_where_shapely_does(seed):
    random, line = np.random.default_rng(seed), LineString(ROUTE)
    for _ in range(200):
        on = line.interpolate(random.uniform(0.3, line.length - 0.8))
        at = Point(on.coords[0] + random.uniform(-0.2, 0.2, 2))
        yaw_rad, done_m = random.uniform(-3, 3), line.project(at)
        aim = line.interpolate(done_m + LOOK_AHEAD_M)
        (bearing_rad,), (remaining_m,) = advice_at(at.x, at.y, yaw_rad)
        off_rad = math.atan2(aim.y - at.y, aim.x - at.x) - yaw_rad - bearing_rad
        assert math.remainder(off_rad, math.tau) == pytest.approx(0, abs=1e-9)
        assert remaining_m == pytest.approx(line.length - done_m)


@pytest.mark.parametrize(
    ("y_m", "yaw_deg", "action"),
    [
        (0.1, 90, "DirForward"),
        (0.1, 50, "DirLeft"),
        (0.1, 130, "DirRight"),
        (-1.2, 90, "DirStop"),
        (-1.2, 30, "DirLeft"),
    ],
)
def test_its_choices(y_m, yaw_deg, action):
    (shares,) = advice_at(0, y_m, math.radians(yaw_deg)).shares()
    assert ACTION_NAMES[shares.argmax()] == action
    assert shares.sum() == pytest.approx(1)


def test_action_3_turns_left():
    simulation = Batch(Options(scenario="maze"), 1).simulation
    before_rad = float(simulation.state.bodies["yaw_rad"][0])
    simulation.commands[0] = simulation.encode(0, Command(*DISCRETE_ACTIONS[ACTION_NAMES[3]]))
    simulation.advance(30)
    assert LEFT == 3
    assert 0.3 < simulation.state.bodies["yaw_rad"][0] - before_rad < 1
