"""Finding the routes that something solid blocks for the vehicles that are to take them."""

import functools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from uavsim.errors import InputError, quoted
from uavsim.geometry.wire import vector_to_wire
from uavsim.scenario.runtime.scene import Scene
from uavsim.sim.records import Array
from uavsim.sim.setup.route_sweep import first_blockage, solids_of
from uavsim.sim.specs import VehicleSpec
from uavsim.sim.state import State
from uavsim.sim.world.instances import IDS_A_KIND, IDS_A_TRACK, Kind
from uavsim.sim.world.layout import Layout

_ROUTE_KEY = "route.waypoints"


def _takes_its_route(scene: Scene, index: int) -> bool:
    """Every agent has a route, if only the track's, but a parked car or a fleet takes none."""
    listed = scene.config.agents
    if index < len(listed) and _ROUTE_KEY in listed[index].track_params:
        return True
    is_driven = index == scene.primary or index in scene.schedule.driven_agents
    return is_driven and bool(scene.agents[index].route.waypoints_m or not scene.role_of(index))


def _line_m(spec: VehicleSpec, from_spawn: bool) -> Array:
    """The points to pass. The last is where the nose is when the route's end comes within reach."""
    route, body = spec.route, spec.agent.built.body
    points = [*[spec.start[:3]] * from_spawn, *route.waypoints_m]
    points_m = np.array(points + [route.waypoints_m[0]] * route.loops, np.float64)
    if not body.flies:
        points_m[:, 2] = 0.0
    if not route.loops:
        far = np.flatnonzero(np.linalg.norm(points_m - points_m[-1], axis=1) > route.reach_m)
        if not len(far):
            return points_m[:1]
        end_m, points_m = points_m[-1].copy(), points_m[: far[-1] + 2]
        way_m = points_m[-1] - points_m[-2]
        left_m = route.reach_m - np.linalg.norm(end_m - points_m[-1])
        nose_m = 0.0 if body.flies else body.length_m / 2
        points_m[-1] -= way_m * min((left_m - nose_m) / np.linalg.norm(way_m), 1.0)
    return points_m


def _solids(layout: Layout, without_gates: bool) -> State:
    """A pilot lines up with each gate, whose frame a straight leg may graze."""
    boxes = layout.boxes
    if without_gates:
        boxes = boxes[boxes["instance"] % IDS_A_TRACK // IDS_A_KIND != Kind.GATES]
    return solids_of(replace(layout, boxes=boxes))


def blocked_routes(scene: Scene) -> Iterator[InputError]:
    """The first blockage of each, in the axes of scenario files. Other vehicles do not count."""
    simulation, solids = scene.simulation, functools.lru_cache(maxsize=2)(_solids)
    for index in scene.own:
        agent, _, route = spec = simulation.vehicles[index]
        if not (route.waypoints_m and _takes_its_route(scene, index)):
            continue
        # Any other driver finds its own way to the first waypoint.
        from_spawn, body = agent.driver.profile == "waypoint_follower", agent.built.body
        state = solids(simulation.specs[scene.world_of(index)].layout, bool(route.openings))
        if not (found := first_blockage(state, _line_m(spec, from_spawn), body, route.reach_m)):
            continue
        waypoint = max(found.leg - from_spawn, 0) % len(route.waypoints_m) + 1
        x_m, y_m, z_m = (round(part, 2) + 0.0 for part in vector_to_wire(found.place_m))
        place = f"x = {x_m:g}, {f'y = {y_m:g}, ' * body.flies}z = {z_m:g}"
        problem = (
            f"the route of {quoted(agent.agent_id)} is blocked: on the way to waypoint {waypoint} "
            f"of {len(route.waypoints_m)}, its {agent.vehicle.id} meets {found.thing} at {place}"
        )
        yield InputError(problem, _ROUTE_KEY, index)
