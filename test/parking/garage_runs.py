"""Running scenarios that are given as data, and looking at their fleets."""

import tempfile
from pathlib import Path

import yaml

from support.participants import fleet_of
from uavsim.geometry.pose import Pose
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime, finish
from uavsim.scenario.runtime.headless import failures, metrics, run_to_end

ROBOT, CAR = "vehicle.parking_robot.v1", "vehicle.passive_car.v1"
PERSON = {
    "agentId": "person",
    "vehicleId": "vehicle.pedestrian.v1",
    "spawnPose": {"position": [0, -90]},
}


def car(name, east_m, north_m, yaw_deg=0, wheelbase_m=2.75):
    pose = {"position": [east_m, north_m], "yawDeg": yaw_deg}
    return {
        "agentId": name,
        "vehicleId": CAR,
        "spawnPose": pose,
        "params": {"chassis.wheelbase_m": wheelbase_m},
    }


def pair(name, east_m, north_m, yaw_deg=0):
    """Two robots, and their entry in `fleets`."""
    places = {f"{name}_front": 1.375, f"{name}_rear": -1.375}
    members = [{"agentId": one, "aheadM": ahead_m} for one, ahead_m in places.items()]
    fleet = {
        "name": name,
        "members": members,
        "start": {"position": [east_m, north_m], "yawDeg": yaw_deg},
    }
    return [{"agentId": one, "vehicleId": ROBOT} for one in places], fleet


def small_garage(cars=(), jobs=(), starts=((0, 0),), mission=None, **params):
    """Bays 1 to 4 lie 3 m apart, north of an aisle that runs east from the origin."""
    crews = [pair(name, *start) for name, start in zip("ab", starts, strict=False)]
    if mission:
        crews[0][1]["mission"] = mission
    corners = [[-8, -3.2], [17, -3.2], [17, 9.3], [-8, 9.3]]
    return {
        "world": {
            "walls": [{"points": corners, "closed": True}],
            "bays": [{"id": n + 1, "position": [3 * n, 6]} for n in range(4)],
        },
        "agents": {
            "vehicles": [*(robot for robots, _ in crews for robot in robots), *cars, PERSON]
        },
        "fleets": [fleet for _, fleet in crews],
        "fleet": {"params": {key.replace("__", "."): value for key, value in params.items()}},
        "jobs": [{"from": source, "to": target} for source, target in jobs],
    }


def start(document, seed=None):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "scene.yaml")).write_text(yaml.safe_dump(document))
        runtime = Runtime()
        load_scenario(str(path), seed).start(runtime)
    return runtime


def keeper_of(runtime):
    return fleet_of(runtime.scene).local.keeper


def advance(runtime, seconds):
    finish(runtime.scene.advance(round(100 * seconds), [0]))


def until(runtime, condition, most_s=200):
    for _ in range(10 * most_s):
        if condition():
            return
        advance(runtime, 0.1)
    raise AssertionError(
        f"gave up in {[one.status[:2] for one in keeper_of(runtime).coordinators]}"
    )


def put(runtime, agent_id, east_m, north_m, yaw_rad=0.0):
    runtime.scene.simulation.put(
        runtime.scene.index_of[agent_id], Pose(east_m, north_m, 0.0, yaw_rad)
    )


def collisions(runtime):
    return int(runtime.scene.simulation.state.bodies["collisions"].sum())


def outcome(runtime):
    """The results and the failures at the end, where nothing has touched anything."""
    run_to_end(runtime.scene)
    assert collisions(runtime) == 0
    return metrics(runtime.scene), list(failures(runtime.scene))
