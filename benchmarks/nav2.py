"""Send a running Nav2 to random goals, and judge it by the simulator's truth.

Start the simulator and Nav2 first. With ROS 2 sourced: `python -m benchmarks.nav2 --help`.
"""

import argparse
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import rclpy
from action_msgs.msg import GoalStatus
from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from nav2_msgs.action import NavigateToPose
from nav_msgs.msg import OccupancyGrid
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from scipy import ndimage
from scipy.spatial import KDTree

from uavsim.client import SimClient
from uavsim.nodes.shell import LATCHED
from uavsim.sim.records import TICKS_PER_S, Array

Point = tuple[float, float]

ARRIVED_M = 0.5  # Nav2's own tolerance of 0.25 m, and as much for its localiser
_GOAL_ROOM_M, _WAY_ROOM_M = 0.5, 0.3
_LEG_M = (1.0, 8.0)
_PATIENCE_S = 60.0


@dataclass
class Robot:
    """A navigating agent, and how its goals have ended."""

    agent_id: str
    namespace: str
    errors_m: list[float] = field(default_factory=list)  # of those that Nav2 called reached
    failures: list[str] = field(default_factory=list)
    contacts: int = 0
    goal_m: Point = (math.inf, math.inf)


class Trial:
    """Drives robots at once, each to a series of goals."""

    def __init__(self, node: Node, simulator: SimClient, seed: int = 0) -> None:
        self._node, self._simulator = node, simulator
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self._random = np.random.default_rng(seed)
        self.true_map = self.latched_map("/uavsim/map")

    def latched_map(self, topic: str) -> Any:
        maps: list[Any] = []
        self._node.create_subscription(OccupancyGrid, topic, lambda one: maps.append(one), LATCHED)
        self._spin_until(lambda: bool(maps), topic)
        return maps[-1]

    def run(self, robots: Sequence[Robot], goals: int) -> float:
        """The simulated seconds that passed in a real one."""
        for robot in robots:
            self._wait_until_active(robot)
        began_s, began_tick = time.monotonic(), self._simulator.health()["tick"]
        tours = [self._tour(robot, robots, goals) for robot in robots]
        while tours := [tour for tour in tours if next(tour, False)]:
            self._executor.spin_once(0.05)
        ticks = self._simulator.health()["tick"] - began_tick
        return float(ticks / TICKS_PER_S / (time.monotonic() - began_s))

    def _spin_until(self, condition: Callable[[], bool], what: str) -> None:
        deadline_s = time.monotonic() + _PATIENCE_S
        while not condition():
            if time.monotonic() > deadline_s:
                raise TimeoutError(f"gave up waiting for {what}")
            self._executor.spin_once(0.05)

    def _wait_until_active(self, robot: Robot) -> None:
        """The collision monitor, through which commands pass, starts after the navigator."""
        name = f"{robot.namespace}/collision_monitor/get_state"
        client = self._node.create_client(GetState, name)

        def is_active() -> bool:
            time.sleep(0.5)
            answer = client.call_async(GetState.Request())
            self._executor.spin_until_future_complete(answer, 1.0)
            return answer.done() and answer.result().current_state.id == State.PRIMARY_STATE_ACTIVE

        self._spin_until(is_active, name)

    def _tour(self, robot: Robot, robots: Sequence[Robot], goals: int) -> Iterator[bool]:
        client = ActionClient(self._node, NavigateToPose, f"{robot.namespace}/navigate_to_pose")
        self._spin_until(client.server_is_ready, "the navigator")
        for _ in range(goals):
            taken_m = [place for one in robots for place in (one.goal_m, self._truth(one)[0])]
            robot.goal_m = self._draw_goal(self._truth(robot)[0], taken_m)
            sent = client.send_goal_async(self._goal(robot.goal_m))
            while not sent.done():
                yield True
            ended = sent.result().get_result_async()
            while not ended.done():
                yield True
            place_m, robot.contacts = self._truth(robot)
            error_m = math.dist(place_m, robot.goal_m)
            if ended.result().status == GoalStatus.STATUS_SUCCEEDED and error_m < ARRIVED_M:
                robot.errors_m.append(error_m)
            else:
                where = f"({robot.goal_m[0]:.2f}, {robot.goal_m[1]:.2f})"
                robot.failures.append(f"{error_m:.2f} m from {where}: {ended.result().result}")
        client.destroy()

    def _goal(self, place_m: Point) -> Any:
        goal, yaw_rad = NavigateToPose.Goal(), self._random.uniform(-math.pi, math.pi)
        goal.pose.header.frame_id = "map"
        pose = goal.pose.pose
        pose.position.x, pose.position.y = place_m
        pose.orientation.z, pose.orientation.w = math.sin(yaw_rad / 2), math.cos(yaw_rad / 2)
        return goal

    def _truth(self, robot: Robot) -> tuple[Point, int]:
        reply = self._simulator.state(robot.agent_id)
        position = reply["state"]["pose"]["position"]
        info = {item["key"]: item["value"] for item in reply["info"]}
        return (position["x"], position["z"]), int(info["collision.count"])

    def _draw_goal(self, start_m: Point, taken_m: Sequence[Point]) -> Point:
        """A place with room about it, which can be reached, away from the other robots."""
        occupied, places_m = _cells(self.true_map)
        room_m = ndimage.distance_transform_edt(~occupied) * self.true_map.info.resolution
        regions, _ = ndimage.label(room_m > _WAY_ROOM_M)
        away_m = np.linalg.norm(places_m - start_m, axis=-1)
        own = regions.flat[np.where(regions > 0, away_m, np.inf).argmin()]
        fit = (regions == own) & (room_m > _GOAL_ROOM_M) & (away_m < _LEG_M[1])
        for other_m in taken_m:
            fit &= np.linalg.norm(places_m - other_m, axis=-1) > _LEG_M[0]
        x_m, y_m = self._random.choice(places_m[fit]).tolist()
        return x_m, y_m


def _cells(grid: Any) -> tuple[Array, Array]:
    """Which cells are occupied, and the middle of each cell in the map's frame."""
    info = grid.info
    occupied = np.reshape(grid.data, (info.height, info.width)) > 50
    rows, columns = np.indices(occupied.shape)
    corner_m = (info.origin.position.x, info.origin.position.y)
    return occupied, (np.stack([columns, rows], -1) + 0.5) * info.resolution + corner_m


def share_of_true_walls(made: Any, true: Any, cells: int = 2) -> tuple[float, int]:
    """How many of a map's occupied cells lie within `cells` of a true one, and their number."""
    made_m, true_m = (places_m[occupied] for occupied, places_m in map(_cells, (made, true)))
    gaps_m, _ = KDTree(true_m).query(made_m)
    return float(np.mean(gaps_m <= cells * made.info.resolution)), len(made_m)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("robots", nargs="*", help="ROS names. Without any, one on plain topics.")
    parser.add_argument("--goals", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--url", default="http://127.0.0.1:8000")
    parser.add_argument("--slam", metavar="TOPIC", help="Afterwards, judge the map on this topic.")
    options = parser.parse_args()
    robots = [Robot(name, f"/uavsim/{name}") for name in options.robots] or [Robot("", "")]
    rclpy.init()
    trial = Trial(rclpy.create_node("benchmark"), SimClient(options.url), options.seed)
    print(f"{trial.run(robots, options.goals):.2f} times real time")
    for robot in robots:
        print(
            f"{robot.agent_id or 'The robot'}: {len(robot.errors_m)} of {options.goals} goals, "
            f"at most {max(robot.errors_m, default=math.nan):.2f} m off, {robot.contacts} contacts",
            *robot.failures,
            sep="\n  ",
        )
    if options.slam:
        share, count = share_of_true_walls(trial.latched_map(options.slam), trial.true_map)
        print(f"{share:.1%} of the map's {count} occupied cells are within two of a true one")


if __name__ == "__main__":
    main()
