"""Running the world in the graph: it plays or steps, hears who drives, and is shown."""

import time
import traceback
from collections.abc import Generator
from typing import Any

from rclpy.node import Node
from rclpy.task import Future
from uavsim_msgs import msg

from uavsim.errors import InputError, UavsimError
from uavsim.geometry.pose import Twist
from uavsim.nodes.conductor import Conductor
from uavsim.nodes.convert import from_message
from uavsim.nodes.names import MIRROR_TOPIC
from uavsim.nodes.shell import (
    STEADY_CLOCK,
    parameter,
)
from uavsim.nodes.views import Views
from uavsim.scenario.drivers import Questions
from uavsim.scenario.runtime import PLAY_PERIOD_S, Result, Runtime
from uavsim.sim.mirror import MirrorOrder

STEP_PATIENCE_S = 5.0
_STALE_QUEUE_S = 0.05  # long enough to drain a cmd_vel that arrived before or during a reset


class Stage:
    def __init__(self, node: Node, runtime: Runtime) -> None:
        self.runtime = runtime
        self._lockstep = parameter(
            node, "lockstep", False, "While playing, wait for every controller."
        )
        self._log = node.get_logger()
        self._conductor = Conductor(node)
        self._views = Views(node, runtime, self._on_twist)
        self._stepping = False
        self._deaf_until_s = 0.0
        if runtime.scene:
            self.follow_scene()
            runtime.play(time.monotonic())
        node.create_subscription(msg.MirrorOrder, MIRROR_TOPIC, self._on_mirror, 10)
        node.create_timer(PLAY_PERIOD_S, self._on_timer, clock=STEADY_CLOCK)

    def log_unforeseen(self, error: Exception) -> None:
        if not isinstance(error, UavsimError):
            self._log.error("".join(traceback.format_exception(error)))

    def _publish(self) -> None:
        """A plugin that cannot be read must not end the node."""
        try:
            self._views.publish()
        except UavsimError as error:
            self._log.error(f"the world is paused: {error}", throttle_duration_sec=30.0)
            self.pause()

    def follow_scene(self) -> None:
        scene = self.runtime.require_scene()
        self._conductor.follow(scene.drivers)
        self._views.follow(scene)
        self._publish()
        self._deaf_until_s = time.monotonic() + _STALE_QUEUE_S

    async def run(self, run: Generator[Questions, None, Result]) -> Result:
        """A step, which waits for every controller."""
        ended = Future()
        self._stepping = True
        self._conductor.start(
            run, lambda *outcome: ended.set_result(outcome), waits=True, patience_s=STEP_PATIENCE_S
        )
        result: Result
        result, error = await ended
        self._stepping = False
        self._publish()
        if error:
            raise error
        return result

    def pause(self) -> None:
        self.runtime.pause()
        if not self._stepping:
            self._conductor.abandon()

    def _on_twist(self, agent_id: str, twist: Twist) -> None:
        now_s = time.monotonic()
        if now_s < self._deaf_until_s:
            return
        try:
            self.runtime.drive(agent_id, twist, now_s)
        except InputError as error:
            self._log.error(f"cmd_vel of {agent_id} is ignored: {error}", throttle_duration_sec=5.0)
        if self.runtime.emergency_stop:
            self._log.warning(
                "cmd_vel is ignored: the emergency stop is latched", throttle_duration_sec=10.0
            )
        elif not self.runtime.playing:
            cure = "ros2 service call /uavsim/play std_srvs/srv/Trigger"
            self._log.warning(
                f"cmd_vel came, but the world is paused. Run: {cure}", throttle_duration_sec=30.0
            )

    def _on_mirror(self, message: Any) -> None:
        try:
            self.runtime.mirror(*from_message(message, MirrorOrder))
        except UavsimError as error:
            self._log.error(f"a twin's pose is ignored: {error}", throttle_duration_sec=5.0)

    def _on_timer(self) -> None:
        now_s, runtime = time.monotonic(), self.runtime
        if runtime.scene:
            runtime.scene.drivers.expire(now_s)
        self._conductor.watch(now_s)
        if runtime.playing and not (self._conductor.busy or self._stepping):
            if not self._lockstep:
                runtime.require_scene().drivers.drop_silent(now_s)
            self._conductor.start(runtime.catch_up(now_s), self._on_played, waits=self._lockstep)
        self._views.publish_clock()
        self._publish()

    def _on_played(self, _result: None, error: Exception | None) -> None:
        if error:
            self._log.error(f"the world is paused after a failure: {error}")
            self.log_unforeseen(error)
            self.runtime.pause()
        elif not self.runtime.playing:
            scene = self.runtime.require_scene()
            self._log.info(
                f"finished at tick {scene.tick} with state_hash {scene.simulation.state_hash()}"
            )
