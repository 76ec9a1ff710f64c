"""A parking fleet's place in the schedule, and that of its emulated chassis."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from uavsim.control.fleet.coordinator import CANCELLED, FAILED, Coordinator
from uavsim.control.fleet.mission import FleetConfig
from uavsim.control.fleet.params import FleetParams
from uavsim.control.messages import CONTROL_PERIOD_S
from uavsim.errors import InputError
from uavsim.files.object_state import load_state, save_state
from uavsim.geometry.planar import Pose2D
from uavsim.parking.cycle import FLEET, FleetInput, LocalFleet
from uavsim.parking.emulated_chassis import has_mcu, wire_chassis
from uavsim.parking.score import FleetScore
from uavsim.scenario.runtime.arbiter import CommandSource, Rank
from uavsim.scenario.runtime.context import SceneContext
from uavsim.scenario.runtime.controllers import ControlParticipant
from uavsim.scenario.runtime.participant import Participant, Question, Role, Task
from uavsim.scenario.runtime.schedule import Slot
from uavsim.sim.records import TICK_S
from uavsim.sim.snapshot import Json

LONGEST_MISSION_S = 3600.0
_DELAY_TICKS = 1
_TICKS_AN_EXCHANGE = 2  # a leap would starve the drives of a driver in another process
_SOURCE = CommandSource(Rank.BUILT_IN, 0, FLEET)


class FleetParticipant(ControlParticipant):
    """Asks about all members together, once in each control period.

    Attributes:
        local: The estimators and the coordinator, if they run in this process.
        score: How well they do. It needs their plan, so it exists only beside them.
    """

    waits_for_play = False  # the coordinator decides, since it knows who asked for its mission

    def __init__(self, scene: SceneContext, config: FleetConfig) -> None:
        super().__init__(scene, FLEET)
        planned = LocalFleet(config)  # wherever it runs, a bad mission fails the reset
        self.config = config
        self.responder = self.local = scene.transport.host(lambda: planned)
        self._is_scored = True
        self.score = self._new_score()
        slots = [self._slot(member.agent_id) for member in config.members]
        wired = {has_mcu(scene.simulation.agents[slot.agent]) for slot in slots}
        if len(wired) > 1:
            raise InputError("chassis: should be the same for every member of the fleet", "chassis")
        self.has_drives = any(wired)
        # Nodes talk to emulated drives in real time, outside the schedule.
        if self.local or not self.has_drives:
            scene.schedule.add(slots)

    def _new_score(self) -> FleetScore | None:
        if not self.local:
            return None
        score = FleetScore(self.local.coordinator)
        self.local.watchers[:] = [score.watch]
        return score

    def _slot(self, agent_id: str) -> Slot:
        scene, agent = self.scene, self.scene.index_of[agent_id]
        if scene.simulation.member_sensors(agent) is None or not scene.shares_one_world:
            problem = f"{agent_id!r} should be a parking robot in a world that the agents share"
            raise InputError(f"fleet.members: {problem}", "fleet.members")
        period_ticks = round(CONTROL_PERIOD_S / TICK_S)
        return Slot(_SOURCE, agent, scene.world_of(agent), period_ticks, _DELAY_TICKS)

    def ask(self, due: Sequence[Slot]) -> Iterable[Question]:
        content = FleetInput(self.inputs(due), self.scene.arbiters.is_latched, self.scene.is_held)
        return (Question(self, due, content),)

    def role_of(self, agent: int) -> Role | None:
        agent_id = self.scene.simulation.agents[agent].agent_id
        is_member = any(member.agent_id == agent_id for member in self.config.members)
        return Role("fleet", "is a member of the fleet") if is_member else None

    def _with_mission(self) -> Coordinator | None:
        return self.local.coordinator if self.local and self.local.coordinator.plan else None

    def task(self) -> Task | None:
        """A mission that repeats is run once."""
        if not (coordinator := self._with_mission()):
            return None
        status, is_over = coordinator.status, bool(coordinator.rounds) or not coordinator.running
        return Task(is_over, status.step / status.step_count, LONGEST_MISSION_S)

    def metrics(self) -> dict[str, Any]:
        metrics = self.score.metrics() if self.score else {}
        if self._is_scored:
            return metrics
        known = {key: metrics[key] for key in ("completed", "rounds", "mission") if key in metrics}
        return known | {"unscored": "the run began in the ROS 2 graph, which measures no errors"}

    def failures(self) -> Iterable[str]:
        if (coordinator := self._with_mission()) and coordinator.status.phase in (
            FAILED,
            CANCELLED,
        ):
            status = coordinator.status
            yield f"mission[{status.step}]: {status.reason or status.phase}"
        yield from super().failures()

    def save(self) -> Json:
        if not (self.score and self._is_scored):
            return {}
        return {"score": save_state(self.score, allowed=[Pose2D])}

    def load(self, saved: Json) -> None:
        """After its responder, whose coordinator is then a new one."""
        self.score = self._new_score()
        if self.score and "score" in saved:
            load_state(self.score, saved["score"], allowed=[Pose2D])
        elif self.score:
            self._is_scored, self.score.is_over = False, True

    def check_remote_state(self, saved: Json) -> None:
        LocalFleet(self.config).load(saved)


class ChassisParticipant(Participant):
    """The emulated MCUs of a scene. They run inside the physics, so they have no slots."""

    real_time_reason = "a serial line runs in real time"

    def __init__(self, scene: SceneContext, agents: Sequence[int]) -> None:
        super().__init__(scene, "emulated-chassis")
        self.chassis = wire_chassis(scene.simulation, agents, scene.transport)
        if not any(chassis.host for chassis in self.chassis.values()):
            self.most_ticks_at_once = _TICKS_AN_EXCHANGE

    def stop(self, is_engaged: bool) -> None:
        for chassis in self.chassis.values():
            chassis.latch(is_engaged)

    def resume(self) -> None:
        fleet = self.scene.config.sections.get("fleet")
        for member in fleet.members if fleet and FleetParams.parse(fleet.params).repeats else ():
            if chassis := self.chassis.get(self.scene.index_of[member.agent_id]):
                chassis.undo_emergency_stop()

    def renumber(self, bodies: Mapping[int, int]) -> None:
        self.chassis = {bodies[old]: chassis for old, chassis in self.chassis.items()}

    def role_of(self, agent: int) -> Role | None:
        return Role("mcu", "has an emulated MCU") if agent in self.chassis else None

    def save(self) -> Json:
        raise InputError("A snapshot cannot hold the serial line of a robot with `chassis: mcu`.")
