"""The topics on which `sim_runtime` reaches the responders of one kind of participant."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

from rclpy.node import Node
from uavsim_msgs import msg

from uavsim.errors import InputError
from uavsim.nodes.convert import from_message, to_message
from uavsim.nodes.names import (
    CONTROL_OUTPUTS_TOPIC,
    CONTROL_QUEUE_DEPTH,
    control_inputs_topic,
    controller_prefix,
)
from uavsim.scenario.controller import ControlOutput
from uavsim.scenario.runtime.controllers import ControlParticipant
from uavsim.scenario.runtime.participant import Participant, Question
from uavsim.scenario.runtime.scene import Scene

OnAnswer = Callable[[str, int, Any], None]  # the participant's name, the episode, the answer


class Hop(NamedTuple):
    """A node on the way from a question to its answer, and the topics that it takes and gives."""

    title: str
    takes: str
    gives: str
    state_prefix: str  # of its services `save_state` and `load_state`
    given_type: Any = None  # needed for all but the last hop

    @property
    def is_a_users(self) -> bool:
        """Such a node may have any name, and need not offer its state."""
        return self.gives == CONTROL_OUTPUTS_TOPIC


class Channel:
    """Made once for the node. A subsystem registers its subclass in `uavsim.subsystems`."""

    serves: ClassVar[type[Participant]]

    def __init__(self, node: Node, on_answer: OnAnswer) -> None:
        self.node, self.on_answer = node, on_answer

    def follow(self, scene: Scene, participants: Sequence[Any]) -> None:
        """The scene is new or has changed. `participants` are those that this channel serves."""

    def send(self, question: Question) -> None:
        """Publish a question. An open one is sent again every 0.2 s."""

    def hops(self, name: str) -> list[Hop]:
        """The nodes that answer the participant of that name, in order."""
        return []

    def describe(self, message: Any) -> None:
        """Add to the latched `Scene` message."""

    def publish(self, scene: Scene) -> None:
        """Send whatever else is due for the scene as it stands."""


class ControllerChannel(Channel):
    """`controllers/NAME/inputs` and `controllers/outputs`."""

    serves = ControlParticipant

    def __init__(self, node: Node, on_answer: OnAnswer) -> None:
        super().__init__(node, on_answer)
        self._publishers: dict[str, Any] = {}
        node.create_subscription(
            msg.ControlOutputs, CONTROL_OUTPUTS_TOPIC, self._on_outputs, CONTROL_QUEUE_DEPTH
        )

    def follow(self, scene: Scene, participants: Sequence[Participant]) -> None:
        names = {one.name for one in participants} & {name for name, _ in scene.schedule.by_name}
        for name in self._publishers.keys() - names:
            self.node.destroy_publisher(self._publishers.pop(name))
        for name in names - self._publishers.keys():
            self._publishers[name] = self.node.create_publisher(
                msg.ControlInputs, control_inputs_topic(name), CONTROL_QUEUE_DEPTH
            )

    def send(self, question: Question) -> None:
        inputs = [to_message(one, msg.ControlInput) for one in question.content]
        self._publishers[question.participant.name].publish(msg.ControlInputs(inputs=inputs))

    def hops(self, name: str) -> list[Hop]:
        topics = control_inputs_topic(name), CONTROL_OUTPUTS_TOPIC
        return [Hop(f"controller {name}", *topics, controller_prefix(name))]

    def _on_outputs(self, message: Any) -> None:
        grouped: dict[tuple[str, int], list[ControlOutput]] = {}
        for one in message.outputs:
            try:
                output = from_message(one, ControlOutput)
            except InputError as error:
                log = self.node.get_logger()
                log.error(f"controller {one.controller}: {error}", throttle_duration_sec=1.0)
                output = ControlOutput(one.controller, one.episode, one.agent_id, one.tick, None)
            if one.controller in self._publishers:
                grouped.setdefault((one.controller, one.episode), []).append(output)
        for (name, episode), outputs in grouped.items():
            self.on_answer(name, episode, outputs)
