"""The node `fleet_controller`: the coordinator of the scene's fleet."""

import contextlib
import time
from typing import Any

from rclpy.node import Node
from uavsim_msgs import msg

from uavsim.control.fleet.coordinator import Coordinator
from uavsim.control.fleet.mission import FleetConfig
from uavsim.control.fleet.params import FleetParams
from uavsim.control.fleet.picture import FleetPicture, fleet_picture
from uavsim.control.fleet.status import FAILED, FleetStatus
from uavsim.control.messages import CONTROL_PERIOD_S, MemberState
from uavsim.control.params import ControlParams
from uavsim.errors import InputError
from uavsim.files.checkpoint import Checkpoint, SavedState
from uavsim.files.object_state import Json
from uavsim.nodes.answering import offer
from uavsim.nodes.convert import from_message, to_message
from uavsim.nodes.diagnostics import ERROR, OK, WARN, Diagnosis, diagnose
from uavsim.nodes.parking.fleet_scene import FleetScene
from uavsim.nodes.parking.markers import FleetMarkers
from uavsim.nodes.parking.member_topics import COMMAND, ESTIMATE, MemberTopics
from uavsim.nodes.parking.mission_actions import MissionActions
from uavsim.nodes.responder_state import offer_state
from uavsim.nodes.shell import LATCHED, STEADY_CLOCK, running_node, spin_until_signal, state_dir
from uavsim.parking.mission_keeper import MissionKeeper, Version1Mission
from uavsim.parking.operations import cancel_mission, look_at_fleet
from uavsim.sim.records import TICK_S

_SILENCE_S = 1.0
_REWIND_TICKS = 100  # a driver counts by /clock, which a user can set back


class FleetControllerNode:
    """A cycle runs when every member has spoken for a tick, or when one speaks for a later one.

    Real robots share no tick, so for them it runs on the steady clock.
    """

    def __init__(self, node: Node) -> None:
        self._log = node.get_logger()
        self._keeper: MissionKeeper | None = None
        self._folder = folder = state_dir(node)
        self._checkpoint = Checkpoint(folder, "fleet_controller-state", SavedState)
        self._earlier = self._checkpoint.read()
        self._version_1 = Checkpoint(folder, "mission", Version1Mission).read()
        self._kept: object = None  # the milestone of the last checkpoint
        self._cycled_s = time.monotonic()
        self._tick = -1
        self._heard: dict[str, Any] = {}
        self._answers: dict[str, Any] = {}
        self._told: tuple[str, int] | None = None
        self._status = node.create_publisher(msg.FleetStatus, "fleet/status", LATCHED)
        self.actions = MissionActions(node, self._save_checkpoint)
        self._topics = MemberTopics(node, ESTIMATE, COMMAND, self._on_estimate)
        self._scene = FleetScene(
            node,
            [FleetParams, ControlParams],
            self._topics,
            self._on_episode,
            folder,
            self._on_status,
        )
        offer(node, cancel_mission, self._cancel)
        offer(node, look_at_fleet, self._look)
        FleetMarkers(node, self._look)
        self._timer = node.create_timer(CONTROL_PERIOD_S, self._on_timer, clock=STEADY_CLOCK)
        self._timer.cancel()
        if not self._scene.is_standalone:
            offer_state(node, "fleet_controller", self._responder_of)
        self._scene.start()
        diagnose(node, self._diagnosis)

    @property
    def _coordinator(self) -> Coordinator | None:
        return self._keeper.coordinator if self._keeper else None

    def _on_episode(self, fleet: FleetConfig | None) -> None:
        self._tick, self._heard, self._answers, self._told = -1, {}, {}, None
        self._keeper, status = self._new_keeper(fleet) if fleet else None, FleetStatus()
        if self._keeper and not self._scene.is_standalone and self._rejoin(self._keeper):
            status = self._keeper.coordinator.status
        (self._timer.reset if self._scene.is_standalone else self._timer.cancel)()
        self._follow(status)

    def _new_keeper(self, fleet: FleetConfig) -> MissionKeeper:
        try:
            return MissionKeeper(fleet)
        except InputError as error:
            self._log.error(f"with this node's parameters the mission is refused: {error}")
            return MissionKeeper(fleet, with_mission=False)

    def _rejoin(self, keeper: MissionKeeper) -> bool:
        """Go on from the checkpoint of an earlier process, if that is of this episode."""
        if self._earlier and self._earlier.episode == self._scene.episode:
            keeper.rejoin(self._earlier.state)
        elif self._version_1 and self._version_1.episode == self._scene.episode:
            keeper.rejoin_version_1(self._version_1)
        else:
            return False
        return True

    def _follow(self, status: FleetStatus) -> None:
        self._kept = None
        self.actions.follow(self._coordinator)
        self._status.publish(to_message(status, msg.FleetStatus))

    def _responder_of(self, episode: int) -> "FleetControllerNode | None":
        return self if self._keeper and episode == self._scene.episode else None

    def save(self) -> Json:
        assert self._keeper
        return self._keeper.save()

    def load(self, saved: Json) -> None:
        """A mission that a goal began goes on without that goal, and `fleet/cancel` ends it."""
        assert self._keeper
        self._keeper.load(saved)
        self._scene.note_loaded(self._keeper.config.params)
        self._follow(self._keeper.coordinator.status)
        self._on_status()
        self._save_checkpoint()

    def _on_status(self) -> None:
        if self._coordinator:
            self._coordinator.note_stop(self._scene.emergency_stop, self._scene.automation_held)

    def _save_checkpoint(self) -> None:
        if not (self._folder and (keeper := self._keeper)):
            return
        if (milestone := (keeper.is_unchecked, keeper.coordinator.milestone)) != self._kept:
            self._kept = milestone
            self._checkpoint.write(SavedState(self._scene.episode, keeper.checkpoint()))

    def _on_timer(self) -> None:
        if self._coordinator:
            self._tick += 1
            self._cycle(self._coordinator)

    def _on_estimate(self, agent_id: str, message: Any) -> None:
        if self._scene.is_standalone:
            if message.episode == self._scene.episode:
                self._heard[agent_id] = message
            return
        if not self._coordinator or message.episode != self._scene.episode:
            return
        if self._scene.free_running and message.tick < self._tick - _REWIND_TICKS:
            self._tick, self._heard = -1, {}
        if message.tick < self._tick:
            return
        if message.tick > self._tick:
            if self._heard:
                self._cycle(self._coordinator)
            self._tick, self._answers = message.tick, {}
        if self._answers:
            self._topics.publish(agent_id, self._answers[agent_id])
            return
        self._heard[agent_id] = message
        if len(self._heard) == len(self._coordinator.planner.layout.members):
            self._cycle(self._coordinator)

    def _cycle(self, coordinator: Coordinator) -> None:
        assert self._keeper
        states = {name: from_message(one.member, MemberState) for name, one in self._heard.items()}
        linked = [name for name, one in self._heard.items() if one.link_up]
        self._heard = {}
        self._cycled_s, scene = time.monotonic(), self._scene
        commands = self._keeper.update(
            self._cycled_s if scene.is_standalone else self._tick * TICK_S,
            states,
            linked,
            emergency_stop=scene.emergency_stop,
            automation_held=scene.automation_held,
            silence_is_outage=scene.free_running,
        )
        self._save_checkpoint()
        for name, command in commands.items():
            packed = to_message(command, msg.ChassisCommand)
            self._answers[name] = msg.MemberCommand(
                episode=self._scene.episode, tick=self._tick, command=packed
            )
            self._topics.publish(name, self._answers[name])
        status = coordinator.status
        self._status.publish(to_message(status, msg.FleetStatus))
        if (
            not coordinator.running
            and coordinator.plan
            and self._told != (status.phase, id(coordinator.plan))
        ):
            self._told = (status.phase, id(coordinator.plan))
            if status.phase == FAILED:
                self._log.error(f"mission failed: {status.reason}")
            else:
                self._log.info(f"mission {status.phase}")

    def _diagnosis(self) -> Diagnosis:
        if not (coordinator := self._coordinator):
            return Diagnosis(OK, "the scene has no fleet")
        status = coordinator.status
        values = {
            "members": len(self._scene.names),
            "step": status.step,
            "steps": status.step_count,
            "rounds": coordinator.rounds,
            "formation_error_m": f"{status.formation_error_m:.4f}",
            "lateral_error_m": f"{status.tracking.lateral_error_m:.4f}",
        }
        message = f"{status.phase}: {status.reason}" if status.reason else status.phase
        if status.phase == FAILED:
            return Diagnosis(ERROR, message, values)
        if self._scene.playing and time.monotonic() - self._cycled_s > _SILENCE_S:
            return Diagnosis(WARN, "no estimates come", values)
        return Diagnosis(OK if status.state_valid else WARN, message, values)

    def _look(self) -> FleetPicture:
        if not (keeper := self._keeper):
            return FleetPicture()
        scene, has_mission = self._scene, bool(keeper.config.mission)
        return fleet_picture(keeper.coordinator, scene.episode, has_mission, scene.free_running)

    def _cancel(self) -> None:
        """Also for the scenario's own mission, which has no goal to cancel."""
        if not (self._coordinator and self._coordinator.running):
            raise InputError("no mission is running")
        self._coordinator.cancel()
        self._save_checkpoint()


def main() -> None:
    with (
        running_node("fleet_controller") as node,
        contextlib.closing(FleetControllerNode(node).actions),
    ):
        spin_until_signal(node)
