"""The shipped policy, behind the autopilot's own `Pilot`, driving MuJoCo's robot."""

import contextlib
import math
from collections.abc import Sequence

from benchmarks.peers.mujoco_camera import Robot
from benchmarks.scene import CAMERA_ID, Scene, scenes_of
from uavsim.autopilot.models import open_policy
from uavsim.autopilot.params import AutopilotParams
from uavsim.autopilot.participant import loop_ticks_of
from uavsim.autopilot.pilot import Pilot
from uavsim.autopilot.policy import SPEED_KEY
from uavsim.sim.command import Command
from uavsim.sim.descriptors import RANGE_KEY
from uavsim.sim.records import TICK_S


def _twist(command: Command, scene: Scene) -> tuple[float, float]:
    """Speed and yaw rate. As on the robot, no wheel is given more than full power."""
    left, right = (
        min(max(command.throttle + side * command.steer, -1.0), 1.0) * (1 - command.brake)
        for side in (1, -1)
    )
    top_mps, top_radps = scene.agility[:2]
    return (left + right) / 2 * top_mps, (right - left) / 2 * top_radps


def _drive(pilot: Pilot, robot: Robot, scene: Scene) -> tuple[bool, bool]:
    """Whether it passed every waypoint in order and in time, and whether it touched a wall."""
    waypoints_m, touched = list(scene.route.waypoints_m), False
    robot.reset()
    for tick in range(scene.episode_steps * scene.step_ticks):
        if tick % loop_ticks_of(pilot.params) == 0:
            rgb, range_m = robot.observe()
            pilot.step(tick * TICK_S, rgb, {RANGE_KEY: range_m, SPEED_KEY: robot.speed_mps})
        robot.drive(*_twist(pilot.command, scene), 1)
        touched |= robot.touches
        while waypoints_m and math.dist(robot.place_m, waypoints_m[0][:2]) <= scene.route.reach_m:
            del waypoints_m[0]
        if not (waypoints_m and pilot.status.is_running):
            break
    return not waypoints_m, touched


def mazes(seeds: Sequence[int], randomisation: str, sky: bool) -> list[tuple[bool, bool]]:
    policy, outcomes = open_policy("shipped")[0], []
    for scene in scenes_of(CAMERA_ID, seeds, randomisation=randomisation):
        with contextlib.closing(Robot(scene, sky)) as robot:
            outcomes.append(_drive(Pilot(policy, AutopilotParams()), robot, scene))
    return outcomes
