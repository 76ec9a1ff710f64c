"""A scene's fleet: where its members start, and its estimators and coordinator in one process."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from uavsim.control.fleet.coordinator import Coordinator, FleetStatus
from uavsim.control.fleet.mission import FleetConfig
from uavsim.control.fleet.params import FleetParams
from uavsim.control.fleet.planning import Planner
from uavsim.control.messages import ChassisCommand, MemberState
from uavsim.control.params import ControlParams
from uavsim.errors import InputError, quoted
from uavsim.estimation.estimator import StateEstimator
from uavsim.estimation.params import EstimationParams
from uavsim.geometry.guards import require_finite
from uavsim.geometry.planar import Pose2D
from uavsim.geometry.wire import yaw_to_wire
from uavsim.params import Params, did_you_mean
from uavsim.scenario.controller import ControlInput, ControlOutput
from uavsim.sim.config import SceneConfig, Settings
from uavsim.sim.records import TICK_S
from uavsim.sim.vehicles.parking_commands import to_command

FLEET = "fleet-controller"  # its name in the schedule, which no user's controller can have
FLEET_DELAY_TICKS = 1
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


def settle_fleet(config: SceneConfig, overrides: Settings) -> SceneConfig:
    """`config` with the overrides in its fleet's settings, and each member in its place."""
    if (fleet := config.fleet) is None:
        return config
    fleet = fleet._replace(
        params={**fleet.params, **{k: v for k, v in overrides.items() if k in FLEET_KEYS}}
    )
    check_fleet(fleet)
    places = {name: fleet.start_in_world.compose(own) for name, own in fleet.members}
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
        raise InputError(
            f"fleet.members: no agent is named {quoted(next(iter(places)))}", "fleet.members"
        )
    return config._replace(fleet=fleet, agents=tuple(agents))


def member_output(episode: int, tick: int, agent_id: str, command: ChassisCommand) -> ControlOutput:
    return ControlOutput(FLEET, episode, agent_id, tick, to_command(command))


class Cycle(NamedTuple):
    """One control period, with the truth beside it. Each mapping goes by agent id."""

    time_s: float
    status: FleetStatus
    true_poses: dict[str, Pose2D]
    states: dict[str, MemberState]
    commands: dict[str, ChassisCommand]


class LocalFleet:
    """What the nodes `state_estimator` and `fleet_controller` do between them."""

    def __init__(self, config: FleetConfig) -> None:
        params = EstimationParams.parse(config.params)
        self.coordinator = Coordinator(config)
        self.watchers: list[Callable[[Cycle], None]] = []
        self.estimators = {member.agent_id: StateEstimator(params) for member in config.members}

    def answer(
        self, questions: Sequence[ControlInput], emergency_stop: bool, automation_held: bool
    ) -> list[ControlOutput]:
        episode, tick = questions[0].episode, questions[0].state.tick
        states, heard, true_poses = {}, {}, {}
        for inputs in questions:
            name, sensors, pose = inputs.agent_id, inputs.percepts.member, inputs.state.pose
            assert sensors is not None
            states[name] = self.estimators[name].update(sensors)
            true_poses[name] = Pose2D(pose.x_m, pose.y_m, pose.yaw_rad)
            if sensors.link_up:
                heard[name] = states[name]
        commands = self.coordinator.update(tick * TICK_S, heard, emergency_stop, automation_held)
        for watcher in self.watchers:
            watcher(Cycle(tick * TICK_S, self.coordinator.status, true_poses, states, commands))
        return [member_output(episode, tick, name, command) for name, command in commands.items()]
