import dataclasses
import itertools
import math

import numpy as np
import pytest
import shapely

from support.scenes import KS0223, body_of, footprint, pixels_of, start, step
from uavsim.control.waypoint_follower import WaypointFollower
from uavsim.errors import InputError
from uavsim.geometry.pose import Pose, Twist
from uavsim.scenario.runtime import finish
from uavsim.sim.catalog import Catalog
from uavsim.sim.descriptors import Agility, BodyShape, CameraMount
from uavsim.sim.records import TICK_S
from uavsim.sim.sensors.traffic_lights import LIGHT_KEYS, traffic_light_telemetry
from uavsim.sim.vehicle_base import OwnState, VehicleBase
from uavsim.sim.world.surfaces import Label

CITY = "track.city_polygon.v1"
FOLLOWER = {"controller.profile": "waypoint_follower"}
TURNING_RADIUS_M = 5.5


class Steered(VehicleBase):
    """It turns only while it rolls, and no tighter than its turning radius."""

    speed_mps = curvature_per_m = 0.0

    def apply_control(self, command):
        twist = command.twist or Twist()
        self.speed_mps += np.clip(twist.forward_mps - self.speed_mps, -6 * TICK_S, 3 * TICK_S)
        if twist.forward_mps:
            most = 1 / TURNING_RADIUS_M
            self.curvature_per_m = np.clip(twist.yaw_rate_radps / twist.forward_mps, -most, most)

    def read_state(self):
        return OwnState(Twist(self.speed_mps, 0.0, 0.0, self.speed_mps * self.curvature_per_m))


SEDAN = dataclasses.replace(
    Catalog().vehicle(KS0223),
    id="vehicle.test_sedan.v1",
    model=Steered.as_model(),
    body=BodyShape(4.5, 1.6, 1.4),
    agility=Agility(40.0, 1.0, TURNING_RADIUS_M),
    camera=CameraMount(0.5, 1.2, 0.0, 60.0),
    channels=(),
)


def city(**config):
    runtime = start(CITY, [SEDAN], vehicle_id=SEDAN.id, **config)
    return runtime, runtime.scene.simulation.specs[0].layout


def lap(runtime):
    """The tick and the body, every 0.05 s until the route is done."""
    scene = runtime.scene
    while not scene.observer.done(0):
        assert scene.tick < 20_000
        finish(scene.advance(5))
        yield scene.tick, body_of(runtime).copy()


def states_on_crossing(runtime, layout):
    """The light's state at each moment when the sedan's nose passed a stop line."""
    noses = [
        (t, Pose(b["x_m"], b["y_m"], 0, b["yaw_rad"]).shifted(2.25, 0)) for t, b in lap(runtime)
    ]
    states = []
    for (tick, before), (_, after) in itertools.pairwise(noses):
        for signal in layout.signals:
            line = signal.stop_line
            (was_m, aside_m, _), (is_m, _, _) = (
                line.to_body((p.x_m - line.x_m, p.y_m - line.y_m, 0)) for p in (before, after)
            )
            if was_m < 0 <= is_m and abs(aside_m) < 1.75:
                states.append(signal.state(tick))
    return states


def test_a_sedan_drives_the_route_on_its_own_side_of_the_road():
    runtime, _ = city(vehicle_params=FOLLOWER)
    bodies = [body for _, body in lap(runtime)]
    swept = shapely.union_all([footprint(body) for body in bodies])
    park = shapely.box(-11.5, -11.5, 11.5, 11.5).buffer(5.0)
    assert bodies[-1]["collisions"] == 0
    assert not swept.intersects(park)
    assert shapely.box(-20, -20, 20, 20).contains(swept)
    sideways = [abs(b["spin_z_radps"]) * math.hypot(b["east_mps"], b["north_mps"]) for b in bodies]
    assert max(sideways) < 4.0


def test_with_a_gate_the_follower_never_enters_on_red(seed):
    runtime, layout = city(seed=seed, vehicle_params={**FOLLOWER, "gate.kind": "Ground_Truth"})
    states = states_on_crossing(runtime, layout)
    assert len(states) == 4
    assert "red" not in states


def test_without_a_gate_it_pays_the_lights_no_heed():
    rarely_green = {"city.green_s": "1", "city.all_red_s": "60"}
    assert "red" in states_on_crossing(*city(track_params=rarely_green, vehicle_params=FOLLOWER))


@pytest.mark.parametrize(
    ("state", "nose_m", "speed_mps", "slows"),
    [
        ("green", 1, 8, False),
        ("yellow", 5, 8, False),
        ("yellow", 15, 8, True),
        ("red", 5, 8, True),
        ("red", -0.1, 8, False),
    ],
)
def test_yellow_means_stop_if_there_is_room(state, nose_m, speed_mps, slows):
    follower = WaypointFollower(8.0, TURNING_RADIUS_M, 4.0)
    assert (follower.signal_speed_mps(state, nose_m + 2, speed_mps) < speed_mps) == slows


def test_the_onnx_gate_is_refused():
    with pytest.raises(InputError, match=r"gate\.kind: no traffic light model .*use ground_truth"):
        city(vehicle_params={"gate.kind": "ONNX"})


def test_crossing_streets_never_move_together(seed):
    _, layout = city(seed=seed, track_params={"city.green_s": "4", "city.yellow_s": "1"})
    for first in range(0, 16, 4):
        east, north, west, south = layout.signals[first : first + 4]
        states = [[s.state(tick) for s in (east, north, west, south)] for tick in range(1400)]
        assert all(row[:2] == row[2:] and "red" in row for row in states)
        own = [row[0] for row in states]
        assert [own.count(state) for state in ("green", "yellow", "red")] == [400, 100, 900]


def test_telemetry_names_the_light_ahead_in_the_own_direction():
    _, layout = city()

    def read(*pose):
        telemetry = traffic_light_telemetry(layout, Pose(*pose), 0)
        return tuple(telemetry[key] for key in LIGHT_KEYS)

    (signal,) = (s for s in layout.signals if math.dist(s.stop_line[:2], (-18.25, 10)) < 1e-6)
    assert read(-18.25, 3, 0, math.pi / 2) == ("true", signal.state(0), pytest.approx(7))
    assert read(-18.25, -40, 0, math.pi / 2)[2] == pytest.approx(10)
    for nowhere in [(-18.25, 10.1, 0, math.pi / 2), (-18.25, 3, 0, 0), (-10, 3, 0, math.pi / 2)]:
        assert read(*nowhere) == ("false", "none", 60)


@pytest.mark.parametrize("weather", ["sunny", "night"])
def test_a_waiting_driver_sees_the_colour_that_telemetry_reports(weather, seed):
    runtime, layout = city(
        seed=seed,
        track_params={"spawn.position": "-18.25,7", "world.weather": weather},
        vehicle_params={"camera.width": "200", "camera.height": "300", "camera.fov_deg": "30"},
        flags={"sim.step_s": "1"},
    )
    simulation, seen = runtime.scene.simulation, set()
    labels = simulation.cameras.renderer.draw(
        simulation.everyone, simulation.cameras.mounts, 200, 300, labels=True
    ).labels[0]
    for _ in range(26):
        lamps = pixels_of(step(runtime))[labels == Label.TRAFFIC_LIGHT]
        lit = {(red > 150, green > 150) for red, green, _ in lamps[lamps.max(axis=1) > 200]}
        pose = Pose(-18.25, 7, 0, math.pi / 2)
        state = traffic_light_telemetry(layout, pose, runtime.scene.tick)[LIGHT_KEYS[1]]
        assert lit == {(state != "green", state != "red")}
        seen.add(state)
    assert len(seen) == 3


def test_the_light_ahead_is_in_the_telemetry_only_with_a_gate():
    def telemetry(params):
        report = step(start("track.city_polygon.v1", vehicle_params=params))
        return report.agents[0].state.telemetry

    assert "nearestTrafficLight.state" not in telemetry({})
    gated = telemetry({"gate.kind": "ground_truth"})
    assert gated["nearestTrafficLight.hasLight"] == "true"
    assert 0 < gated["nearestTrafficLight.distanceM"] < 60
