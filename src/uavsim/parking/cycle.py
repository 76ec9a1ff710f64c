"""A fleet's control cycle: its estimators and its coordinator."""

from collections.abc import Callable
from typing import Any, NamedTuple

from uavsim.control.fleet.coordinator import Coordinator
from uavsim.control.fleet.mission import FleetConfig, FleetSetup
from uavsim.control.fleet.status import FleetStatus
from uavsim.control.messages import ChassisCommand, MemberSensors, MemberState
from uavsim.estimation.params import EstimationParams
from uavsim.geometry.planar import Pose2D
from uavsim.params import Params
from uavsim.parking.estimators import FleetEstimators
from uavsim.parking.mission_keeper import CONTROLLER_GROUPS, MissionKeeper
from uavsim.scenario.controller import ControlOutput
from uavsim.sim.records import TICK_S
from uavsim.sim.vehicles.parking_commands import to_command

FLEET = "fleet-controller"  # its name in the schedule, which no user's controller can have
FLEET_GROUPS: tuple[type[Params], ...] = (*CONTROLLER_GROUPS, EstimationParams)


def member_output(episode: int, tick: int, agent_id: str, command: ChassisCommand) -> ControlOutput:
    return ControlOutput(FLEET, episode, agent_id, tick, to_command(command))


class FleetInput(NamedTuple):
    """The question of one control period. The nodes get its flags from the latched scene."""

    episode: int
    tick: int
    sensors: dict[str, MemberSensors]  # by agent id
    true_poses: dict[str, Pose2D]  # for the score alone
    emergency_stop: bool
    automation_held: bool


class Cycle(NamedTuple):
    """One control period, with the truth beside it. Each mapping goes by agent id."""

    time_s: float
    status: FleetStatus  # of the first fleet
    true_poses: dict[str, Pose2D]
    states: dict[str, MemberState]
    commands: dict[str, ChassisCommand]
    sensors: dict[str, MemberSensors]


class LocalFleet:
    """What the nodes `state_estimator` and `fleet_controller` do between them."""

    def __init__(self, config: FleetConfig, setup: FleetSetup) -> None:
        self.estimators, self.keeper = FleetEstimators(config), MissionKeeper(config, setup)
        self.watchers: list[Callable[[Cycle], None]] = []

    @property
    def coordinator(self) -> Coordinator:
        """The first fleet's. A `load` replaces it."""
        return self.keeper.coordinator

    def answer(self, question: FleetInput) -> list[ControlOutput]:
        episode, tick, sensors, true_poses, emergency_stop, automation_held = question
        states = {name: self.estimators[name].update(read) for name, read in sensors.items()}
        linked = [name for name, read in sensors.items() if read.link_up]
        time_s = tick * TICK_S
        commands = self.keeper.update(time_s, states, linked, emergency_stop, automation_held)
        for watcher in self.watchers:
            watcher(Cycle(time_s, self.coordinator.status, true_poses, states, commands, sensors))
        return [member_output(episode, tick, name, command) for name, command in commands.items()]

    def save(self) -> dict[str, Any]:
        return {"state_estimator": self.estimators.save(), "fleet_controller": self.keeper.save()}

    def load(self, saved: dict[str, Any]) -> None:
        self.estimators.load(saved["state_estimator"])
        self.keeper.load(saved["fleet_controller"])
