"""The node `fleet_controller`: the coordinators of the scene's fleets, and their queue of jobs."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

from rclpy.node import Node
from uavsim_msgs import msg

from uavsim.control.fleet.mission import FleetConfig, Job
from uavsim.control.fleet.picture import FleetPicture
from uavsim.control.fleet.status import FleetStatus
from uavsim.control.messages import CONTROL_PERIOD_S
from uavsim.control.planning.garage import Bay
from uavsim.errors import InputError
from uavsim.files.checkpoint import Checkpoint, SavedState
from uavsim.files.object_state import Json
from uavsim.nodes.answering import offer
from uavsim.nodes.convert import to_message
from uavsim.nodes.diagnostics import ERROR, OK, Diagnosis, diagnose
from uavsim.nodes.parking.estimates import Estimates
from uavsim.nodes.parking.fleet_scene import FleetScene
from uavsim.nodes.parking.machine import prepare_routes
from uavsim.nodes.parking.markers import FleetMarkers
from uavsim.nodes.parking.member_topics import COMMAND, ESTIMATE, MemberTopics
from uavsim.nodes.parking.mission_actions import MissionActions
from uavsim.nodes.parking.progress import EndLog, StatusTopics, diagnosis
from uavsim.nodes.responder_state import offer_state
from uavsim.nodes.shell import STEADY_CLOCK, running_node, spin_until_signal, state_dir
from uavsim.parking import operations
from uavsim.parking.jobs import JobStatus
from uavsim.parking.mission_keeper import CONTROLLER_GROUPS, MissionKeeper, Version1Mission
from uavsim.parking.pictures import GaragePicture, garage_picture
from uavsim.sim.records import TICK_S

_NO_FLEET = "the scene has no fleet"
_SILENCE_S = 1.0
_REWIND_TICKS = 100  # a driver counts by /clock, which a user can set back


class FleetControllerNode:
    """A cycle runs when every member has spoken for a tick, or when one speaks for a later one.

    Real robots share no tick, so for them it runs on the steady clock.
    """

    def __init__(self, node: Node) -> None:
        self._node, self._log = node, node.get_logger()
        self._keeper: MissionKeeper | None = None
        self._refusal = ""  # why it has none, although the scene has a fleet
        self._ends: EndLog | None = None
        self._folder = folder = state_dir(node)
        self._checkpoint = Checkpoint(folder, "fleet_controller-state", SavedState)
        self._earlier = self._checkpoint.read()
        self._version_1 = Checkpoint(folder, "mission", Version1Mission).read()
        self._milestone: object = None
        self._cycled_s = time.monotonic()
        self._estimates = Estimates(())
        self._answers: dict[str, Any] = {}  # for the estimates' tick, once its cycle has run
        self._statuses = StatusTopics(node)
        self.actions = MissionActions(node, self._on_change)
        self._topics = MemberTopics(node, ESTIMATE, COMMAND, self._on_estimate)
        self._scene = FleetScene(
            node, CONTROLLER_GROUPS, self._topics, self._on_episode, folder, self._on_status
        )
        offer(node, operations.look_at_garage, self._look)
        offer(node, operations.look_at_fleet, self._look_at_first)
        offer(node, operations.cancel_mission, self._cancel)
        offer(node, operations.submit_job, self._submit_job)
        offer(node, operations.cancel_job, self._cancel_job)
        offer(node, operations.book_bay, self._book_bay)
        offer(node, operations.resume_jobs, self._resume_jobs)
        FleetMarkers(node, self._look)
        if self._scene.is_standalone:
            node.create_timer(CONTROL_PERIOD_S, self._on_timer, clock=STEADY_CLOCK)
        else:
            offer_state(node, "fleet_controller", self._responder_of)
        self._scene.start()
        diagnose(node, self._diagnosis)

    def _on_episode(self, config: FleetConfig | None) -> None:
        self._estimates, self._answers, self._refusal = Estimates(self._scene.names), {}, ""
        self._keeper = keeper = self._new_keeper(config) if config else None
        self._follow(is_resumed=bool(keeper and self._rejoin(keeper)))

    def _new_keeper(self, config: FleetConfig) -> MissionKeeper | None:
        if self._scene.is_standalone:
            prepare_routes(keeper := MissionKeeper(config, self._scene.setup))
            return keeper
        for with_mission, what in ((True, "the mission"), (False, "the fleet")):
            try:
                return MissionKeeper(config, self._scene.setup, with_mission=with_mission)
            except InputError as error:
                refusal = f"with this node's parameters {what} is refused: {error}"
                self._log.error(refusal)
        self._refusal = refusal
        return None

    def _rejoin(self, keeper: MissionKeeper) -> bool:
        """Go on from the checkpoint of an earlier process, if that is of this episode."""
        if self._scene.is_standalone:
            return False
        if self._earlier and self._earlier.episode == self._scene.episode:
            keeper.rejoin(self._earlier.state)
        elif self._version_1 and self._version_1.episode == self._scene.episode:
            keeper.rejoin_version_1(self._version_1)
        else:
            return False
        return True

    def _follow(self, is_resumed: bool) -> None:
        keeper, self._milestone = self._keeper, None
        fleets = keeper.coordinators if keeper else []
        self._ends = EndLog(self._node, keeper) if keeper else None
        self.actions.follow(keeper)
        self._statuses.follow([one.name for one in fleets])
        self._statuses.publish([one.status if is_resumed else FleetStatus() for one in fleets])

    def _responder_of(self, episode: int) -> "FleetControllerNode | None":
        return self if self._keeper and episode == self._scene.episode else None

    def save(self) -> Json:
        assert self._keeper
        return self._keeper.save()

    def load(self, saved: Json) -> None:
        """A mission or a job that a goal began goes on without that goal."""
        assert self._keeper
        self._keeper.load(saved)
        self._scene.note_loaded(self._keeper.config.params)
        self._follow(is_resumed=True)
        self._on_status()

    def _on_status(self) -> None:
        if self._keeper:
            self._keeper.note_stop(self._scene.emergency_stop, self._scene.automation_held)
            self._on_change()

    def _on_change(self) -> None:
        """After anything that may have begun, advanced or ended a mission or a job."""
        if not (self._keeper and self._ends):
            return
        if (milestone := self._keeper.milestone) != self._milestone:
            self._milestone = milestone
            if self._folder:
                self._checkpoint.write(SavedState(self._scene.episode, self._saved(self._keeper)))
            self._ends.update()
            self.actions.settle()

    def _saved(self, keeper: MissionKeeper) -> Json:
        try:
            return keeper.checkpoint()
        except InputError as error:
            # An older checkpoint would send the fleet back along its way.
            problem = f"if this node is restarted, the mission in hand will fail. {error}"
            self._log.warning(problem, throttle_duration_sec=60.0)
            return keeper.checkpoint(resumes=False)

    def _on_timer(self) -> None:
        if self._keeper:
            self._estimates.tick += 1
            self._cycle(self._keeper)

    def _on_estimate(self, agent_id: str, message: Any) -> None:
        if not (keeper := self._keeper) or message.episode != self._scene.episode:
            return
        if self._scene.is_standalone:
            self._estimates.add(agent_id, message)
            return
        if self._scene.free_running and message.tick < self._estimates.tick - _REWIND_TICKS:
            self._estimates = Estimates(self._scene.names)
        if message.tick > self._estimates.tick:
            if self._estimates.tick >= 0 and not self._answers:
                self._cycle(keeper)
            self._answers = {}
        self._estimates.add_once(agent_id, message)
        if message.tick < self._estimates.tick:
            return
        if self._answers:
            self._topics.publish(agent_id, self._answers[agent_id])
        elif self._estimates.is_complete:
            self._cycle(keeper)

    def _cycle(self, keeper: MissionKeeper) -> None:
        self._cycled_s, scene, tick = time.monotonic(), self._scene, self._estimates.tick
        commands = keeper.update(
            self._cycled_s if scene.is_standalone else tick * TICK_S,
            *self._estimates.take(),
            emergency_stop=scene.emergency_stop,
            automation_held=scene.automation_held,
            silence_is_outage=scene.free_running,
        )
        self._on_change()
        for name, command in commands.items():
            packed = to_message(command, msg.ChassisCommand)
            self._answers[name] = msg.MemberCommand(
                episode=scene.episode, tick=tick, command=packed
            )
            self._topics.publish(name, self._answers[name])
        self._statuses.publish([one.status for one in keeper.coordinators])

    def _diagnosis(self) -> Diagnosis:
        if not self._keeper:
            return Diagnosis(ERROR if self._refusal else OK, self._refusal or _NO_FLEET)
        is_unheard = self._scene.playing and time.monotonic() - self._cycled_s > _SILENCE_S
        return diagnosis(self._keeper, is_unheard)

    def _look(self) -> GaragePicture:
        if not self._keeper:
            return GaragePicture(self._scene.episode)
        return garage_picture(self._keeper, self._scene.episode, self._scene.free_running)

    def _look_at_first(self) -> FleetPicture:
        return next(iter(self._look().fleets), FleetPicture())

    @contextlib.contextmanager
    def _changing(self, without_fleet: str = _NO_FLEET) -> Iterator[MissionKeeper]:
        if not self._keeper:
            raise InputError(without_fleet)
        yield self._keeper
        self._on_change()

    def _cancel(self) -> None:
        with self._changing("no mission is running") as keeper:
            keeper.cancel()

    def _submit_job(self, from_bay: str, to_bay: str) -> JobStatus:
        with self._changing() as keeper:
            return keeper.jobs.submit(Job(from_bay, to_bay))

    def _cancel_job(self, id: int) -> JobStatus:
        with self._changing() as keeper:
            return keeper.jobs.cancel(id)

    def _book_bay(self, bay: str, occupied: bool) -> Bay:
        with self._changing() as keeper:
            return keeper.site.bays.correct(bay, occupied)

    def _resume_jobs(self) -> None:
        with self._changing() as keeper:
            keeper.jobs.resume()


def main() -> None:
    with (
        running_node("fleet_controller") as node,
        contextlib.closing(FleetControllerNode(node).actions),
    ):
        spin_until_signal(node)
