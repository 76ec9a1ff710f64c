"""From a scene's settings and its built world to what the behavior layer is told once."""

import math
from collections.abc import Sequence

import numpy as np

from uavsim.behavior.config import BehaviorConfig
from uavsim.behavior.driving.crossing import Crossing
from uavsim.behavior.driving.legs import resident_on
from uavsim.behavior.exchange import Resident
from uavsim.behavior.framework.message import BROADCAST_OWNER_ID
from uavsim.behavior.framework.params import BaseParams
from uavsim.behavior.traffic.arrivals import has_traffic
from uavsim.behavior.vehicle_build import Build
from uavsim.errors import InputError, quoted
from uavsim.sim.simulation import Simulation


def build_of(simulation: Simulation, bodies: Sequence[int]) -> Build:
    """What every one of these vehicles, which are of one kind, can do."""
    if not simulation.agents[bodies[0]].vehicle.agility.top_speed_mps:
        return Build(*simulation.agents[bodies[0]].built.body[:2], 1.0, 1.0, 1.0)
    agilities = [simulation.agility_of(index) for index in bodies]
    shape = simulation.agents[bodies[0]].built.body
    limits = (min(getattr(agility, name) for agility in agilities) for name in Build._fields[2:])
    return Build(shape.length_m, shape.width_m, *limits)


def resident_ids(config: BehaviorConfig, agent_ids: Sequence[str]) -> dict[int, str]:
    """The node id of each agent that has services. With no list and no traffic, all may."""
    if not config.cavs and not has_traffic(config) and BaseParams.parse(config.params).for_agents:
        taken = {BROADCAST_OWNER_ID, *(rsu.node_id for rsu in config.rsus)}
        if clash := sorted(taken.intersection(agent_ids)):
            raise InputError(f"An agent with services cannot be named {clash[0]!r}.", "agents")
        return dict(enumerate(agent_ids))
    named: dict[int, str] = {}
    for cav in (cav for cav in config.cavs if cav.agent_id):
        if cav.agent_id not in agent_ids:
            raise InputError(
                f"{cav.node_id}: no agent is named {quoted(cav.agent_id)}", cav.node_id
            )
        if named.setdefault(agent_ids.index(cav.agent_id), cav.node_id) != cav.node_id:
            raise InputError(f"{cav.node_id}: agent {cav.agent_id!r} is listed twice", cav.node_id)
    return named


def resident(
    simulation: Simulation, index: int, node_id: str, crossings: Sequence[Crossing]
) -> Resident:
    agent, start, route = simulation.vehicles[index]
    build = build_of(simulation, [index])
    if not agent.vehicle.agility.top_speed_mps:
        return resident_on(node_id, build, np.array([start[:2]]), False, ())
    points_m = [point[:2] for point in route.waypoints_m]
    is_under_way = points_m and math.dist(start[:2], points_m[0]) > route.reach_m
    if not points_m:  # it drives straight ahead, if a service asks it to
        points_m = [start[:2], start.shifted(1000 * agent.built.body.length_m, 0.0)[:2]]
    elif is_under_way and not route.loops:
        points_m = _from_start(start[:2], points_m)
    loops = route.loops and len(points_m) > 2
    return resident_on(node_id, build, np.array(points_m), loops, crossings)


def _from_start(
    start_m: tuple[float, float], points_m: list[tuple[float, float]]
) -> list[tuple[float, float]]:
    """The route from where a vehicle stands: all of it, unless it stands beside a later leg."""
    for leg in range(1, len(points_m)):
        before, after = points_m[leg - 1], points_m[leg]
        length_m = math.dist(before, after)
        if math.dist(before, start_m) + math.dist(start_m, after) < 1.2 * length_m:
            return [start_m, *points_m[leg:]]
    return [start_m, *points_m]
