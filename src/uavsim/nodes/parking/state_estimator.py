"""The node `state_estimator`: one estimator for each member of the scene's fleets."""

import contextlib
import functools
import time
from pathlib import Path
from typing import Any

from rclpy.node import Node
from uavsim_msgs import msg

from uavsim.control.fleet.mission import FleetConfig
from uavsim.control.messages import DetourReading, MemberSensors, MemberState
from uavsim.errors import InputError
from uavsim.estimation.params import EstimationParams
from uavsim.estimation.replay import LoggedCycle
from uavsim.files.object_state import Json
from uavsim.nodes.answering import offer
from uavsim.nodes.convert import from_message, to_message
from uavsim.nodes.diagnostics import OK, WARN, Diagnosis, diagnose
from uavsim.nodes.names import DETOUR_TOPIC
from uavsim.nodes.parking.fleet_scene import FleetScene
from uavsim.nodes.parking.member_topics import ESTIMATE, SENSORS, MemberTopics
from uavsim.nodes.parking.scanners import RealScanner, Scanner, SimulatedScanner
from uavsim.nodes.responder_state import offer_state
from uavsim.nodes.shell import parameter, running_node, spin_until_signal, state_dir
from uavsim.parking.estimators import FleetEstimators
from uavsim.parking.operations import reinitialise
from uavsim.recording.estimator_log import EstimatorLog
from uavsim.transport.detour import DetourClient, DetourPoller

_DETOUR_TIMEOUT_S = 0.3
_SILENCE_S = 1.0


class StateEstimatorNode:
    """After a restart it begins afresh, since an old pose would make Detour's look like a jump."""

    def __init__(self, node: Node, resources: contextlib.ExitStack) -> None:
        self._estimators = FleetEstimators(FleetConfig())
        self._last: dict[str, Any] = {}
        self._heard_s: dict[str, float] = {}
        self._node = node
        self._detours: dict[str, DetourReading] = {}
        self._detour_subscriptions: list[Any] = []
        self._poller: DetourPoller | None = None
        url = parameter(node, "detour_url", "", "On a real machine: this robot's Detour.")
        self._scanners: dict[str, Scanner] = {}
        topic = parameter(node, "scan_topic", "", "On a real machine: its scanner's LaserScan.")
        log_file = parameter(node, "log_file", "", "On a real machine: a new CSV file to log to.")
        self._log: EstimatorLog | None = None
        self._began_s, self._reinitialisations, self._settings = time.monotonic(), 0, ""
        self._topics = MemberTopics(node, SENSORS, ESTIMATE, self._on_sensors)
        self._scene = FleetScene(
            node, [EstimationParams], self._topics, self._on_episode, state_dir(node)
        )
        if bool(url) != self._scene.is_standalone or bool(url) != bool(self._scene.agent_id):
            raise InputError("a real robot needs both `agent` and `detour_url`")
        if (topic or log_file) and not url:
            raise InputError("`scan_topic` and `log_file` are for a real robot")
        if not url:
            offer_state(node, "state_estimator", self._responder_of)
        self._scene.start()
        owner = self._scene.names[self._scene.agent_id] if url else "fleet"
        offer(node, reinitialise, self._reinitialise, name=f"{owner}/reinitialise")
        diagnose(node, self._diagnosis)
        if topic:
            self._scanners[self._scene.agent_id] = RealScanner(node, topic, self._scene.profile)
        if log_file:
            self._settings = EstimationParams.parse(self._estimators.config.params).as_words()
            self._log = resources.enter_context(EstimatorLog(Path(log_file).expanduser()))
        if url:
            self._poller = resources.enter_context(
                DetourPoller(DetourClient(url, _DETOUR_TIMEOUT_S))
            )

    def _responder_of(self, episode: int) -> "StateEstimatorNode | None":
        return self if episode == self._scene.episode else None

    def save(self) -> Json:
        return self._estimators.save()

    def load(self, saved: Json) -> None:
        self._estimators.load(saved)
        self._scene.note_loaded(self._estimators.config.params)

    def _on_episode(self, fleet: FleetConfig | None) -> None:
        self._estimators = FleetEstimators(fleet or FleetConfig())
        self._last, self._detours, self._heard_s = {}, {}, {}
        for subscription in self._detour_subscriptions:
            self._node.destroy_subscription(subscription)
        simulated = self._scene.free_running and not self._scene.is_standalone
        self._detour_subscriptions = [
            self._node.create_subscription(
                msg.DetourReading,
                f"{name}/{DETOUR_TOPIC}",
                functools.partial(self._on_detour, agent_id),
                1,
            )
            for agent_id, name in self._scene.names.items()
            if simulated
        ]
        for scanner in self._scanners.values():
            scanner.close()
        self._scanners = {
            agent_id: SimulatedScanner(self._node, name)
            for agent_id, name in self._scene.names.items()
            if simulated
        }

    def _on_detour(self, agent_id: str, message: Any) -> None:
        self._detours[agent_id] = from_message(message, DetourReading)

    def _on_sensors(self, agent_id: str, message: Any) -> None:
        # A driver repeats nothing, and counts from 1 again if it is restarted.
        last = None if self._scene.free_running else self._last.get(agent_id)
        if message.episode != self._scene.episode or (last and message.tick < last.tick):
            return
        if not (last and message.tick == last.tick):
            sensors = from_message(message.sensors, MemberSensors)
            if self._scene.free_running:
                sensors = sensors._replace(
                    detour=self._poller.latest() if self._poller else self._detours.get(agent_id)
                )
            if scanner := self._scanners.get(agent_id):
                sensors = scanner.added_to(sensors)
            estimator, self._heard_s[agent_id] = self._estimators[agent_id], time.monotonic()
            if not self._scene.is_standalone:
                estimator.forgive_outage(sensors, silence_is_outage=self._scene.free_running)
            state = estimator.update(sensors)
            self._note(agent_id, sensors, state)
            member = to_message(state, msg.MemberState)
            self._last[agent_id] = msg.MemberEstimate(
                episode=message.episode, tick=message.tick, link_up=sensors.link_up, member=member
            )
        self._topics.publish(agent_id, self._last[agent_id])

    def _note(self, agent_id: str, sensors: MemberSensors, member: MemberState) -> None:
        if self._log:
            time_s, pose = time.monotonic() - self._began_s, member.state.pose_in_world
            cycle = LoggedCycle(
                time_s, agent_id, self._settings, self._reinitialisations, sensors, pose
            )
            self._log.add(cycle, member)

    def _diagnosis(self) -> Diagnosis:
        values, problems = {}, []
        if self._log and self._log.failure:
            problems.append(f"the log has ended: {self._log.failure}")
        for name, scanner in self._scanners.items():
            if self._scene.playing and (problem := scanner.problem()):
                problems.append(f"{name}: {problem}")
        for name in self._estimators:
            is_silent = time.monotonic() - self._heard_s.get(name, 0.0) > _SILENCE_S
            if name not in self._last or (is_silent and self._scene.playing):
                values[name] = "unheard"
                problems.append(f"{name}: no sensors come")
                continue
            member = self._last[name].member
            found = member.diagnostics
            values[name] = found.status
            values[f"{name} detour_age_s"] = f"{found.data_age_s:.2f}"
            values[f"{name} wheel_scale"] = f"{found.wheel_scale:.4f}"
            values[f"{name} detour_latency_s"] = f"{found.detour_latency_s:.3f}"
            if not member.pose_valid:
                problems.append(f"{name}: {found.unavailable_reason or found.status}")
        if problems:
            return Diagnosis(WARN, "; ".join(problems), values)
        return Diagnosis(OK, "every pose is valid" if values else "the scene has no fleet", values)

    def _reinitialise(self) -> None:
        if not self._estimators:
            raise InputError("the scene has no fleet")
        self._estimators.reinitialise()
        self._reinitialisations += 1


def main() -> None:
    with running_node("state_estimator") as node, contextlib.ExitStack() as resources:
        StateEstimatorNode(node, resources)
        spin_until_signal(node)
