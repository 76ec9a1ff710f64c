"""Running the world in the graph: it plays or steps, hears who drives, and is shown."""

import math
import time

from rclpy.node import Node
from rclpy.task import Future

from uavsim.errors import InputError, UavsimError
from uavsim.geometry.pose import Twist
from uavsim.nodes.answering import log_unforeseen
from uavsim.nodes.diagnostics import ERROR, OK, WARN, Diagnosis, diagnose
from uavsim.nodes.limits import STEP_PATIENCE_S
from uavsim.nodes.shell import STEADY_CLOCK, parameter
from uavsim.nodes.simulator.pace import Speedometer, parse_speed
from uavsim.nodes.simulator.transport import GraphTransport
from uavsim.nodes.views.scene_views import Views
from uavsim.scenario.runtime.core import PLAY_PERIOD_S, Runtime
from uavsim.scenario.runtime.scheduler import Result, Run
from uavsim.sim.records import TICKS_PER_S
from uavsim.sim.reports import StepReport

_FEWEST_TICKS_IN_A_HURRY = 10  # fewer can wait for the timer
_STALE_QUEUE_S = 0.05  # long enough to drain a cmd_vel that arrived before or during a reset


class WorldLoop:
    def __init__(self, node: Node, runtime: Runtime) -> None:
        self._node, self.runtime = node, runtime
        self._lockstep = parameter(
            node, "lockstep", False, "While playing, wait for every controller."
        )
        self._speed = parse_speed(
            parameter(node, "speed", "", "Times real time, or max. Blank: the scene's timeScale.")
        )
        about = "How long lockstep waits for a controller that has joined. 0 is for ever."
        self._patience_s = parameter(node, "patience_s", 10.0, about, bounds=(0, 86400)) or math.inf
        self._log, self._play_service = node.get_logger(), node.resolve_service_name("play")
        self._transport = GraphTransport(node, self._on_break)
        self._speedometer = Speedometer(time.monotonic(), runtime.clock_ticks)
        self._episode = 0
        self._broken = ""  # the first reason why this episode may not repeat
        self._views = Views(node, runtime, self._transport.channels, self._on_twist)
        self._stepping = False
        self._deaf_until_s = 0.0
        if runtime.scene:
            self.follow_scene()
        node.create_timer(PLAY_PERIOD_S, self._on_timer, clock=STEADY_CLOCK)
        diagnose(node, self._diagnose)

    def _publish(self) -> None:
        """A plugin that cannot be read must not end the node."""
        try:
            self._views.publish()
        except UavsimError as error:
            self._log.error(f"the world is paused: {error}", throttle_duration_sec=30.0)
            self.pause()

    def follow_scene(self) -> None:
        """Call it when there is a new episode, or when agents have come or gone."""
        scene = self.runtime.require_scene()
        is_new, self._episode = scene.episode != self._episode, scene.episode
        if is_new:
            self._broken = ""
            self._set_speed()
        self._transport.follow(scene)
        self._views.follow(scene)
        self._publish()
        if is_new:
            self._deaf_until_s = time.monotonic() + _STALE_QUEUE_S

    def _set_speed(self) -> None:
        if self._speed is None:
            return
        try:
            self.runtime.set_time_scale(self._speed)
        except InputError as error:
            self._log.warning(f"this scene plays in real time. {error}")
            return
        if self._speed > 1 and not self._lockstep:
            self._log.warning("without lockstep:=true the world may outrun controllers", once=True)

    async def run(self, run: Run[Result]) -> Result:
        """A step, which waits for every controller."""
        ended = Future()
        self._stepping = True
        result: Result
        try:
            self._transport.start(
                run, lambda *end: ended.set_result(end), waits=True, patience_s=STEP_PATIENCE_S
            )
            result, error = await ended
        finally:
            self._stepping = False
        self._publish()
        if error:
            raise error
        return result

    async def snapshot(self) -> bytes:
        """The world stands still until the other nodes have answered and given their states."""
        runtime, states = self.runtime, self._transport.states
        episode, names = runtime.require_scene().episode, states.holders()
        await self.run(self._transport.finish_questions(names))
        self._stepping = True
        try:
            return await states.save(names, episode, runtime.snapshot)
        finally:
            self._stepping = False

    async def restore(self, snapshot: bytes) -> StepReport:
        """Go back to a snapshot, and wait until the other nodes have loaded their states."""
        report = self.runtime.restore(snapshot)
        self.follow_scene()
        await self._transport.states.loaded()
        return report

    def pause(self) -> None:
        self.runtime.pause()
        if not self._stepping:
            self._transport.abandon()

    def _on_twist(self, agent_id: str, twist: Twist) -> None:
        now_s = time.monotonic()
        if now_s < self._deaf_until_s:
            return
        is_held = False
        try:
            is_held = not self.runtime.drive_by_cmd_vel(agent_id, twist, now_s)
            self._on_break(f"{agent_id} was driven by cmd_vel, which carries no tick")
        except InputError as error:
            self._log.error(f"cmd_vel of {agent_id} is ignored: {error}", throttle_duration_sec=5.0)
        cure = f"ros2 service call {self._play_service} std_srvs/srv/Trigger"
        if self.runtime.emergency_stop:
            self._log.warning(
                "cmd_vel is ignored: the emergency stop is latched", throttle_duration_sec=10.0
            )
        elif is_held:
            self._log.warning(
                f"cmd_vel of {agent_id} is ignored, as it kept coming through the emergency stop. "
                f"Send a zero velocity first, or run: {cure}",
                throttle_duration_sec=10.0,
            )
        elif not self.runtime.playing:
            self._log.warning(
                f"cmd_vel came, but the world is paused. Run: {cure}", throttle_duration_sec=30.0
            )

    def _on_timer(self) -> None:
        now_s, runtime, transport = time.monotonic(), self.runtime, self._transport
        runtime.heed_stop()
        if runtime.scene:
            runtime.scene.arbiters.expire(now_s)
        transport.watch(now_s)
        if runtime.playing and not (transport.busy or self._stepping):
            if self._lockstep:
                run, patience_s = self._play_in_lockstep(), self._patience_s
                transport.start(
                    run, self._on_played, waits=True, patience_s=patience_s, spares=True
                )
            else:
                runtime.require_scene().participants.expire_silent(now_s)
                transport.start(runtime.catch_up(now_s), self._on_played, waits=False)
        self._name_the_silent(now_s)
        self._speedometer.update(now_s, runtime.clock_ticks)
        self._views.publish_clock()
        self._publish()

    def _play_in_lockstep(self) -> Run[None]:
        """Slice after slice for as long as the world is behind, so that the timer is no brake."""
        runtime, liveness = self.runtime, self._transport.liveness
        while runtime.playing:
            began_s = time.monotonic()
            # At full speed the run would be over before a lost node could come back.
            speed = min(runtime.require_scene().time_scale, 1 if liveness.lost else math.inf)
            yield from runtime.catch_up(began_s, speed)
            owed_ticks = (time.monotonic() - began_s) * speed * TICKS_PER_S
            if owed_ticks < _FEWEST_TICKS_IN_A_HURRY or not runtime.playing:
                return
            yield ()

    def _name_the_silent(self, now_s: float) -> None:
        liveness = self._transport.liveness
        if not (self.runtime.playing or self._stepping):
            liveness.excuse()
        waits = self._lockstep or self._stepping
        for name in liveness.newly_silent(now_s, only_joined=not waits):
            if waits:
                why = "" if liveness.has_joined(name) else ", which has not joined yet"
                self._log.warning(f"lockstep is waiting for {liveness.title(name)}{why}")
            else:
                self._log.warning(f"{liveness.title(name)} is silent, so its commands have expired")

    def _on_break(self, reason: str) -> None:
        if self._lockstep and not self._broken and self.runtime.scene:
            self._broken = f"{reason} (tick {self.runtime.scene.tick})"
            self._log.warning(f"this run is no longer repeatable: {self._broken}")

    def _on_played(self, _result: None, error: Exception | None) -> None:
        if error:
            self._log.error(f"the world is paused after a failure: {error}")
            log_unforeseen(self._node, error)
            self.runtime.pause()
        elif not self.runtime.playing:
            self._transport.look_for_restarts(time.monotonic(), at_once=True)
            scene = self.runtime.require_scene()
            ending = (
                f"finished at tick {scene.tick} with state_hash {scene.simulation.state_hash()}"
            )
            self._log.info(f"{ending}, not repeatable: {self._broken}" if self._broken else ending)

    def _diagnose(self) -> Diagnosis:
        runtime = self.runtime
        silent, lost = map(", ".join, self._transport.liveness.absences(time.monotonic()))
        state = "playing" if runtime.playing else "paused" if runtime.scene else "no scene"
        waits = self._lockstep or self._stepping
        is_waiting = runtime.automation_held and not runtime.emergency_stop
        troubles = [
            (level, words)
            for holds, level, words in (
                (lost, ERROR, f"going on without {lost}"),
                (silent, WARN, f"waiting for {silent}" if waits else f"no answer from {silent}"),
                (runtime.emergency_stop, WARN, "the emergency stop is latched"),
                (is_waiting, WARN, "automation waits for play since the emergency stop"),
                (self._broken, WARN, f"not repeatable: {self._broken}"),
            )
            if holds
        ]
        values = {
            "playing": runtime.playing,
            "tick": runtime.scene.tick if runtime.scene else 0,
            "real_time_factor": f"{self._speedometer.real_time_factor:.2f}",
            "emergency_stop": runtime.emergency_stop,
            "lockstep": "broken" if self._broken else "intact" if self._lockstep else "off",
            "silent_controllers": silent,
            "lost_controllers": lost,
        }
        message = "; ".join(words for _, words in troubles) or state
        return Diagnosis(troubles[0][0] if troubles else OK, message, values)
