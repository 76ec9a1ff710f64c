"""The subsystem of behavior services, their radio, attacks and traffic."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from uavsim.behavior.config import BehaviorConfig
from uavsim.behavior.framework.factory import read_arguments
from uavsim.behavior.framework.params import BEHAVIOR_GROUPS, SERVICE_PREFIX, TrafficParams
from uavsim.behavior.opencda.scenario import from_opencda
from uavsim.behavior.participant import BehaviorParticipant
from uavsim.behavior.section import BehaviorKeys, read_behavior
from uavsim.behavior.sumo.demand import ROUTES_KEY, pack_routes
from uavsim.behavior.sumo.plan import on_network, road_user_pool
from uavsim.behavior.traffic.arrivals import has_traffic, pool_agents
from uavsim.errors import InputError
from uavsim.files.document import Node, named_file
from uavsim.scenario.format.editor_schema import ref
from uavsim.scenario.runtime.context import SceneContext
from uavsim.scenario.runtime.subsystem import ScenarioReader, Subsystem
from uavsim.sim.catalog import Catalog
from uavsim.sim.config import AgentConfig, SceneConfig, Settings
from uavsim.sim.setup.blueprint import MOST_AGENTS, Blueprint
from uavsim.sim.snapshot import Json
from uavsim.sim.tracks.intersection import INTERSECTION
from uavsim.sim.world.road_network import NETWORK_KEY


def _packed_routes(node: Node, warnings: list[str]) -> str:
    listed = node.value if isinstance(node.value, list) else [node]
    return pack_routes([named_file(one, ROUTES_KEY) for one in listed], warnings)


class Behavior(Subsystem):
    name = "behavior"
    title = "Traffic and radio"
    params = BEHAVIOR_GROUPS
    section_type = BehaviorConfig

    def join(
        self, scene: SceneContext, section: BehaviorConfig | None
    ) -> BehaviorParticipant | None:
        return section and BehaviorParticipant(scene, section)

    def file_keys(self) -> type[BaseModel]:
        return BehaviorKeys

    def rewrite(
        self, roots: Sequence[Node], folders: Sequence[Path], warnings: list[str]
    ) -> Sequence[Node]:
        return from_opencda(roots, folders, warnings)

    def read(self, file: Any, reader: ScenarioReader, base: BehaviorConfig | None) -> Any:
        params = reader.settings(None, "radio", prefix="radio.")
        params |= reader.settings(None, "perception", prefix="perception.")
        params |= reader.settings(None, "traffic", prefix="traffic.")
        if params.get(ROUTES_KEY):
            params[ROUTES_KEY] = _packed_routes(reader.origins[None, ROUTES_KEY], reader.warnings)
        if file.world.network:  # its signals need SUMO, even with no traffic
            base = base or BehaviorConfig()
        return read_behavior(file, reader, base, params)

    def adjust_editor_schema(self, top_level: Json, definitions: Json) -> None:
        top_level |= {name: ref(f"behavior.{name}") for name in ("radio", "perception", "traffic")}

    def settings_of(self, section: BehaviorConfig) -> Settings:
        return section.params

    def with_settings(self, section: BehaviorConfig, settings: Settings) -> BehaviorConfig:
        return section._replace(params=settings)

    def has_setting(self, key: str) -> bool:
        return key.startswith(SERVICE_PREFIX) or super().has_setting(key)

    def check_settings(self, settings: Settings) -> None:
        for key, text in settings.items():
            if key.startswith(SERVICE_PREFIX):
                service_type, _, name = key.removeprefix(SERVICE_PREFIX).rpartition(".")
                if not service_type:
                    raise InputError(f"{key}: should be {SERVICE_PREFIX}TYPE.ARGUMENT", key)
                read_arguments(service_type, {name: text} if text.strip() else {})
        super().check_settings(settings)

    def resolve(self, config: SceneConfig, section: BehaviorConfig) -> SceneConfig:
        """A scene that names no track gets a junction, if it needs one."""
        if config.track_params.get(NETWORK_KEY):
            return on_network(config, section)
        if TrafficParams.parse(section.params).routes:
            raise InputError(
                f"{ROUTES_KEY}: needs a road network; name one as world.network", ROUTES_KEY
            )
        needs_junction = has_traffic(section) or any(rsu.position_m is None for rsu in section.rsus)
        return config._replace(
            track_id=config.track_id or (INTERSECTION.id if needs_junction else "")
        )

    def pool(
        self, config: SceneConfig, section: BehaviorConfig, catalog: Catalog, overrides: Settings
    ) -> tuple[AgentConfig, ...]:
        """The cars of the traffic."""
        if config.track_params.get(NETWORK_KEY):
            return road_user_pool(config, section, overrides)
        if not has_traffic(section):
            return ()
        empty = config._replace(agents=(), flags={**config.flags, "agents.allow_empty": "true"})
        layout = Blueprint(empty, catalog, overrides).build(config.seed)[0].layout
        try:
            vehicle = catalog.vehicle(TrafficParams.parse(section.params).vehicle_id)
        except InputError as error:
            raise InputError(f"traffic.vehicle_id: {error}", "traffic.vehicle_id") from None
        return pool_agents(section, layout.junctions, vehicle, MOST_AGENTS - len(config.agents))
