"""The subsystems of parking robots: the `fleet` of a scenario, and `chassis: mcu`."""

from collections import Counter
from typing import Any

from pydantic import BaseModel

from uavsim.control.fleet.mission import FleetConfig
from uavsim.errors import InputError, quoted
from uavsim.geometry.number_checks import require_finite
from uavsim.geometry.wire import yaw_to_wire
from uavsim.parking.cycle import FLEET_GROUPS
from uavsim.parking.emulated_chassis import has_mcu
from uavsim.parking.participant import ChassisParticipant, FleetParticipant
from uavsim.parking.schema import FleetKeys
from uavsim.parking.section import read_fleets
from uavsim.scenario.format.editor_schema import in_any_case, ref
from uavsim.scenario.runtime.context import SceneContext
from uavsim.scenario.runtime.subsystem import ScenarioReader, Subsystem
from uavsim.sim.config import SceneConfig, Settings
from uavsim.sim.snapshot import Json

SCANNER = {"lidar.beams": "720", "lidar.noise_m": "0.01"}


def _check_names(section: FleetConfig) -> None:
    for fleet in section.fleets:
        require_finite("fleet.start", *fleet.start_in_world)
    names = {"fleets": [fleet.name for fleet in section.fleets], "fleet.members": section.agent_ids}
    for key, listed in names.items():
        for name, count in Counter(listed).most_common(1):
            if count > 1:
                raise InputError(f"{key}: {quoted(name)} is listed twice", "fleet.members")


class Fleet(Subsystem):
    name = "fleet"
    params = FLEET_GROUPS
    section_type = FleetConfig

    def join(self, scene: SceneContext, section: FleetConfig | None) -> FleetParticipant | None:
        return section and FleetParticipant(scene, section)

    def file_keys(self) -> type[BaseModel]:
        return FleetKeys

    def read(self, file: Any, reader: ScenarioReader, base: FleetConfig | None) -> Any:
        if file.fleet is None and file.fleets is None and file.jobs is None:
            return base
        return read_fleets(file, reader, base or FleetConfig())

    def adjust_editor_schema(self, top_level: Json, definitions: Json) -> None:
        bare_step = {"type": "string", "pattern": in_any_case(("clamp", "release"))}
        steps = {"type": ["array", "null"], "items": {"anyOf": [ref("StepSection"), bare_step]}}
        definitions["FleetSection"]["properties"] |= {"mission": steps, "params": ref("fleet")}
        definitions["NamedFleet"]["properties"] |= {"mission": steps}
        definitions["StepSection"]["minProperties"] = 1
        step_keys = definitions["StepSection"]["properties"]
        step_keys["goto"] = {"anyOf": [ref("GotoSection"), {"type": ["string", "number"]}]}

    def settings_of(self, section: FleetConfig) -> Settings:
        return section.params

    def place_in_file(self, key: str) -> tuple[str, ...]:
        return "fleet", "params", key

    def with_settings(self, section: FleetConfig, settings: Settings) -> FleetConfig:
        return section._replace(params=settings)

    def resolve(self, config: SceneConfig, section: FleetConfig) -> SceneConfig:
        """Each member spawns in its place in the formation, and by default has a scanner."""
        _check_names(section)
        places = {
            name: fleet.start_in_world.compose(own)
            for fleet in section.fleets
            for name, own in fleet.members
        }
        scanner = {key: text for key, text in SCANNER.items() if key not in config.vehicle_params}
        agents = []
        for agent in config.agents:
            if place := places.pop(agent.agent_id, None):
                spawn = {
                    "spawn.position": f"{place.x_m},{place.y_m}",
                    "spawn.yaw_deg": str(yaw_to_wire(place.yaw_rad)),
                }
                agent = agent._replace(
                    track_params={**spawn, **agent.track_params},
                    vehicle_params={**scanner, **agent.vehicle_params},
                )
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
