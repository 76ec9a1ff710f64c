"""Running the schedule across the graph: questions go out, and in lockstep the world waits."""

import math
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any

from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import QoSProfile
from uavsim_msgs import msg

from uavsim.autopilot.host import AutopilotOutput
from uavsim.behavior.exchange import BehaviorInput, BehaviorOutput
from uavsim.control.messages import ChassisCommand
from uavsim.errors import InputError, UnavailableError
from uavsim.nodes.convert import from_message, to_message
from uavsim.nodes.member_topics import COMMAND, SENSORS, MemberTopics
from uavsim.nodes.names import (
    AUTOPILOT_INPUTS_TOPIC,
    AUTOPILOT_OUTPUTS_TOPIC,
    BEHAVIOR_INPUTS_TOPIC,
    BEHAVIOR_OUTPUTS_TOPIC,
    BEHAVIOR_SETUP_TOPIC,
    CONTROL_OUTPUTS_TOPIC,
    CONTROL_QUEUE_DEPTH,
    NO_BEHAVIOR_EPISODE,
    control_inputs_topic,
)
from uavsim.nodes.outlet import Outlet
from uavsim.nodes.shell import LATCHED
from uavsim.scenario.behavior_seat import BEHAVIOR
from uavsim.scenario.controller import ControlOutput
from uavsim.scenario.drivers import Drivers, Questions
from uavsim.scenario.fleet import FLEET, member_output
from uavsim.scenario.ros_names import ros_names
from uavsim.scenario.schedule import AUTOPILOT

_REPEAT_S = 0.2  # a question sent before the controller was discovered is lost
_COMPLAIN_S = 5.0
_LONGEST_TURN_S = 0.05

Run = Generator[Questions, None, Any]


@dataclass
class _Job:
    run: Run
    drivers: Drivers
    waits: bool
    patience_s: float
    on_end: Callable[[Any, Exception | None], None]
    questions: Questions = field(default_factory=dict)
    asked_at_s: float = 0.0
    sent_at_s: float = 0.0


class Conductor:
    """Runs one of the runtime's generators at a time, without ever blocking the executor."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._job: _Job | None = None
        self._drivers: Drivers | None = None
        self._publishers: dict[str, Any] = {}
        self._members = MemberTopics(node, COMMAND, SENSORS, self._on_member_command)
        node.create_subscription(
            msg.ControlOutputs, CONTROL_OUTPUTS_TOPIC, self._on_outputs, CONTROL_QUEUE_DEPTH
        )
        self._behavior_setup = Outlet(node, msg.BehaviorSetup, BEHAVIOR_SETUP_TOPIC, LATCHED)
        self._behavior_inputs = Outlet(node, msg.BehaviorInput, BEHAVIOR_INPUTS_TOPIC)
        self._behavior_heard_s = time.monotonic()
        node.create_subscription(
            msg.BehaviorOutput, BEHAVIOR_OUTPUTS_TOPIC, self._on_behavior_output, 1
        )
        # A slow model drops old questions instead of steering by ever older pictures.
        fresh = QoSProfile(depth=CONTROL_QUEUE_DEPTH, lifespan=Duration(seconds=2 * _REPEAT_S))
        self._autopilot_inputs = Outlet(node, msg.AutopilotInput, AUTOPILOT_INPUTS_TOPIC, fresh)
        node.create_subscription(
            msg.AutopilotOutput,
            AUTOPILOT_OUTPUTS_TOPIC,
            self._on_autopilot_output,
            CONTROL_QUEUE_DEPTH,
        )

    @property
    def busy(self) -> bool:
        return self._job is not None

    def follow(self, drivers: Drivers) -> None:
        """Switch to a new scene's controllers."""
        self.abandon()
        self._drivers = drivers
        self._behavior_heard_s = time.monotonic()
        self._behavior_setup.publish(
            to_message(drivers.behavior.setup, msg.BehaviorSetup)
            if drivers.behavior
            else msg.BehaviorSetup(episode=NO_BEHAVIOR_EPISODE)
        )
        names = {slot.source.name for slot in drivers.outside} - {FLEET}
        members = {slot.agent for slot in drivers.outside if slot.source.name == FLEET}
        named = zip(drivers.index_of.items(), ros_names(list(drivers.index_of)), strict=True)
        self._members.follow(
            {agent_id: name for (agent_id, index), name in named if index in members}
        )
        for name in self._publishers.keys() - names:
            self._node.destroy_publisher(self._publishers.pop(name))
        for name in names - self._publishers.keys():
            topic = control_inputs_topic(name)
            self._publishers[name] = self._node.create_publisher(
                msg.ControlInputs, topic, CONTROL_QUEUE_DEPTH
            )

    def start(
        self,
        run: Run,
        on_end: Callable[[Any, Exception | None], None],
        *,
        waits: bool,
        patience_s: float = math.inf,
    ) -> None:
        """`on_end` gets the generator's result, or the error that ended it."""
        assert self._drivers is not None
        self._job = _Job(run, self._drivers, waits, patience_s, on_end)
        self._resume(self._job)

    def abandon(self) -> None:
        """Stop waiting. The world stays on its tick, whose open questions are asked again later."""
        self._job = None

    def watch(self, now_s: float) -> None:
        """Go on with a long job, repeat open questions, and give up when patience ends."""
        job = self._job
        if job and not (job.waits and job.questions):
            self._resume(job)
            return
        if job is None or now_s - job.sent_at_s < _REPEAT_S:
            return
        job.questions = job.drivers.unanswered(job.questions)  # an autopilot may have been stopped
        waited_s, names = now_s - job.asked_at_s, ", ".join(job.questions)
        if waited_s > job.patience_s:
            problem = (
                f"Controller {names} gave no answer in {job.patience_s:g} s. Is its node running?"
            )
            self._end(job, None, UnavailableError(problem))
            return
        if waited_s > _COMPLAIN_S / 2:
            complaint = f"lockstep is waiting for controller {names}"
            self._node.get_logger().warning(complaint, throttle_duration_sec=_COMPLAIN_S)
        self._send(job)

    def _resume(self, job: _Job) -> None:
        """Run until the job waits, ends, or has held the executor long enough for one turn."""
        until_s = time.monotonic() + _LONGEST_TURN_S
        while not (job.waits and job.questions) and time.monotonic() < until_s:
            try:
                job.questions = next(job.run)
            except StopIteration as end:
                self._end(job, end.value, None)
                return
            except Exception as error:
                self._end(job, None, error)
                return
            self._send(job)
            job.asked_at_s = job.sent_at_s

    def _end(self, job: _Job, result: Any, error: Exception | None) -> None:
        self._job = None
        job.on_end(result, error)

    def _send(self, job: _Job) -> None:
        for one in job.questions.get(FLEET, ()):
            sensors = to_message(one.percepts.member, msg.MemberSensors)
            self._members.publish(
                one.agent_id,
                msg.MemberInput(episode=one.episode, tick=one.state.tick, sensors=sensors),
            )
        for one in job.questions.get(BEHAVIOR, ()):
            self._ask_services(one)
        for one in job.questions.get(AUTOPILOT, ()):
            self._autopilot_inputs.publish(to_message(one, msg.AutopilotInput))
        for name in job.questions.keys() - {FLEET, BEHAVIOR, AUTOPILOT}:
            asked = job.questions[name]
            inputs = [to_message(one, msg.ControlInput) for one in asked]
            self._publishers[name].publish(msg.ControlInputs(inputs=inputs))
        job.sent_at_s = time.monotonic()

    def _ask_services(self, question: BehaviorInput) -> None:
        self._behavior_inputs.publish(to_message(question, msg.BehaviorInput))
        if self._behavior_inputs.is_heard:
            self._behavior_heard_s = time.monotonic()
        elif time.monotonic() - self._behavior_heard_s > _COMPLAIN_S:
            complaint = "the scene's vehicles need the node behavior_services, which is not running"
            self._node.get_logger().warning(complaint, throttle_duration_sec=30.0)

    def _on_behavior_output(self, message: Any) -> None:
        if self._drivers and self._drivers.behavior:
            self._drivers.behavior.answer(from_message(message, BehaviorOutput))
            self._go_on()

    def _on_autopilot_output(self, message: Any) -> None:
        if self._drivers:
            self._drivers.answer_autopilot(from_message(message, AutopilotOutput))
            self._go_on()

    def _on_outputs(self, message: Any) -> None:
        if self._drivers is None:
            return
        for output in message.outputs:
            try:
                answer = from_message(output, ControlOutput)
            except InputError as error:
                self._node.get_logger().error(
                    f"controller {output.controller}: {error}", throttle_duration_sec=1.0
                )
                answer = ControlOutput(
                    output.controller, output.episode, output.agent_id, output.tick, None
                )
            self._drivers.answer(answer)
        self._go_on()

    def _on_member_command(self, agent_id: str, message: Any) -> None:
        if self._drivers:
            command = from_message(message.command, ChassisCommand)
            self._drivers.answer(member_output(message.episode, message.tick, agent_id, command))
            self._go_on()

    def _go_on(self) -> None:
        if job := self._job:
            job.questions = job.drivers.unanswered(job.questions)
            self._resume(job)
