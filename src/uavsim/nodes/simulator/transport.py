"""Running the schedule across the graph: questions go out, and in lockstep the world waits."""

import math
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any

from rclpy.node import Node
from uavsim_msgs import msg

from uavsim.autopilot.host import AutopilotOutput
from uavsim.behavior.exchange import BehaviorInput, BehaviorOutput
from uavsim.behavior.participant import BEHAVIOR
from uavsim.control.messages import ChassisCommand
from uavsim.errors import InputError, UnavailableError
from uavsim.nodes.convert import from_message, to_message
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
from uavsim.nodes.parking.member_topics import COMMAND, SENSORS, MemberTopics
from uavsim.nodes.shell import LATCHED
from uavsim.nodes.simulator.liveness import Liveness
from uavsim.parking.participant import FLEET, member_output
from uavsim.scenario.controller import ControlOutput
from uavsim.scenario.ros_names import ros_names
from uavsim.scenario.runtime.schedule import AUTOPILOT
from uavsim.scenario.runtime.scheduler import Drivers, Questions
from uavsim.sim.command import STOP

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
    spares: bool
    on_end: Callable[[Any, Exception | None], None]
    questions: Questions = field(default_factory=dict)
    asked_at_s: float = 0.0
    sent_at_s: float = 0.0


class Conductor:
    """Runs one of the runtime's generators at a time, in turns too short to hold up a stop."""

    def __init__(self, node: Node, on_break: Callable[[str], None]) -> None:
        """`on_break` is told why, whenever a controller keeps the run from repeating."""
        self._node, self._on_break = node, on_break
        self.liveness = Liveness(node)
        self._episode = 0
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
        self._autopilot_inputs = Outlet(
            node, msg.AutopilotInput, AUTOPILOT_INPUTS_TOPIC, CONTROL_QUEUE_DEPTH
        )
        node.create_subscription(
            msg.AutopilotOutput,
            AUTOPILOT_OUTPUTS_TOPIC,
            self._on_autopilot_output,
            CONTROL_QUEUE_DEPTH,
        )

    @property
    def busy(self) -> bool:
        return self._job is not None

    def follow(self, drivers: Drivers, episode: int) -> None:
        """Switch to a new scene's controllers, or to those of a scene that has changed."""
        self.abandon()
        if episode != self._episode:
            self._episode = episode
            self.liveness.begin_episode()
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
        member_names = {agent_id: name for (agent_id, index), name in named if index in members}
        self._members.follow(member_names)
        self.liveness.follow_member(next(iter(member_names.values()), ""))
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
        spares: bool = False,
    ) -> None:
        """`on_end` gets the generator's result, or the error that ended it.

        When patience ends the job fails, unless it `spares` a controller that has joined: then it
        is abandoned, and later such jobs go on without that controller until it is heard again.
        """
        assert self._drivers is not None
        self._job = _Job(run, self._drivers, waits, patience_s, spares, on_end)
        self._resume(self._job)

    def abandon(self) -> None:
        """Stop waiting. The world stays on its tick, whose open questions are asked again later."""
        self._job = None
        self.liveness.excuse()

    def watch(self, now_s: float) -> None:
        """Go on with a long job, repeat open questions, and give up when patience ends."""
        self.look_for_restarts(now_s)
        self.liveness.dismiss_unless(self._is_needed, now_s)
        job = self._job
        if job and not (job.waits and job.questions):
            self._resume(job)
            return
        if job is None or now_s - job.sent_at_s < _REPEAT_S:
            return
        awaited = job.questions.keys()
        job.questions = job.drivers.unanswered(job.questions)  # an autopilot may have been stopped
        self.liveness.excuse(awaited - job.questions.keys())
        waited_s = now_s - job.asked_at_s
        if job.spares:
            self._spare(job, waited_s)
        elif waited_s > job.patience_s and job.questions:
            names = ", ".join(job.questions)
            problem = (
                f"Controller {names} gave no answer in {job.patience_s:g} s. Is its node running?"
            )
            self.liveness.excuse()
            self._end(job, None, UnavailableError(problem))
        if self._job is job:
            self._send(job)

    def _is_needed(self, name: str) -> bool:
        slots = self._drivers.schedule.slots if self._drivers else ()
        return name == BEHAVIOR or any(slot.source.name == name for slot in slots)

    def look_for_restarts(self, now_s: float, *, at_once: bool = False) -> None:
        """A node that comes back before it is missed has still forgotten all that it knew."""
        for title in self.liveness.look(now_s, at_once=at_once):
            self._on_break(f"{title} was restarted, or runs twice")

    def _spare(self, job: _Job, waited_s: float) -> None:
        # A debugger that stops every thread looks like a death, so endless patience covers both.
        for name in filter(
            self.liveness.has_joined, job.questions if job.patience_s < math.inf else ()
        ):
            if self.liveness.has_left(name):
                fate = "has ended"
            elif waited_s > job.patience_s:
                fate = f"gave no answer in {job.patience_s:g} s"
            else:
                continue
            self.liveness.lost.add(name)
            self._job = None
            title = self.liveness.title(name)
            self._node.get_logger().error(
                f"{title} {fate}. Its vehicles are stopped, and until it is back the others go on "
                "no faster than real time"
            )
            self._on_break(f"{title} {fate}")

    def _stand_in(self, job: _Job) -> None:
        """Answer for the lost with a stop. Their own late answers then count as repeats."""
        for name in self.liveness.lost & job.questions.keys():
            for one in job.questions[name]:
                if name == BEHAVIOR:
                    assert job.drivers.behavior
                    job.drivers.behavior.answer(BehaviorOutput(one.episode, one.tick, ()))
                else:
                    tick = one.tick if name == AUTOPILOT else one.state.tick
                    job.drivers.answer(ControlOutput(name, one.episode, one.agent_id, tick, STOP))
        job.questions = job.drivers.unanswered(job.questions)

    def _resume(self, job: _Job) -> None:
        """Run until the job waits, ends, or has held the executor long enough for one turn."""
        began_s = time.monotonic()
        while not (job.waits and job.questions) and time.monotonic() - began_s < _LONGEST_TURN_S:
            try:
                self._ask(job, next(job.run))
            except StopIteration as end:
                self._end(job, end.value, None)
                return
            except Exception as error:
                self._end(job, None, error)
                return

    def _ask(self, job: _Job, questions: Questions) -> None:
        job.questions = questions
        self._send(job)
        job.asked_at_s = job.sent_at_s
        for name in questions:
            self.liveness.asked(name, job.sent_at_s)
        if job.spares and self.liveness.lost:
            self._stand_in(job)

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
            self._go_on([(BEHAVIOR, message.episode)])

    def _on_autopilot_output(self, message: Any) -> None:
        if self._drivers:
            self._drivers.answer_autopilot(from_message(message, AutopilotOutput))
            self._go_on([(AUTOPILOT, message.episode)])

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
        self._go_on([(output.controller, output.episode) for output in message.outputs])

    def _on_member_command(self, agent_id: str, message: Any) -> None:
        if self._drivers:
            command = from_message(message.command, ChassisCommand)
            self._drivers.answer(member_output(message.episode, message.tick, agent_id, command))
            self._go_on([(FLEET, message.episode)])

    def _go_on(self, answered: list[tuple[str, int]]) -> None:
        """`answered` holds the controller and the episode of each answer that has come."""
        job = self._job if self._job and self._job.waits else None
        if job:
            job.questions = job.drivers.unanswered(job.questions)
        for name, episode in answered:
            if episode == self._episode and not (job and name in job.questions):
                self.liveness.heard(name)
        if job and not job.questions:
            self._resume(job)
