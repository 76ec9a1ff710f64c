"""The subsystem of ONNX policies. It has no section: its settings are vehicle parameters."""

from uavsim.autopilot.params import AutopilotParams
from uavsim.autopilot.participant import AUTOPILOT, AutopilotParticipant, check_autopilots
from uavsim.errors import InputError
from uavsim.scenario.runtime.context import SceneContext
from uavsim.scenario.runtime.subsystem import Subsystem
from uavsim.sim.setup.blueprint import Blueprint


class Autopilot(Subsystem):
    name = AUTOPILOT
    vehicle_params = (AutopilotParams,)

    def check(self, blueprint: Blueprint) -> None:
        check_autopilots(blueprint.agents)

    def join(self, scene: SceneContext, section: None) -> AutopilotParticipant:
        """Every scene has it, since a person may start a policy at any time."""
        if any(controller.name == AUTOPILOT for controller in scene.config.controllers):
            problem = "this name is the built-in one's; set controller.profile to it instead"
            raise InputError(f"Controller {AUTOPILOT!r}: {problem}.", f"controllers.{AUTOPILOT}")
        return AutopilotParticipant(scene)
