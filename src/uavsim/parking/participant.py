"""A parking fleet's place in the schedule, and that of its emulated chassis."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from uavsim.control.fleet.mission import ROUTED, FleetConfig
from uavsim.control.fleet.params import FleetParams
from uavsim.control.fleet.walls import walls_met
from uavsim.control.messages import CONTROL_PERIOD_S, MemberSensors, RangeScan
from uavsim.errors import InputError
from uavsim.files.object_state import load_state, save_state
from uavsim.geometry.planar import Pose2D
from uavsim.parking.cycle import FLEET, FleetInput, LocalFleet
from uavsim.parking.emulated_chassis import has_mcu, wire_chassis
from uavsim.parking.mission_keeper import MissionKeeper
from uavsim.parking.results import failures_of, metrics_of, with_missions
from uavsim.parking.score import FleetScore
from uavsim.parking.setup import fleet_setup, is_car
from uavsim.scenario.runtime.arbiter import CommandSource, Rank
from uavsim.scenario.runtime.context import SceneContext
from uavsim.scenario.runtime.controllers import ControlParticipant
from uavsim.scenario.runtime.participant import Participant, Question, Role, Task
from uavsim.scenario.runtime.schedule import Slot
from uavsim.sim.records import TICK_S
from uavsim.sim.sensors.suite import lidar_mount, scan_angles
from uavsim.sim.snapshot import Json

LONGEST_MISSION_S = 3600.0
LONGEST_JOB_S = 600.0
_PERIOD_TICKS = round(CONTROL_PERIOD_S / TICK_S)
_DELAY_TICKS = 1
_TICKS_AN_EXCHANGE = 2  # a leap would starve the drives of a driver in another process
_SOURCE = CommandSource(Rank.BUILT_IN, 0, FLEET)


class FleetParticipant(ControlParticipant):
    """Asks about the members of all fleets together, once in each control period.

    Attributes:
        local: The estimators and the coordinators, if they run in this process.
        scores: How well each fleet does. They need the plans, so they exist only beside them.
    """

    waits_for_play = False  # the coordinator decides, since it knows who asked for its mission

    def __init__(self, scene: SceneContext, config: FleetConfig) -> None:
        super().__init__(scene, FLEET)
        simulation, self.config = scene.simulation, config
        vehicles = [simulation.vehicles[index] for index in scene.own if scene.shares_one_world]
        layout = simulation.specs[scene.world_of(scene.members[0])].layout
        self.setup = fleet_setup(config, layout, vehicles)
        # Wherever it runs, a bad mission fails the reset.
        planned = LocalFleet(config, self.setup)
        self.responder = self.local = scene.transport.host(lambda: planned)
        self._planned, self._is_scored = planned.keeper, True
        self.scores = self._new_scores()
        agents = [scene.index_of[agent_id] for agent_id in config.agent_ids]
        wired = {has_mcu(simulation.agents[agent]) for agent in agents}
        if len(wired) > 1:
            raise InputError("chassis: should be the same for every member of the fleet", "chassis")
        self.has_drives = any(wired)
        # Nodes talk to emulated drives in real time, outside the schedule.
        if self.local or not self.has_drives:
            scene.schedule.add(
                Slot(_SOURCE, agent, scene.world_of(agent), _PERIOD_TICKS, _DELAY_TICKS)
                for agent in agents
            )

    @property
    def score(self) -> FleetScore | None:
        """The first fleet's."""
        return self.scores[0] if self.scores else None

    def _new_scores(self) -> list[FleetScore]:
        if not self.local:
            return []
        keeper = self.local.keeper
        pairs = zip(keeper.coordinators, keeper.own_plans, strict=True)
        scores = [FleetScore(*pair, self._cars, keeper.jobs.job_of) for pair in pairs]
        self.local.watchers[:] = [score.watch for score in scores]
        return scores

    def _poses(self, agents: Sequence[int]) -> list[Pose2D]:
        bodies = self.scene.simulation.state.bodies
        columns = (bodies[name][agents].tolist() for name in Pose2D._fields)
        return list(map(Pose2D, *columns))

    def _cars(self) -> list[Pose2D]:
        return self._poses([n for n in self.scene.own if is_car(self.scene.simulation.vehicles[n])])

    def ask(self, due: Sequence[Slot]) -> Iterable[Question]:
        scene, agents = self.scene, [slot.agent for slot in due]
        names = [scene.simulation.agents[agent].agent_id for agent in agents]
        tick = scene.simulation.tick_of(agents[0])
        sensors = {
            name: self._sensors(agent, tick) for name, agent in zip(names, agents, strict=True)
        }
        truth = dict(zip(names, self._poses(agents), strict=True))
        content = FleetInput(
            scene.episode, tick, sensors, truth, scene.arbiters.is_latched, scene.is_held
        )
        return (Question(self, due, content),)

    def _sensors(self, index: int, tick: int) -> MemberSensors:
        simulation = self.scene.simulation
        sensors, agent = simulation.member_sensors(index), simulation.agents[index]
        assert sensors is not None
        if not simulation.sensors.has("lidar", index):
            return sensors
        lidar, scan = agent.sensors.lidar, None
        if (
            age_ticks := tick - simulation.sensors.sample_tick(lidar.rate_hz, index)
        ) < _PERIOD_TICKS:
            ranges_m = simulation.sensors.scans_m(np.array([index]))[0]
            ranges_m[ranges_m >= np.float32(lidar.max_m)] = np.inf
            beams = (*scan_angles(lidar), array("f", ranges_m.tobytes()))
            scan = RangeScan(age_ticks * TICK_S, lidar_mount(agent), *beams)
        return sensors._replace(has_scanner=True, scan=scan)

    def stop(self, is_engaged: bool) -> None:
        if self._keeper and is_engaged:  # it may be cleared again before the next cycle
            self._keeper.note_stop(True, True)

    def role_of(self, agent: int) -> Role | None:
        is_member = self.scene.simulation.agents[agent].agent_id in self.config.agent_ids
        return Role("fleet", "is a member of the fleet") if is_member else None

    @property
    def _keeper(self) -> MissionKeeper | None:
        return self.local.keeper if self.local else None

    def task(self) -> Task | None:
        """A mission or a list of jobs that repeats is run once."""
        if not (keeper := self._keeper):
            return None
        fleets, jobs = with_missions(keeper), keeper.jobs.statuses
        if not (fleets or jobs):
            return None
        is_over = all(one.rounds or not one.running for one in fleets)
        is_over &= bool(keeper.jobs.rounds) or not keeper.jobs.is_busy
        done = sum(one.status.step for one in fleets) + sum(not job.is_open for job in jobs)
        count = sum(one.status.step_count for one in fleets) + len(jobs)
        return Task(is_over, done / count, max(LONGEST_MISSION_S, LONGEST_JOB_S * len(jobs)))

    def metrics(self) -> dict[str, Any]:
        metrics = metrics_of(self._keeper, self.scores) if self._keeper else {}
        metrics |= {"completed": False} if self._touched() else {}
        if self._is_scored:
            return metrics
        known = {key: metrics[key] for key in ("completed", "rounds", "mission") if key in metrics}
        return known | {"unscored": "the run began in the ROS 2 graph, which measures no errors"}

    def failures(self) -> Iterable[str]:
        yield from failures_of(self._keeper, self.scores) if self._keeper else ()
        yield from (f"{name} has touched something" for name in self._touched())
        yield from super().failures()

    def _touched(self) -> list[str]:
        """The robots and cars that have collided, where the fleets choose their own way."""
        keeper, simulation = self._keeper, self.scene.simulation
        kinds = {one.step.kind for plan in keeper.own_plans for one in plan} if keeper else set()
        if not (keeper and (keeper.jobs.has_any or kinds.intersection(ROUTED))):
            return []
        hit = (
            simulation.vehicles[n]
            for n in self.scene.own
            if simulation.state.bodies["collisions"][n]
        )
        return [
            one.agent.agent_id
            for one in hit
            if is_car(one) or one.agent.agent_id in self.config.agent_ids
        ]

    def check_plan(self) -> None:
        for fleet in self._planned.coordinators:
            for index, (east_m, north_m, _) in walls_met(fleet):
                key = f"{fleet.name}." * bool(self.config.other_fleets) + f"mission[{index}]"
                place = f"east {east_m:z.1f} m, north {north_m:z.1f} m"
                raise InputError(f"mission[{index}]: runs into a wall or a box, at {place}", key)

    def save(self) -> Json:
        scores = self.scores if self._is_scored else ()
        return {"scores": [save_state(score, allowed=[Pose2D]) for score in scores]}

    def load(self, saved: Json) -> None:
        """After its responder, whose coordinators are then new ones."""
        self.scores = self._new_scores()
        self._is_scored = bool(saved["scores"])
        for index, score in enumerate(self.scores):
            if self._is_scored:
                load_state(score, saved["scores"][index], allowed=[Pose2D])
            else:
                score.is_over = True

    def check_remote_state(self, saved: Json) -> None:
        LocalFleet(self.config, self.setup).load(saved)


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
        for name in fleet.agent_ids if fleet and FleetParams.parse(fleet.params).repeats else ():
            if chassis := self.chassis.get(self.scene.index_of[name]):
                chassis.undo_emergency_stop()

    def renumber(self, bodies: Mapping[int, int]) -> None:
        self.chassis = {bodies[old]: chassis for old, chassis in self.chassis.items()}

    def role_of(self, agent: int) -> Role | None:
        return Role("mcu", "has an emulated MCU") if agent in self.chassis else None

    def save(self) -> Json:
        raise InputError("A snapshot cannot hold the serial line of a robot with `chassis: mcu`.")
