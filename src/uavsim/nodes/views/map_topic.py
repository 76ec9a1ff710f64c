"""The world's solids as a latched occupancy map."""

import array
from collections.abc import Iterable

import numpy as np
from nav_msgs.msg import MapMetaData, OccupancyGrid
from rclpy.node import Node
from std_msgs.msg import Header

from uavsim.geometry.pose import Pose
from uavsim.nodes.outlet import Outlet
from uavsim.nodes.shell import LATCHED
from uavsim.nodes.views.spatial import pose_message
from uavsim.nodes.views.standard import stamp_of
from uavsim.scenario.ros_names import MAP_FRAME
from uavsim.scenario.runtime.scene import Scene
from uavsim.sim.sensors.suite import lidar_height_m
from uavsim.sim.specs import Agent
from uavsim.sim.world.floor_plan import FloorPlan, floor_plan

_MARGIN_M = 2.0  # a planner cannot leave the map, so it needs room around the outermost solid
_USUAL_HEIGHT_M = 1.0  # up to which imported models count while the scene has no agent
_OCCUPIED = np.int8(100)


def plan_of(scene: Scene, agents: Iterable[Agent]) -> FloorPlan:
    """What those of `agents` that have a lidar can see or hit, or else the primary agent."""
    simulation, world = scene.simulation, scene.primary_world
    spec, world_of = simulation.specs[world], simulation.state.world_of
    present = [one.index for one in agents if world_of[one.index] == world]
    users = [index for index in present if simulation.sensors.has("lidar", index)]
    boxes = spec.layout.boxes
    in_reach = np.full(len(boxes), not scene.agents)
    bands_m = []
    for index in users or ([scene.primary] if scene.agents else []):
        agent, start, _ = simulation.vehicles[index]
        top_m = start.z_m + max(agent.built.body.height_m, lidar_height_m(agent))
        in_reach |= (boxes["top_m"] > start.z_m) & (boxes["bottom_m"] <= top_m)
        bands_m += [start.z_m, top_m]
    west_m, south_m, east_m, north_m = spec.layout.bounds_m()
    points_m = [(west_m, south_m), (east_m, north_m)]
    for _, start, route in (simulation.vehicles[index] for index in present):
        points_m += [start[:2], *(point_m[:2] for point_m in route.waypoints_m)]
    west_m, south_m = (np.min(points_m, 0) - _MARGIN_M).tolist()
    east_m, north_m = (np.max(points_m, 0) + _MARGIN_M).tolist()
    heights_m = (min(bands_m), max(bands_m)) if bands_m else (0.0, _USUAL_HEIGHT_M)
    bounds_m = (west_m, south_m, east_m, north_m)
    return floor_plan(boxes[in_reach], bounds_m, spec.layout.models, heights_m)


class MapTopic:
    """Publishes one map an episode, since AMCL starts afresh with each that it gets."""

    def __init__(self, node: Node) -> None:
        self._outlet = Outlet(node, OccupancyGrid, "map", LATCHED)

    def publish(self, scene: Scene, agents: Iterable[Agent], clock_ticks: int) -> None:
        if not self._outlet.is_due(scene.episode, 0, for_newcomers=False):
            return
        plan, stamp = plan_of(scene, agents), stamp_of(clock_ticks)
        height, width = plan.occupied.shape
        self._outlet.publish(
            OccupancyGrid(
                header=Header(stamp=stamp, frame_id=MAP_FRAME),
                info=MapMetaData(
                    map_load_time=stamp,
                    resolution=plan.cell_m,
                    width=width,
                    height=height,
                    origin=pose_message(Pose(plan.west_m, plan.south_m)),
                ),
                data=array.array("b", (plan.occupied.view(np.int8) * _OCCUPIED).tobytes()),
            )
        )
