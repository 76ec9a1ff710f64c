"""From one checked scenario file to what a reset takes."""

from collections.abc import Iterator
from typing import TypeVar

from uavsim.behavior.section import read_behavior
from uavsim.control.fleet.mission import FleetConfig
from uavsim.files.document import LONGEST_KEY, Node, validated
from uavsim.params import dotted
from uavsim.parking.section import read_fleet
from uavsim.scenario.format.own_world import own_settings
from uavsim.scenario.format.schema import (
    AgentSection,
    AgentsSection,
    ScenarioFile,
    SiteSection,
    TrackSection,
    VehicleSection,
)
from uavsim.sim.config import AgentConfig, ControllerConfig, SceneConfig
from uavsim.sim.setup.sites import PREFIX
from uavsim.sim.tracks.custom import CUSTOM

Value = TypeVar("Value")
Where = tuple[str | int, ...]
# Where each setting was written, by agent index (None for the whole scene) and key.
Origins = dict[tuple[int | None, str], Node]


class Translator:
    def __init__(self, root: Node, origins: Origins) -> None:
        self._root, self._origins = root, origins

    def applied(self, file: ScenarioFile, base: SceneConfig) -> SceneConfig:
        """`base` with what `file` says. Settings merge by key, and a list replaces a list."""
        route, agents, runtime = file.route, file.agents, file.runtime
        waypoints = None if route.waypoints is None else ";".join(route.waypoints)
        reach = "route.reach_distance_m"
        track_params = {
            **{
                key: text
                for key, text in base.track_params.items()
                if file.world.tracks is None or not key.startswith(PREFIX)
            },
            **self._settings(None, "route", "params"),
            **self._track(file.world, "", "world"),
            **self._sites(file.world.tracks or []),
            **self._one(None, "world.weather", file.world.weather, "world", "weather"),
            **self._one(None, "route.waypoints", waypoints, "route", "waypoints"),
            **self._one(None, "route.loop", route.loop, "route", "loop"),
            **self._one(
                None, reach, route.reach_distance_m_spelled_out, "route", "reach_distance_m"
            ),
            **self._one(None, reach, route.reach_distance_m, "route", "reachDistanceM"),
        }
        vehicle_params = {
            **base.vehicle_params,
            **self._settings(None, "vehicle", "params"),
            **self._settings(None, "sensors"),
            **self._one(None, "chassis", file.chassis, "chassis"),
        }
        flags = {
            **base.flags,
            **self._settings(None, "flags"),
            **self._one(None, "agents.isolated", agents.isolated, "agents", "isolated"),
            **self._one(
                None, "agents.see_each_other", agents.see_each_other, "agents", "seeEachOther"
            ),
            **self._one(
                None,
                "agents.collisions_enabled",
                agents.collisions_enabled,
                "agents",
                "collisionsEnabled",
            ),
        }
        seed = self._field("seed", base.seed, file.seed, "seed")
        time_scale = self._field("timeScale", base.time_scale, file.time_scale, "timeScale")
        return SceneConfig(
            seed=self._field("seed", seed, runtime.seed, "runtime", "seed"),
            time_scale=self._field(
                "timeScale", time_scale, runtime.time_scale, "runtime", "timeScale"
            ),
            track_id=self._field("trackId", base.track_id, file.world.track_id, "world", "trackId"),
            vehicle_id=self._field(
                "vehicleId", base.vehicle_id, file.vehicle.vehicle_id, "vehicle", "vehicleId"
            ),
            track_params=track_params,
            vehicle_params=vehicle_params,
            flags=flags,
            agents=self._field("agents", base.agents, self._agents(agents), "agents"),
            controllers=self._field(
                "controllers", base.controllers, self._controllers(file), "controllers"
            ),
            fleet=self._fleet(file, base.fleet),
            behavior=read_behavior(
                file,
                self._root,
                base.behavior,
                self._settings(None, "radio", prefix="radio.")
                | self._settings(None, "traffic", prefix="traffic."),
                self._origins,
            ),
        )

    def _fleet(self, file: ScenarioFile, base: FleetConfig | None) -> FleetConfig | None:
        if file.fleet is None:
            return base
        base = base or FleetConfig()
        params = {**base.params, **self._settings(None, "fleet", "params")}
        return read_fleet(file.fleet, self._root.at(["fleet"]), base, params, self._origins)

    def _track(self, section: TrackSection, prefix: str, *where: str | int) -> dict[str, str]:
        settings = self._settings(None, *where, "params", prefix=prefix)
        for key, text, node in own_settings(section, self._root.at(where), dotted(where)):
            settings[prefix + key], self._origins[None, prefix + key] = text, node
        return settings

    def _sites(self, sites: list[SiteSection]) -> dict[str, str]:
        settings: dict[str, str] = {}
        for index, site in enumerate(sites):
            where, prefix = ("world", "tracks", index), f"{PREFIX}{site.name}."
            if f"{prefix}id" in settings:
                problem = f"{dotted(where)}.name: two tracks are named {site.name!r}"
                raise self._root.at((*where, "name")).error(problem)
            settings |= self._track(site, prefix, *where)
            settings |= self._one(
                None, f"{prefix}id", site.track_id or CUSTOM.id, *where, "trackId"
            )
            settings |= self._one(None, f"{prefix}offset", site.offset, *where, "offset")
        return settings

    def _agents(self, agents: AgentsSection) -> tuple[AgentConfig, ...] | None:
        if agents.vehicles is None and agents.count is None:
            return None
        for replaced in [place for place in self._origins if place[0] is not None]:
            del self._origins[replaced]
        if agents.vehicles:
            return tuple(self._agent(index, agent) for index, agent in enumerate(agents.vehicles))
        return (AgentConfig("ego"), *[AgentConfig()] * (agents.count - 1)) if agents.count else ()

    def _agent(self, index: int, agent: AgentSection) -> AgentConfig:
        where: Where = ("agents", "vehicles", index)
        self._origins[index, "agent"] = self._root.at(where)
        for key in ("agentId", "vehicleId"):
            self._origins[index, key] = self._root.at((*where, key))
        spawn = agent.spawn_pose
        track_params = (
            self._settings(index, *where, "trackParams")
            | self._one(index, "spawn.track", agent.track, *where, "track")
            | self._one(index, "spawn.position", spawn.position, *where, "spawnPose", "position")
            | self._one(index, "spawn.yaw_deg", spawn.yaw_deg, *where, "spawnPose", "yawDeg")
        )
        params = self._settings(index, *where, "params")
        return AgentConfig(agent.agent_id, agent.vehicle_id, agent.primary, track_params, params)

    def _controllers(self, file: ScenarioFile) -> tuple[ControllerConfig, ...] | None:
        if file.controllers is None:
            return None
        for index, controller in enumerate(file.controllers):
            self._origins[None, f"controllers.{controller.name}"] = self._root.at(
                ("controllers", index)
            )
        return tuple(
            ControllerConfig(c.name, c.agent_id, c.period_s, c.delay_s, c.stage, c.camera)
            for c in file.controllers
        )

    def _field(self, key: str, base: Value, value: Value | None, *where: str) -> Value:
        if value is None:
            return base
        self._origins[None, key] = self._root.at(where)
        return value

    def _one(
        self, agent_index: int | None, key: str, value: object, *where: str | int
    ) -> dict[str, str]:
        if value is None:
            return {}
        self._origins[agent_index, key] = self._root.at(where)
        return {key: str(value)}

    def _settings(
        self, agent_index: int | None, *where: str | int, prefix: str = ""
    ) -> dict[str, str]:
        section, settings = self._root.at(where), {}
        if section is self._root.at(where[:-1]):
            return {}
        for key, node in _flattened(section, prefix):
            if key in settings:
                raise node.error(f"{key}: is given twice")
            settings[key] = _text(node, key)
            self._origins[agent_index, key] = node
        return settings


def read_vehicle(root: Node) -> tuple[str, dict[str, str]]:
    """The id and settings in a document that is like a scenario's section `vehicle`."""
    fields = root.value if isinstance(root.value, dict) else {}
    if "vehicleId" not in fields or fields.keys() - {"vehicleId", "params"}:
        raise root.error("should have the key vehicleId, and may have params")
    vehicle_id = validated(VehicleSection, root).vehicle_id or ""
    return vehicle_id, Translator(root, {})._settings(None, "params")


def _flattened(node: Node, prefix: str) -> Iterator[tuple[str, Node]]:
    """Nested mappings spell dotted keys: `maze: {seed: 3}` is `maze.seed`."""
    for key, child in node.value.items() if isinstance(node.value, dict) else ():
        if len(prefix) + len(key) > LONGEST_KEY:
            raise child.error(f"these nested keys are over the limit of {LONGEST_KEY} characters")
        if isinstance(child.value, dict):
            yield from _flattened(child, f"{prefix}{key}.")
        elif child.value is not None:
            yield prefix + key, child


def _text(node: Node, key: str) -> str:
    if isinstance(node.value, str):
        return node.value
    if not isinstance(node.value, list):
        raise node.error(f"{key}: should be a value or a list of values")
    return joined_items([_text(item, key) for item in node.value])


def joined_items(items: list[str]) -> str:
    """A list is joined by commas, and a list of lists or of joined items by semicolons."""
    return (";" if any("," in item for item in items) else ",").join(items)
