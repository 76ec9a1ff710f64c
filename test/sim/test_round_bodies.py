"""A round vehicle has no corners, for collisions, sensors and spawning."""

import math

import numpy as np
import pytest
import shapely

from support.models import ROUND, SQUARE, drive, puck
from support.scenes import GREY, start, track_of
from uavsim.errors import InputError
from uavsim.geometry.pose import Pose
from uavsim.sim.config import AgentConfig
from uavsim.sim.physics.encounters import ENCOUNTER, find_encounters


def simulation_of(body, add_parts=lambda builder: None, peer="", **config):
    agents = (AgentConfig("a"), AgentConfig("b", track_params={"spawn.position": peer}))
    config |= {"vehicle_id": puck(body).id, "agents": agents[: 1 + bool(peer)]}
    return start(track_of(add_parts), (puck(body),), **config).scene.simulation


def test_it_turns_in_a_slot_that_would_jam_a_square():
    def slot(builder):
        for north_m in (-0.26, 0.26):
            builder.wall((-1, north_m), (1, north_m), 1, 0.1, GREY)

    assert drive(simulation_of(SQUARE, slot), 100, turn=2)["yaw_rad"] < 0.1
    body = drive(simulation_of(ROUND, slot), 100, turn=2)
    assert (body["yaw_rad"], body["collisions"]) == (pytest.approx(2), 0)


def test_it_stops_at_its_radius_from_a_corner():
    simulation = simulation_of(ROUND, lambda b: b.box(Pose(1.5, 1.5), (1, 1, 1), GREY))
    body = drive(simulation, 200, east=1, north=1)
    assert math.dist((body["x_m"], body["y_m"]), (1, 1)) == pytest.approx(0.2, abs=1e-5)


def test_two_stand_and_stop_a_diameter_apart():
    with pytest.raises(InputError, match="another vehicle"):
        simulation_of(SQUARE, peer="0.3,0.3")
    body = drive(simulation_of(ROUND, peer="0.3,0.3"), 50, east=1, north=1)
    assert math.dist((body["x_m"], body["y_m"]), (0.3, 0.3)) == pytest.approx(0.4, abs=1e-5)


@pytest.mark.parametrize("length_m", [0.4, 1.0])
@pytest.mark.parametrize("east_m", [1.5, -1.5])
def test_others_sense_its_true_outline(length_m, east_m):
    params = {"lidar.beams": "720", "lidar.max_m": "9", "ultrasonic.enabled": "true"}
    body = ROUND._replace(length_m=length_m)
    sensors = simulation_of(body, peer=f"{east_m},0.1", vehicle_params=params).sensors
    ends_m = [(east_m + side * (length_m / 2 - 0.2), 0.1) for side in (-1, 1)]
    peer = shapely.LineString(ends_m).buffer(0.2, quad_segs=256)
    angles_rad = np.radians(np.arange(-180, 180, 0.5))
    rays = [shapely.LineString([(0, 0), (9 * math.cos(a), 9 * math.sin(a))]) for a in angles_rad]
    true_m = np.nan_to_num(
        shapely.distance(shapely.Point(0, 0), shapely.intersection(peer, rays)), nan=9
    )
    assert sensors.scans_m(np.array([0]))[0] == pytest.approx(true_m, abs=1e-3)
    ahead_m = min(true_m[360] - length_m / 2, 4)
    assert sensors.ranges_m(np.array([0]))[0] == pytest.approx(ahead_m, abs=1e-4)


def test_the_gap_between_two_is_measured_from_their_rims():
    bodies, found = simulation_of(ROUND, peer="0.6,0.8").state.bodies, np.zeros(1, ENCOUNTER)
    assert find_encounters(bodies, np.arange(2), 1.0, found) == 1
    assert found["gap_m"] == pytest.approx(0.6)
