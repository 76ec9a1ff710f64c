"""A checked scene, from which worlds are built for any seed."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from uavsim.errors import InputError, quoted
from uavsim.geometry.pose import Vector
from uavsim.params import Params
from uavsim.sim.camera import Camera, CameraParams, choose_cameras
from uavsim.sim.catalog import Catalog
from uavsim.sim.config import NO_SETTINGS, AgentConfig, SceneConfig, Settings
from uavsim.sim.descriptors import TrackDescriptor, VehicleDescriptor
from uavsim.sim.randomness import Stream
from uavsim.sim.sensor_params import SENSOR_GROUPS, SensorKit
from uavsim.sim.settings import INERT_KEYS, DriverParams, Flags, RouteParams, SpawnParams
from uavsim.sim.setup.placement import Lineup, Placer
from uavsim.sim.setup.reader import Reader
from uavsim.sim.setup.sites import MAIN, Site, Terrain, build_terrain, read_sites, site_keys
from uavsim.sim.specs import Agent, VehicleSpec, WorldSpec
from uavsim.sim.world.layout import Route
from uavsim.sim.world.model_text import check_total_size
from uavsim.sim.world.models import Model, check_triangle_count
from uavsim.sim.world.parts import PartsParams
from uavsim.sim.world.weather import WeatherParams

MOST_AGENTS = 1024
MOST_SPARE_AGENTS = 5000  # the bodies of a road network's traffic, besides those
LONGEST_ID = 64
MOST_RECORDS = 4_000_000  # about 600 MB; every layout takes the room of the largest

TRACK_GROUPS: tuple[type[Params], ...] = (RouteParams, SpawnParams, WeatherParams, PartsParams)
VEHICLE_GROUPS: tuple[type[Params], ...] = (CameraParams, DriverParams, *SENSOR_GROUPS)


class UnknownKey(NamedTuple):
    key: str
    agent_index: int | None
    known: frozenset[str]  # what would have been understood in its place


def keys_of(groups: Iterable[type[Params]]) -> frozenset[str]:
    return INERT_KEYS.union(*(group.known_keys() for group in groups))


def every_group(catalog: Catalog) -> tuple[type[Params], ...]:
    plugins = (*catalog.vehicles.values(), *catalog.tracks.values())
    return (Flags, *TRACK_GROUPS, *VEHICLE_GROUPS, *(plugin.params for plugin in plugins))


class Blueprint:
    """Reads every setting of a `SceneConfig`. `overrides` win over all of them, for every agent."""

    def __init__(
        self,
        config: SceneConfig,
        catalog: Catalog,
        overrides: Settings = NO_SETTINGS,
        foreign_groups: Iterable[type[Params]] = (),
        spare_count: int = 0,
    ) -> None:
        """`foreign_groups` are vehicle parameters that something else will read.

        The last `spare_count` agents are a subsystem's, which has its own limit.
        """
        self._vehicle_groups = (*VEHICLE_GROUPS, *foreign_groups)
        self.flags = Flags.parse({**config.flags, **overrides})
        self.track: TrackDescriptor = catalog.track(config.track_id)
        listed = config.agents or (() if self.flags.allow_empty else (AgentConfig("ego"),))
        if (count := len(listed) - spare_count) > MOST_AGENTS:
            raise InputError(f"The scene has {count} agents; the limit is {MOST_AGENTS}.", "agents")
        given = [config.track_params, config.vehicle_params]
        given += (own for agent in listed for own in (agent.track_params, agent.vehicle_params))
        check_total_size(text for settings in given for text in settings.values())
        self.primary = next((index for index, agent in enumerate(listed) if agent.primary), 0)
        reader = Reader(overrides)
        self._usual = (
            reader.read(self.track.params, config.track_params),
            reader.read(PartsParams, config.track_params),
            reader.read(WeatherParams, config.track_params),
        )
        self._beside = read_sites(config.track_params, catalog, overrides)
        usual = catalog.vehicle(config.vehicle_id)
        vehicles = [
            catalog.vehicle(agent.vehicle_id, index) if agent.vehicle_id.strip() else usual
            for index, agent in enumerate(listed)
        ]
        scopes = [
            (config.vehicle_params, agent.vehicle_params, index)
            for index, agent in enumerate(listed)
        ]
        wishes = [
            reader.read(CameraParams, *scope).over(_sensor_defaults(reader, vehicle, scope))
            for vehicle, scope in zip(vehicles, scopes, strict=True)
        ]
        parts = zip(
            _agent_ids(listed), listed, vehicles, wishes, choose_cameras(wishes), strict=True
        )
        self.agents = [
            self._agent(
                reader, config, index, name, agent, vehicle, camera if wish.enabled else None
            )
            for index, (name, agent, vehicle, wish, camera) in enumerate(parts)
        ]
        self.unknown_keys = self._unknown_keys(config, listed, vehicles)

    def _agent(
        self,
        reader: Reader,
        config: SceneConfig,
        index: int,
        agent_id: str,
        agent: AgentConfig,
        vehicle: VehicleDescriptor,
        camera: Camera | None,
    ) -> Agent:
        on_track = (config.track_params, agent.track_params, index)
        on_vehicle = (config.vehicle_params, agent.vehicle_params, index)
        spawn = reader.read(SpawnParams, *on_track)
        if spawn.track and spawn.track not in (names := (MAIN, *self._beside)):
            problem = f"no track is named {quoted(spawn.track)}; the scene has {', '.join(names)}"
            raise InputError(f"spawn.track: {problem}", "spawn.track", index)
        defaults = _sensor_defaults(reader, vehicle, on_vehicle)
        return Agent(
            agent_id=agent_id,
            index=index,
            vehicle=vehicle,
            params=reader.read(vehicle.params, *on_vehicle),
            param_texts=reader.texts(config.vehicle_params, agent.vehicle_params),
            camera=camera,
            sensors=SensorKit._make(
                reader.read(group, *on_vehicle).over(defaults) for group in SENSOR_GROUPS
            ),
            driver=reader.read(DriverParams, *on_vehicle),
            track_params=reader.read(self.track.params, *on_track),
            parts=reader.read(PartsParams, *on_track),
            weather=reader.read(WeatherParams, *on_track),
            route=reader.read(RouteParams, *on_track),
            spawn=spawn,
            has_own_place="spawn.position" in agent.track_params
            or "route.waypoints" in agent.track_params,
            instance_id=index + 1,
        )

    def _unknown_keys(
        self,
        config: SceneConfig,
        listed: tuple[AgentConfig, ...],
        vehicles: list[VehicleDescriptor],
    ) -> list[UnknownKey]:
        for_track = keys_of((*TRACK_GROUPS, self.track.params))
        for_vehicle = {v.id: keys_of((*self._vehicle_groups, v.params)) for v in set(vehicles)}
        for_any_vehicle = keys_of(self._vehicle_groups).union(*for_vehicle.values())
        places: list[tuple[Settings, int | None, frozenset[str]]] = [
            (config.flags, None, keys_of([Flags])),
            (config.track_params, None, for_track | site_keys(self._beside)),
            (config.vehicle_params, None, for_any_vehicle),
        ]
        for index, (agent, vehicle) in enumerate(zip(listed, vehicles, strict=True)):
            places.append((agent.track_params, index, for_track))
            places.append((agent.vehicle_params, index, for_vehicle[vehicle.id]))
        return [
            UnknownKey(key, index, known)
            for settings, index, known in places
            for key in settings
            if key not in known
        ]

    @property
    def groups(self) -> set[type[Params]]:
        """The groups of settings that this scene reads."""
        tracks = (self.track, *(site.track for site in self._beside.values()))
        plugins = (*tracks, *(agent.vehicle for agent in self.agents))
        return {Flags, *TRACK_GROUPS, *self._vehicle_groups, *(plugin.params for plugin in plugins)}

    @property
    def separate_worlds(self) -> bool:
        """Agents that neither see nor touch each other each get a world of their own."""
        return bool(self.agents) and not (self.flags.peers_visible or self.flags.peers_collide)

    def build(self, seed: int) -> list[WorldSpec]:
        """The worlds of one episode. Their vehicles, end to end, are in the order of `agents`."""
        groups = [[agent] for agent in self.agents] if self.separate_worlds else [self.agents]
        built: dict[tuple[int, ...], Terrain] = {}
        worlds, largest, models = [], 0, set[Model]()
        for group in groups:
            leader = None if not group else group[0 if self.separate_worlds else self.primary]
            wish = (leader.track_params, leader.parts, leader.weather) if leader else self._usual
            # The reader gives equal settings as one object, so their size does not matter here.
            if (key := tuple(map(id, wish))) not in built:
                sites = {MAIN: Site(self.track, *wish[:2]), **self._beside}
                built[key] = build_terrain(sites, wish[2], self.flags.randomisation, seed)
                largest = max(largest, len(built[key].whole.boxes) + len(built[key].whole.faces))
                if len(built) * largest > MOST_RECORDS:
                    problem = f"need more than the limit of {MOST_RECORDS} boxes and faces"
                    raise InputError(
                        f"The agents' {len(built)} different worlds {problem}.", "agents"
                    )
                models.update(one.model for one in built[key].whole.models)
                check_triangle_count(models)
            vehicles = self._place(group, leader, built[key], seed) if leader else ()
            worlds.append(WorldSpec(seed, built[key].whole, vehicles, self.flags))
        return worlds

    def _place(
        self, group: list[Agent], leader: Agent, terrain: Terrain, seed: int
    ) -> tuple[VehicleSpec, ...]:
        placer = Placer(terrain.whole, len(group), self.flags.peers_collide)
        lineups = {name: Lineup(layout.centre_lines_m) for name, layout in terrain.tracks.items()}
        placed = {}
        # Those with a place of their own go first, so that no follower takes it.
        for agent in sorted(group, key=lambda a: (a is not leader, not a.has_own_place)):
            name, own = agent.spawn.track or MAIN, agent.route
            layout = terrain.tracks[name]
            waypoints_m = own.waypoints_m or layout.route.waypoints_m
            openings = () if own.waypoints_m else layout.route.openings
            if openings:  # a position is of the underside, and it is the middle that has to pass
                lower_m = agent.built.body.height_m / 2
                waypoints_m = tuple((x, y, z - lower_m) for x, y, z in waypoints_m)
            elif least_m := agent.vehicle.body.least_altitude_m:
                waypoints_m = tuple((x, y, max(z, least_m)) for x, y, z in waypoints_m)
            route = Route(
                waypoints_m,
                own.reach_m or _usual_reach_m(layout.route.reach_m, agent),
                layout.route.loops and not own.waypoints_m if own.loops is None else own.loops,
                terrain.whole.signals if agent.driver.gate else (),
                is_lap=layout.route.is_lap and not own.waypoints_m,
                openings=openings,
            )
            track = self.track if name == MAIN else self._beside[name].track
            on_route = bool(own.waypoints_m) or (track.starts_on_route and not openings)
            if route.is_lap and (position_m := agent.spawn.position_m):
                route, on_route = _lap_near(route, position_m), True
            start = route.start(layout.spawn) if on_route else layout.spawn
            follows, stream = not agent.has_own_place, Stream(seed, agent.agent_id, "spawn")
            try:
                pose = placer.place(
                    lineups[name], start, agent.spawn, agent.built.body, follows, stream
                )
            except InputError as error:
                is_by_route = own.waypoints_m and not agent.spawn.position_m
                key = "route.waypoints" if is_by_route else error.key
                raise InputError(f"Agent {agent.agent_id!r} {error}", key, agent.index) from None
            if route.is_lap and pose[:2] != start[:2]:  # it lined up elsewhere
                route = _lap_near(route, pose[:3])
            placed[agent.index] = VehicleSpec(agent, pose, route)
        return tuple(placed[agent.index] for agent in group)


def _sensor_defaults(
    reader: Reader, vehicle: VehicleDescriptor, scope: tuple[Settings, Settings, int]
) -> Settings:
    return vehicle.model.as_built(vehicle, reader.read(vehicle.params, *scope)).sensor_defaults


def _agent_ids(agents: tuple[AgentConfig, ...]) -> list[str]:
    ids: dict[str, None] = {}
    for index, agent in enumerate(agents):
        agent_id = agent.agent_id.strip() or f"agent-{index + 1}"
        if agent_id in ids:
            raise InputError(f"Duplicate agent id: {quoted(agent_id)}.", "agentId", index)
        if len(agent_id) > LONGEST_ID or not agent_id.isprintable():
            problem = f"should be at most {LONGEST_ID} printable characters"
            raise InputError(f"Agent id {quoted(agent_id)} {problem}.", "agentId", index)
        ids[agent_id] = None
    return list(ids)


def _lap_near(route: Route, position_m: Vector) -> Route:
    """A lap begins where its vehicle does."""
    gaps_m = [math.dist(point[:2], position_m[:2]) for point in route.waypoints_m]
    return route.lap_from(gaps_m.index(min(gaps_m)))


def _usual_reach_m(of_track_m: float, agent: Agent) -> float:
    """A route that is small beside the track's reach would be done before the vehicle moves."""
    waypoints_m = agent.route.waypoints_m or ()
    size_m = max(
        (math.dist(agent.spawn.position_m or waypoints_m[0], point) for point in waypoints_m),
        default=0.0,
    )
    return min(of_track_m, size_m / 4) if size_m else of_track_m
