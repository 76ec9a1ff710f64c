"""`rusim scenario validate` and `rusim run` warn of a route that something solid blocks."""

import json
import random

import pytest
import shapely

from support.plugins import run
from support.scenes import KS0223, solids, start
from uavsim.scenario.format.blocked_routes import blocked_routes
from uavsim.scenario.format.includes import shipped_scenarios
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime.context import RemoteTransport
from uavsim.scenario.runtime.core import Runtime
from uavsim.sim.config import AgentConfig

OPEN_GROUND, CAR, DRONE = "track.custom.v1", "vehicle.arcade.blue.v1", "vehicle.quadrotor.v1"
GAP = {"world.boxes": "-1,5 size=1,2,1; 1,5 size=1,2,1"}  # 1 m wide
FOLLOWER = {"controller.profile": "waypoint_follower"}


def warnings(route, vehicle=KS0223, track=None, **config):
    track = (track or GAP) | {"route.waypoints": route}
    scene = start(OPEN_GROUND, vehicle_id=vehicle, track_params=track, **config).scene
    return "\n".join(map(str, blocked_routes(scene)))


def test_the_originals_city_route_meets_a_mast(tmp_path):
    (file := tmp_path / "city.yaml").write_text(
        "world: {trackId: track.city_polygon.v1}\n"
        f"vehicle: {{vehicleId: {CAR}}}\n"
        "route: {waypoints: [[-15, -20], [-15, -5], [-15, 20]]}\n"
    )
    (warning,) = json.loads(run("scenario", "validate", file, "--json").stdout)["warnings"]
    assert warning == (
        f"{file}:3: the route of 'ego' is blocked: on the way to waypoint 2 of 3, "
        f"its {CAR} meets a traffic light at x = -15, z = -10.68"
    )
    assert warning in run("run", file, "--set", "sim.duration_s=0.1").stderr.replace("\n", "")


@pytest.mark.parametrize("name", shipped_scenarios())
def test_no_shipped_route_is_blocked(name):
    runtime = Runtime(transport=RemoteTransport())
    load_scenario(name).start(runtime)
    assert list(blocked_routes(runtime.scene)) == []
    runtime.close()


def test_it_depends_on_the_vehicles_size_and_height():
    assert not warnings("-0.4,0; -0.4,10")
    assert "meets world.boxes[0] at x = -0.4, z = 4.5" in warnings("-0.4,0; -0.4,10", CAR)
    assert not warnings("1,2.1,0; 1,2.1,10", DRONE)
    assert "world.boxes[1] at x = 1, y = 1.9" in warnings("1,1.9,0; 1,1.9,10", DRONE)
    assert "waypoint 2 of 2" in warnings("1,9,5; 1,0.5,5", DRONE)  # straight down, into its roof


def test_the_end_has_only_to_come_within_reach():
    assert not warnings("1,0; 1,5", track=GAP | {"route.reach_distance_m": "0.65"})
    assert warnings("1,0; 1,5", track=GAP | {"route.reach_distance_m": "0.6"})


def test_a_loop_has_its_way_back():
    assert not warnings("1,0; 3,5; 1,10")
    assert "waypoint 1 of 3" in warnings("1,0; 3,5; 1,10", track=GAP | {"route.loop": "true"})


def test_only_the_follower_goes_straight_to_the_first_waypoint():
    behind = GAP | {"spawn.position": "1,0", "route.reach_distance_m": "0.2"}
    assert not warnings("1,10", track=behind)
    assert "waypoint 1 of 1" in warnings("1,10", track=behind, vehicle_params=FOLLOWER)
    assert "world.boxes[1] at x = 1, z = 5" in warnings("1,5", track=behind)


def test_between_gates_only_other_things_count():
    def on_course(**parts):
        gates = {"world.gates": "0,1,3 yaw_deg=80; 0,1,9 yaw_deg=80"}
        scene = start(OPEN_GROUND, vehicle_id=DRONE, track_params=gates | parts).scene
        return list(map(str, blocked_routes(scene)))

    assert not on_course()
    assert "world.walls[0]" in on_course(**{"world.walls": "-3,6 3,6 height_m=3"})[0]


def test_a_bystander_takes_no_route_but_its_own():
    def beside(**own):
        car = AgentConfig("car", CAR, track_params={"spawn.position": "9,0", **own})
        return warnings("0,0; 0,10", agents=(AgentConfig("ego"), car))

    assert not beside()
    assert "'car'" in beside(**{"route.waypoints": "9,0; 0,2; 0,10"})


def test_long_legs_among_many_boxes_agree_with_shapely(seed):
    draw = random.Random(seed).uniform
    boxes = (
        f"{draw(-60, 60)},{draw(2, 98)} size={draw(0.1, 1)},1,0.3 yaw_deg={draw(0, 180)}"
        for _ in range(100)
    )
    lines = [((draw(-60, 60), 0), (draw(-60, 60), 100)) for _ in range(60)]
    runtime = start(
        OPEN_GROUND,
        flags={"agents.isolated": "true"},
        track_params={"world.boxes": ";".join(boxes)},
        agents=tuple(
            AgentConfig(track_params={"route.waypoints": f"{a[0]},0; {b[0]},100"}) for a, b in lines
        ),
    )
    solid = solids(runtime)
    met = [shapely.LineString(line).buffer(0.075).intersects(solid) for line in lines]
    assert 0 < sum(met) < len(met)
    blocked = [error.agent_index for error in blocked_routes(runtime.scene)]
    assert blocked == [index for index, is_met in enumerate(met) if is_met]
