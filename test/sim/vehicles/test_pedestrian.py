import math
import random

import pytest

from sim.parking_yard import CAR, ROBOT, Yard, agent
from uavsim.geometry.pose import Twist
from uavsim.scenario.runtime import finish
from uavsim.sim.command import STOP, Command
from uavsim.sim.config import AgentConfig

PERSON = "vehicle.pedestrian.v1"


def test_it_waits_before_a_robot_and_walks_on_when_that_has_left():
    walker = AgentConfig(
        "walker",
        PERSON,
        track_params={"route.waypoints": "0,-3;0,6"},
        vehicle_params={"controller.profile": "waypoint_follower"},
    )
    yard = Yard(walker, agent(ROBOT)._replace(vehicle_params={"lidar.beams": "4"}))
    finish(yard.runtime.run_ticks(100, 0.0))
    assert yard.telemetry()["sensor.speedometer.mps"] == pytest.approx(1.2, abs=0.01)
    finish(yard.runtime.run_ticks(300, 0.0))
    assert yard.pose().y_m == pytest.approx(-0.8, abs=0.01)
    assert yard.runtime.scene.observer.perception.scan(1).ranges_m[1] == pytest.approx(
        0.6, abs=0.01
    )
    yard.run(2, Command(1.0), robots=[1])
    finish(yard.runtime.run_ticks(300, 0.0))
    assert yard.pose().y_m > 2
    assert yard.collisions() == [0, 0]


def test_it_touches_no_standing_vehicle_whatever_it_is_told(seed):
    wander(seed)


def test_a_corner_that_would_brush_another_in_mid_turn_does_not_turn():
    wander(11)


def wander(seed):
    yard, stream = (
        Yard(agent(PERSON), agent(ROBOT, 1.2, 0, 70), agent(CAR, -1.3, 0, 90)),
        random.Random(seed),
    )
    for _ in range(300):
        home = yard.pose().inverse()
        forward_mps, left_mps = (stream.uniform(-3, 3) + part_m for part_m in home[:2])
        yard.run(0.5, Command(twist=Twist(forward_mps, left_mps, 0, stream.uniform(-3, 3))))
    assert yard.simulation.state.bodies["distance_m"][0] > 20
    assert yard.collisions() == [0, 0, 0]


def test_a_robot_that_does_not_stop_hits_it():
    yard = Yard(agent(ROBOT), agent(PERSON, 2.0))
    yard.tell(STOP, 1)
    yard.run(3, Command(1.0))
    assert yard.collisions() == [1, 1]
    assert math.dist(yard.pose(1)[:2], (2, 0)) == 0
