"""A fleet's control cycle: its estimators and its coordinator."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from uavsim.control.fleet.coordinator import Coordinator, FleetStatus
from uavsim.control.fleet.mission import FleetConfig
from uavsim.control.fleet.params import FleetParams
from uavsim.control.fleet.planning import Planner
from uavsim.control.messages import ChassisCommand, MemberSensors, MemberState
from uavsim.control.params import ControlParams
from uavsim.errors import InputError
from uavsim.estimation.params import EstimationParams
from uavsim.geometry.number_checks import require_finite
from uavsim.geometry.planar import Pose2D
from uavsim.params import Params, did_you_mean
from uavsim.parking.estimators import FleetEstimators
from uavsim.parking.mission_keeper import MissionKeeper
from uavsim.scenario.controller import ControlInput, ControlOutput
from uavsim.sim.records import TICK_S
from uavsim.sim.vehicles.parking_commands import to_command

FLEET = "fleet-controller"  # its name in the schedule, which no user's controller can have
FLEET_GROUPS: tuple[type[Params], ...] = (FleetParams, ControlParams, EstimationParams)
FLEET_KEYS = frozenset().union(*(group.known_keys() for group in FLEET_GROUPS))


def check_fleet(fleet: FleetConfig) -> None:
    """All but its mission, which a `Coordinator` refuses as it plans it."""
    for key in fleet.params.keys() - FLEET_KEYS:
        hint = did_you_mean(key, FLEET_KEYS)
        raise InputError(f"{key}: a fleet has no such parameter.{hint}", key)
    EstimationParams.parse(fleet.params)
    Planner(fleet)
    require_finite("fleet.start", *fleet.start_in_world)


def member_output(episode: int, tick: int, agent_id: str, command: ChassisCommand) -> ControlOutput:
    return ControlOutput(FLEET, episode, agent_id, tick, to_command(command))


class FleetInput(NamedTuple):
    """The question of one control period. The nodes get its flags from the latched scene."""

    members: Sequence[ControlInput]
    emergency_stop: bool
    automation_held: bool


class Cycle(NamedTuple):
    """One control period, with the truth beside it. Each mapping goes by agent id."""

    time_s: float
    status: FleetStatus
    true_poses: dict[str, Pose2D]
    states: dict[str, MemberState]
    commands: dict[str, ChassisCommand]
    sensors: dict[str, MemberSensors]


class LocalFleet:
    """What the nodes `state_estimator` and `fleet_controller` do between them."""

    def __init__(self, config: FleetConfig) -> None:
        self.estimators, self._keeper = FleetEstimators(config), MissionKeeper(config)
        self.watchers: list[Callable[[Cycle], None]] = []

    @property
    def coordinator(self) -> Coordinator:
        """A `load` replaces it."""
        return self._keeper.coordinator

    def answer(self, question: FleetInput) -> list[ControlOutput]:
        questions, emergency_stop, automation_held = question
        episode, tick = questions[0].episode, questions[0].state.tick
        states, linked, true_poses, read = {}, [], {}, {}
        for inputs in questions:
            name, sensors, pose = inputs.agent_id, inputs.percepts.member, inputs.state.pose
            assert sensors is not None
            read[name] = sensors
            states[name] = self.estimators[name].update(sensors)
            true_poses[name] = Pose2D(pose.x_m, pose.y_m, pose.yaw_rad)
            if sensors.link_up:
                linked.append(name)
        time_s = tick * TICK_S
        commands = self._keeper.update(time_s, states, linked, emergency_stop, automation_held)
        for watcher in self.watchers:
            watcher(Cycle(time_s, self.coordinator.status, true_poses, states, commands, read))
        return [member_output(episode, tick, name, command) for name, command in commands.items()]

    def save(self) -> dict[str, Any]:
        return {"state_estimator": self.estimators.save(), "fleet_controller": self._keeper.save()}

    def load(self, saved: dict[str, Any]) -> None:
        self.estimators.load(saved["state_estimator"])
        self._keeper.load(saved["fleet_controller"])
