"""From one checked scenario file to what a reset takes."""

from collections.abc import Iterator, Mapping
from typing import TypeVar

from uavsim.files.document import LONGEST_KEY, Node, Where, validated
from uavsim.params import dotted
from uavsim.scenario.format.imported_files import ImportedFiles
from uavsim.scenario.format.own_world import own_settings
from uavsim.scenario.format.schema import (
    AgentSection,
    AgentsSection,
    ScenarioFile,
    SiteSection,
    TrackSection,
    VehicleSection,
)
from uavsim.scenario.runtime.subsystem import Origins, subsystems
from uavsim.sim.config import AgentConfig, ControllerConfig, SceneConfig
from uavsim.sim.setup.sites import PREFIX
from uavsim.sim.tracks.custom import CUSTOM
from uavsim.sim.tracks.race import RACE
from uavsim.sim.vehicles.urdf.params import DESCRIPTION_KEY, LOOKS_KEY
from uavsim.sim.vehicles.urdf.vehicle import URDF_ROBOT
from uavsim.sim.world.parts import SDF_KEY

Value = TypeVar("Value")

_DESCRIBING = (DESCRIPTION_KEY, LOOKS_KEY)  # the settings that `urdf` becomes


class Translator:
    def __init__(self, root: Node, origins: Origins, files: ImportedFiles | None = None) -> None:
        self.root, self.origins, self._files = root, origins, files or ImportedFiles()

    @property
    def warnings(self) -> list[str]:
        return self._files.warnings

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
            **self.settings(None, "route", "params"),
            **self._track(file.world, "", "world"),
            **self._sites(file.world.tracks or []),
            **self._one("world.weather", file.world.weather, "world", "weather"),
            **self._one("route.waypoints", waypoints, "route", "waypoints"),
            **self._one("route.loop", route.loop, "route", "loop"),
            **self._one(reach, route.reach_distance_m_spelled_out, "route", "reach_distance_m"),
            **self._one(reach, route.reach_distance_m, "route", "reachDistanceM"),
        }
        vehicle_id, described = self._robot(file.vehicle, None, "vehicle")
        vehicle_params = {
            **{
                key: text
                for key, text in base.vehicle_params.items()
                if vehicle_id in (None, base.vehicle_id) or key not in _DESCRIBING
            },
            **described,
            **self.settings(None, "vehicle", "params"),
            **self.settings(None, "sensors"),
            **self._one("chassis", file.chassis, "chassis"),
        }
        flags = {
            **base.flags,
            **self.settings(None, "flags"),
            **self._one("agents.isolated", agents.isolated, "agents", "isolated"),
            **self._one("agents.see_each_other", agents.see_each_other, "agents", "seeEachOther"),
            **self._one(
                "agents.collisions_enabled",
                agents.collisions_enabled,
                "agents",
                "collisionsEnabled",
            ),
        }
        seed = self._field("seed", base.seed, file.seed, "seed")
        time_scale = self._field("timeScale", base.time_scale, file.time_scale, "timeScale")
        config = SceneConfig(
            seed=self._field("seed", seed, runtime.seed, "runtime", "seed"),
            time_scale=self._field(
                "timeScale", time_scale, runtime.time_scale, "runtime", "timeScale"
            ),
            track_id=self._field("trackId", base.track_id, file.world.track_id, "world", "trackId"),
            vehicle_id=self._field(
                "vehicleId", base.vehicle_id, vehicle_id, "vehicle", "vehicleId"
            ),
            track_params=track_params,
            vehicle_params=vehicle_params,
            flags=flags,
            agents=self._field("agents", base.agents, self._agents(agents), "agents"),
            controllers=self._field(
                "controllers", base.controllers, self._controllers(file), "controllers"
            ),
            sections={
                name: section
                for name, subsystem in subsystems().items()
                if (section := subsystem.read(file, self, base.sections.get(name))) is not None
            },
        )
        if agents.vehicles and track_params.get(SDF_KEY):
            self._refuse_gazebo_positions(config)
        return config

    def _refuse_gazebo_positions(self, config: SceneConfig) -> None:
        """Among Gazebo's files, three numbers may be its x, y and z, or our x, height and z."""
        for index, agent in enumerate(config.agents):
            _, *rest = agent.track_params.get("spawn.position", "").split(",")
            is_robot = (agent.vehicle_id or config.vehicle_id) == URDF_ROBOT.id
            if is_robot and len(rest) == 2:
                raise self.origins[index, "spawn.position"].error(
                    "the middle one of three numbers would be a height, and this robot stands on "
                    "the floor. Write its position as [x, y] of the Gazebo world"
                )

    def _track(self, section: TrackSection, prefix: str, *where: str | int) -> dict[str, str]:
        settings = self.settings(None, *where, "params", prefix=prefix)
        written = (section, self.root.at(where), dotted(where))
        for key, text, node in (*own_settings(*written), *self._files.track_settings(*written)):
            settings[prefix + key], self.origins[None, prefix + key] = text, node
        return settings

    def _sites(self, sites: list[SiteSection]) -> dict[str, str]:
        settings: dict[str, str] = {}
        for index, site in enumerate(sites):
            where, prefix = ("world", "tracks", index), f"{PREFIX}{site.name}."
            if f"{prefix}id" in settings:
                problem = f"{dotted(where)}.name: two tracks are named {site.name!r}"
                raise self.root.at((*where, "name")).error(problem)
            settings |= self._track(site, prefix, *where)
            usual = RACE if site.centre_line else CUSTOM
            settings |= self._one(f"{prefix}id", site.track_id or usual.id, *where, "trackId")
            settings |= self._one(f"{prefix}offset", site.offset, *where, "offset")
        return settings

    def _agents(self, agents: AgentsSection) -> tuple[AgentConfig, ...] | None:
        if agents.vehicles is None and agents.count is None:
            return None
        for replaced in [place for place in self.origins if place[0] is not None]:
            del self.origins[replaced]
        if agents.vehicles:
            return tuple(self._agent(index, agent) for index, agent in enumerate(agents.vehicles))
        return (AgentConfig("ego"), *[AgentConfig()] * (agents.count - 1)) if agents.count else ()

    def _agent(self, index: int, agent: AgentSection) -> AgentConfig:
        where: Where = ("agents", "vehicles", index)
        self.origins[index, "agent"] = self.root.at(where)
        for key in ("agentId", "vehicleId"):
            self.origins[index, key] = self.root.at((*where, key))
        spawn, pose = agent.spawn_pose, (*where, "spawnPose")
        track_params = (
            self.settings(index, *where, "trackParams")
            | self._one("spawn.track", agent.track, *where, "track", agent=index)
            | self._one("spawn.position", spawn.position, *pose, "position", agent=index)
            | self._one("spawn.yaw_deg", spawn.yaw_deg, *pose, "yawDeg", agent=index)
        )
        vehicle_id, described = self._robot(agent, index, *where)
        params = {**described, **self.settings(index, *where, "params")}
        return AgentConfig(agent.agent_id, vehicle_id or "", agent.primary, track_params, params)

    def _robot(
        self, section: VehicleSection | AgentSection, agent: int | None, *where: str | int
    ) -> tuple[str | None, Mapping[str, str]]:
        """The section's vehicle id, and the settings that its `urdf` gives."""
        node, key = self.root.at((*where, "urdf")), dotted((*where, "urdf"))
        if not section.urdf:
            if section.xacro_args:
                problem = f"{dotted(where)}.xacroArgs: needs `urdf` beside it"
                raise self.root.at((*where, "xacroArgs")).error(problem)
            return section.vehicle_id, {}
        vehicle_id, settings = self._files.robot(node, section.xacro_args, key)
        if section.vehicle_id and section.vehicle_id != vehicle_id:
            raise node.error(f"{key}: describes the vehicle, so leave out its vehicleId")
        for name in (*settings, "drive.type"):
            self.origins[agent, name] = node
        return vehicle_id, settings

    def _controllers(self, file: ScenarioFile) -> tuple[ControllerConfig, ...] | None:
        if file.controllers is None:
            return None
        for index, controller in enumerate(file.controllers):
            self.origins[None, f"controllers.{controller.name}"] = self.root.at(
                ("controllers", index)
            )
        return tuple(
            ControllerConfig(c.name, c.agent_id, c.period_s, c.delay_s, c.stage, c.camera)
            for c in file.controllers
        )

    def _field(self, key: str, base: Value, value: Value | None, *where: str) -> Value:
        if value is None:
            return base
        self.origins[None, key] = self.root.at(where)
        return value

    def _one(
        self, key: str, value: object, *where: str | int, agent: int | None = None
    ) -> dict[str, str]:
        if value is None:
            return {}
        self.origins[agent, key] = self.root.at(where)
        return {key: str(value)}

    def settings(
        self, agent_index: int | None, *where: str | int, prefix: str = ""
    ) -> dict[str, str]:
        section, settings = self.root.at(where), {}
        if section is self.root.at(where[:-1]):
            return {}
        for key, node in _flattened(section, prefix):
            if key in settings:
                raise node.error(f"{key}: is given twice")
            settings[key] = setting_text(node, key)
            self.origins[agent_index, key] = node
        return settings


def read_vehicle(root: Node) -> tuple[str, dict[str, str]]:
    """The id and settings in a document that is like a scenario's section `vehicle`."""
    fields = root.value if isinstance(root.value, dict) else {}
    if "vehicleId" not in fields or fields.keys() - {"vehicleId", "params"}:
        raise root.error("should have the key vehicleId, and may have params")
    vehicle_id = validated(VehicleSection, root).vehicle_id or ""
    return vehicle_id, Translator(root, {}).settings(None, "params")


def _flattened(node: Node, prefix: str) -> Iterator[tuple[str, Node]]:
    """Nested mappings spell dotted keys: `maze: {seed: 3}` is `maze.seed`."""
    for key, child in node.value.items() if isinstance(node.value, dict) else ():
        if len(prefix) + len(key) > LONGEST_KEY:
            raise child.error(f"these nested keys are over the limit of {LONGEST_KEY} characters")
        if isinstance(child.value, dict):
            yield from _flattened(child, f"{prefix}{key}.")
        elif child.value is not None:
            yield prefix + key, child


def setting_text(node: Node, key: str) -> str:
    """As --set takes it: `[1, 2]` is `1,2`, and `[[1, 2], [3, 4]]` is `1,2;3,4`."""
    if isinstance(node.value, str):
        return node.value
    if not isinstance(node.value, list):
        raise node.error(f"{key}: should be a value or a list of values")
    return joined_items([setting_text(item, key) for item in node.value])


def joined_items(items: list[str]) -> str:
    """A list is joined by commas, and a list of lists or of joined items by semicolons."""
    return (";" if any("," in item for item in items) else ",").join(items)
