"""What a road network asks of a scene before it is built: managed junctions, and bodies."""

import functools
import math
import re

from uavsim.behavior.config import BehaviorConfig, RsuConfig
from uavsim.behavior.framework.params import TrafficParams
from uavsim.behavior.services.aim_server.centre import centre_of, with_centre
from uavsim.behavior.services.aim_server.types import AIM_SERVER
from uavsim.behavior.sumo.demand import ROUTES_KEY, check_routes, demand_of
from uavsim.behavior.sumo.process import check_installed
from uavsim.behavior.traffic.arrivals import depot_agents, has_traffic
from uavsim.errors import InputError, quoted
from uavsim.geometry.pose import Vector
from uavsim.sim.config import AgentConfig, SceneConfig, Settings
from uavsim.sim.settings import Flags
from uavsim.sim.setup.blueprint import MOST_SPARE_AGENTS
from uavsim.sim.tracks.gantries import signal_heads
from uavsim.sim.tracks.network import NetworkParams
from uavsim.sim.vehicles.road_user import ROAD_USER
from uavsim.sim.world.network_junctions import nearest_junction
from uavsim.sim.world.road_network import MANAGED_KEY, network_of

_NEAR_JUNCTION_M = 60.0  # from a roadside unit to the middle of the one that it manages
_HIGHEST_M = 200.0  # of a roadside unit
_PLACE_M = 5.0  # of lane for one road user in a jam
_LONGEST_TRIP_S = 3600.0  # of the random arrivals that there are bodies for


def network_params(config: SceneConfig, overrides: Settings) -> NetworkParams:
    return NetworkParams.parse({**config.track_params, **overrides})


def on_network(config: SceneConfig, section: BehaviorConfig) -> SceneConfig:
    """With the roadside units on the network, and the junctions of their servers managed."""
    track = network_params(config, {})
    network, managed = network_of(track.network), list(track.managed)
    rsus = tuple(_in_world(rsu, network.offset_m) for rsu in section.rsus)
    for rsu in rsus:
        if rsu.position_m and abs(rsu.position_m[2]) > _HIGHEST_M:
            cure = "Of three numbers the middle one is a height; write [x, y] of the network"
            raise InputError(
                f"{rsu.node_id}: it would stand {rsu.position_m[2]:g} m up. {cure}.", rsu.node_id
            )
        if rsu.position_m and any(one.service_type == AIM_SERVER for one in rsu.services):
            away_m, node = nearest_junction(network, _centre_m(rsu))
            if away_m > _NEAR_JUNCTION_M:
                problem = f"no junction is within {_NEAR_JUNCTION_M:g} m of its {AIM_SERVER}"
                raise InputError(f"{rsu.node_id}: {problem}.", rsu.node_id)
            managed += [node] * (node not in managed)
    track_params = {**config.track_params, **({MANAGED_KEY: ",".join(managed)} if managed else {})}
    needs_ego = not (config.agents or has_traffic(section) or "agents.allow_empty" in config.flags)
    agents = (AgentConfig("ego"),) if needs_ego else config.agents
    config = config._replace(track_params=track_params, agents=agents)
    return config.with_section("behavior", section._replace(rsus=rsus))


def _in_world(rsu: RsuConfig, offset_m: tuple[float, float]) -> RsuConfig:
    if not (rsu.is_on_map and rsu.position_m):
        return rsu

    def moved(place_m: Vector) -> Vector:
        return place_m[0] + offset_m[0], place_m[1] + offset_m[1], place_m[2]

    services = tuple(with_centre(one, moved) for one in rsu.services)
    return RsuConfig(rsu.node_id, services, moved(rsu.position_m))


def _centre_m(rsu: RsuConfig) -> tuple[float, float]:
    assert rsu.position_m
    x_m, y_m, _ = next(filter(None, map(centre_of, rsu.services)), rsu.position_m)
    return x_m, y_m


@functools.lru_cache(maxsize=2)
def _check_demand(network: str, routes: str) -> None:
    try:
        demand = demand_of(routes)
    except ValueError as error:
        raise InputError(f"{ROUTES_KEY}: {error}", ROUTES_KEY) from None
    check_routes(demand, network_of(network))


def _check_together(
    params: TrafficParams, section: BehaviorConfig, duration_s: float | None
) -> None:
    demand = demand_of(params.routes)
    if (begin_s := params.begin_s) is not None and params.routes:
        first_s, last_s = demand.span_s()
        if begin_s > last_s or begin_s + (duration_s or math.inf) < first_s:
            problem = (
                f"nobody would set off, since the departures are from {first_s:g} to {last_s:g} s"
            )
            raise InputError(f"traffic.begin_s: {problem}", "traffic.begin_s")
    listed = {cav.node_id for cav in section.cavs}
    for name in (
        one.get("id", "") for one in demand.departures() if one.tag in ("vehicle", "trip")
    ):
        if name in listed or (params.rate_vph and re.fullmatch(r"car-\d+", name)):
            problem = f"the id {quoted(name)} is also that of a listed or random car; rename it"
            raise InputError(f"{ROUTES_KEY}: {problem}", ROUTES_KEY)


def road_user_pool(
    config: SceneConfig, section: BehaviorConfig, overrides: Settings
) -> tuple[AgentConfig, ...]:
    """A body for each signal, and for as many road users as are asked for and can fit."""
    check_installed()
    track, params = network_params(config, overrides), TrafficParams.parse(section.params)
    _check_demand(track.network, params.routes)
    network = network_of(track.network)
    _check_together(params, section, Flags.parse({**config.flags, **overrides}).duration_s)
    expected = params.rate_vph * _LONGEST_TRIP_S / 3600
    asked = demand_of(params.routes).most_road_users() + expected + 5 * math.sqrt(expected)
    asked += sum(not cav.agent_id for cav in section.cavs) + 5 * bool(expected)
    room = sum(lane.length_m / _PLACE_M + 1 for lane in network.lanes.values())
    count = math.ceil(min(asked, room)) + len(list(signal_heads(network, track.managed)))
    return depot_agents(ROAD_USER.id, min(count, MOST_SPARE_AGENTS))
