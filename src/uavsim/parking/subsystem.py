"""The subsystems of parking robots: the `fleet` of a scenario, and `chassis: mcu`."""

from typing import Any

from pydantic import BaseModel

from uavsim.control.fleet.mission import FleetConfig
from uavsim.errors import InputError, quoted
from uavsim.geometry.wire import yaw_to_wire
from uavsim.parking.cycle import FLEET_GROUPS, check_fleet
from uavsim.parking.emulated_chassis import has_mcu
from uavsim.parking.participant import ChassisParticipant, FleetParticipant
from uavsim.parking.schema import FleetKeys
from uavsim.parking.section import read_fleet
from uavsim.scenario.format.editor_schema import in_any_case, ref
from uavsim.scenario.runtime.context import SceneContext
from uavsim.scenario.runtime.subsystem import ScenarioReader, Subsystem
from uavsim.sim.config import SceneConfig, Settings
from uavsim.sim.snapshot import Json


class Fleet(Subsystem):
    name = "fleet"
    params = FLEET_GROUPS
    section_type = FleetConfig

    def join(self, scene: SceneContext, section: FleetConfig | None) -> FleetParticipant | None:
        return section and FleetParticipant(scene, section)

    def file_keys(self) -> type[BaseModel]:
        return FleetKeys

    def read(self, file: Any, reader: ScenarioReader, base: FleetConfig | None) -> Any:
        if file.fleet is None:
            return base
        base = base or FleetConfig()
        params = {**base.params, **reader.settings(None, "fleet", "params")}
        return read_fleet(file.fleet, reader.root.at(["fleet"]), base, params, reader.origins)

    def adjust_editor_schema(self, top_level: Json, definitions: Json) -> None:
        bare_step = {"type": "string", "pattern": in_any_case(("clamp", "release"))}
        steps = {"type": ["array", "null"], "items": {"anyOf": [ref("StepSection"), bare_step]}}
        definitions["FleetSection"]["properties"] |= {"mission": steps, "params": ref("fleet")}
        definitions["StepSection"]["minProperties"] = 1

    def settings_of(self, section: FleetConfig) -> Settings:
        return section.params

    def with_settings(self, section: FleetConfig, settings: Settings) -> FleetConfig:
        return section._replace(params=settings)

    def resolve(self, config: SceneConfig, section: FleetConfig) -> SceneConfig:
        """Each member spawns in its place in the formation."""
        check_fleet(section)
        places = {name: section.start_in_world.compose(own) for name, own in section.members}
        agents = []
        for agent in config.agents:
            if place := places.pop(agent.agent_id, None):
                spawn = {
                    "spawn.position": f"{place.x_m},{place.y_m}",
                    "spawn.yaw_deg": str(yaw_to_wire(place.yaw_rad)),
                }
                agent = agent._replace(track_params={**spawn, **agent.track_params})
            agents.append(agent)
        if places:
            problem = f"no agent is named {quoted(next(iter(places)))}"
            raise InputError(f"fleet.members: {problem}", "fleet.members")
        return config._replace(agents=tuple(agents))


class Chassis(Subsystem):
    """It has no section: `chassis` is a parameter of the parking robot."""

    name = "chassis"

    def join(self, scene: SceneContext, section: None) -> ChassisParticipant | None:
        """A learner gets no MCU, since the chassis driver takes its actions for stops."""
        others = (index for index in scene.members if index not in scene.learners)
        agents = [index for index in others if has_mcu(scene.simulation.agents[index])]
        return ChassisParticipant(scene, agents) if agents else None
