"""The node `state_estimator`: one estimator for each member of the scene's fleet."""

from typing import Any

from rclpy.node import Node
from std_srvs.srv import Trigger
from uavsim_msgs import msg

from uavsim.control.messages import MemberSensors
from uavsim.control.mission import FleetConfig
from uavsim.estimation.estimator import StateEstimator
from uavsim.estimation.params import EstimationParams
from uavsim.nodes.convert import from_message, to_message
from uavsim.nodes.fleet_scene import FleetScene
from uavsim.nodes.member_topics import ESTIMATE, SENSORS, MemberTopics
from uavsim.nodes.shell import running_node, spin_until_signal


class StateEstimatorNode:
    def __init__(self, node: Node) -> None:
        self._estimators: dict[str, StateEstimator] = {}
        self._last: dict[str, Any] = {}
        self._topics = MemberTopics(node, SENSORS, ESTIMATE, self._on_sensors)
        self._scene = FleetScene(node, [EstimationParams], self._topics, self._on_episode)
        node.create_service(Trigger, "fleet/reinitialise", self._reinitialise)

    def _on_episode(self, fleet: FleetConfig | None) -> None:
        self._estimators, self._last = {}, {}
        if fleet:
            params = EstimationParams.parse(fleet.params)
            self._estimators = {member.agent_id: StateEstimator(params) for member in fleet.members}

    def _on_sensors(self, agent_id: str, message: Any) -> None:
        last = self._last.get(agent_id)
        if message.episode != self._scene.episode or (last and message.tick < last.tick):
            return
        if not (last and message.tick == last.tick):
            sensors = from_message(message.sensors, MemberSensors)
            member = to_message(self._estimators[agent_id].update(sensors), msg.MemberState)
            self._last[agent_id] = msg.MemberEstimate(
                episode=message.episode, tick=message.tick, link_up=sensors.link_up, member=member
            )
        self._topics.publish(agent_id, self._last[agent_id])

    def _reinitialise(self, _request: Any, response: Any) -> Any:
        for estimator in self._estimators.values():
            estimator.reinitialise()
        response.success = bool(self._estimators)
        response.message = "" if self._estimators else "the scene has no fleet"
        return response


def main() -> None:
    with running_node("state_estimator") as node:
        StateEstimatorNode(node)
        spin_until_signal(node)
