"""The node `sim_runtime`: the simulator."""

import contextlib
import time
import traceback
from collections.abc import Awaitable, Callable
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from std_srvs.srv import Trigger
from uavsim_msgs import msg, srv

from uavsim.autopilot.status import PilotStatus
from uavsim.behavior.registry import load_files
from uavsim.errors import InputError, UavsimError, quoted
from uavsim.geometry.pose import Twist
from uavsim.nodes.answering import answer
from uavsim.nodes.conductor import Conductor
from uavsim.nodes.convert import error_to_message, from_message, settings_of, to_message
from uavsim.nodes.names import MIRROR_TOPIC
from uavsim.nodes.shell import (
    STEADY_CLOCK,
    parameter,
    running_node,
    spin_until_signal,
    words_parameter,
)
from uavsim.nodes.views import Views
from uavsim.plugins.loading import installed_catalog
from uavsim.scenario.faults import inject
from uavsim.scenario.files import load_scenario
from uavsim.scenario.fleet_link import Fault
from uavsim.scenario.local_v2x_link import traffic_figures
from uavsim.scenario.overrides import parse_overrides
from uavsim.scenario.runtime import PLAY_PERIOD_S, Runtime
from uavsim.scenario.warm_up import warm_up
from uavsim.sim.command import Order
from uavsim.sim.config import SceneConfig
from uavsim.sim.listing import Listing
from uavsim.sim.mirror import MirrorOrder
from uavsim.sim.reports import Frame, Snapshot, Status, StepReport
from uavsim.sim.scenery import Glance, Scenery

STEP_PATIENCE_S = 5.0
_STALE_QUEUE_S = 0.05  # long enough to drain a cmd_vel that arrived before or during a reset


class SimRuntime:
    def __init__(self, node: Node, runtime: Runtime, lockstep: bool) -> None:
        self._node, self._runtime, self._lockstep = node, runtime, lockstep
        self._log = node.get_logger()
        self._conductor = Conductor(node)
        self._views = Views(node, runtime, self._on_twist)
        self._stepping = False
        self._deaf_until_s = 0.0
        if runtime.scene:
            self._follow_scene()
            runtime.play(time.monotonic())

        # A step may wait for a controller. What would disturb it queues; a stop does not.
        in_turn = MutuallyExclusiveCallbackGroup()
        self._serve(srv.Reset, "reset", self._reset, in_turn)
        self._serve(srv.Step, "step", self._step, in_turn)
        self._serve(srv.TakeSnapshot, "snapshot", self._snapshot, in_turn)
        self._serve(srv.Restore, "restore", self._restore, in_turn)
        self._serve(srv.Restart, "restart", self._restart, in_turn)
        self._serve(srv.SetTimeScale, "set_time_scale", self._set_time_scale)
        self._serve(srv.GetScenery, "get_scenery", self._scenery)
        self._serve(srv.GetGlance, "get_glance", self._glance)
        self._serve(srv.Observe, "observe", self._observe)
        self._serve(srv.GetListing, "get_listing", self._listing)
        self._serve(srv.GetStatus, "get_status", self._status)
        self._serve(srv.Look, "look", self._look)
        self._serve(srv.Drive, "drive", self._drive)
        self._serve(srv.Drive, "set_accessories", self._set_accessories)
        self._serve(srv.Autopilot, "autopilot/start", self._start_autopilot)
        self._serve(srv.Autopilot, "autopilot/stop", self._stop_autopilot)
        self._serve(srv.Autopilot, "autopilot/get_status", self._autopilot_status)
        self._serve(srv.InjectFault, "inject_fault", self._inject_fault)
        answer(node, srv.GetTraffic, "get_traffic", lambda _: traffic_figures(runtime.scene))
        self._trigger("play", lambda: runtime.play(time.monotonic()), in_turn)
        self._trigger("pause", self._pause)
        self._trigger("emergency_stop", lambda: runtime.latch(True))
        self._trigger("clear_emergency_stop", lambda: runtime.latch(False))
        node.create_subscription(msg.MirrorOrder, MIRROR_TOPIC, self._on_mirror, 10)
        node.create_timer(PLAY_PERIOD_S, self._on_timer, clock=STEADY_CLOCK)

    def _serve(
        self,
        service_type: type,
        name: str,
        work: Callable[[Any], Awaitable[object]],
        group: Any = None,
    ) -> None:
        async def handle(request: Any, response: Any) -> Any:
            try:
                response.result = to_message(await work(request), type(response.result))
            except Exception as error:
                response.error = error_to_message(error)
                self._log_unforeseen(error)
            return response

        self._node.create_service(service_type, name, handle, callback_group=group)

    def _trigger(self, name: str, work: Callable[[], None], group: Any = None) -> None:
        def handle(_request: Any, response: Any) -> Any:
            try:
                work()
                response.success = True
            except UavsimError as error:
                response.message = str(error)
            return response

        self._node.create_service(Trigger, name, handle, callback_group=group)

    def _log_unforeseen(self, error: Exception) -> None:
        if not isinstance(error, UavsimError):
            self._log.error("".join(traceback.format_exception(error)))

    def _publish(self) -> None:
        """A plugin that cannot be read must not end the node."""
        try:
            self._views.publish()
        except UavsimError as error:
            self._log.error(f"the world is paused: {error}", throttle_duration_sec=30.0)
            self._pause()

    def _follow_scene(self) -> None:
        scene = self._runtime.require_scene()
        self._conductor.follow(scene.drivers)
        self._views.follow(scene)
        self._publish()
        self._deaf_until_s = time.monotonic() + _STALE_QUEUE_S

    async def _reset(self, request: Any) -> StepReport:
        report = self._runtime.reset(from_message(request.config, SceneConfig))
        self._follow_scene()
        return report

    async def _restart(self, _request: Any) -> StepReport:
        report = self._runtime.restart()
        self._follow_scene()
        return report

    async def _set_time_scale(self, request: Any) -> Status:
        self._runtime.set_time_scale(request.time_scale)
        return self._runtime.status()

    async def _scenery(self, _request: Any) -> Scenery:
        return self._runtime.scenery()

    async def _glance(self, request: Any) -> Glance:
        return self._runtime.glance(request.agent_id)

    async def _snapshot(self, _request: Any) -> Snapshot:
        return Snapshot(self._runtime.snapshot())

    async def _restore(self, request: Any) -> StepReport:
        report = self._runtime.restore(from_message(request.snapshot, Snapshot).data)
        self._follow_scene()
        return report

    async def _step(self, request: Any) -> StepReport:
        run = self._runtime.step(
            [from_message(order, Order) for order in request.orders], time.monotonic()
        )
        ended = Future()
        self._stepping = True
        self._conductor.start(
            run, lambda *outcome: ended.set_result(outcome), waits=True, patience_s=STEP_PATIENCE_S
        )
        report: StepReport
        report, error = await ended
        self._stepping = False
        self._publish()
        if error:
            raise error
        return report

    async def _observe(self, request: Any) -> StepReport:
        return self._runtime.observe(request.agent_id)

    async def _listing(self, _request: Any) -> Listing:
        return self._runtime.catalog.listing()

    async def _status(self, _request: Any) -> Status:
        return self._runtime.status()

    async def _look(self, request: Any) -> Frame:
        return self._runtime.look(
            request.agent_id, request.mode, request.width, request.height, request.vertical_fov_deg
        )

    async def _drive(self, request: Any) -> Status:
        self._runtime.operate(from_message(request.order, Order), time.monotonic())
        return self._runtime.status()

    async def _set_accessories(self, request: Any) -> Status:
        self._runtime.set_accessories(from_message(request.order, Order))
        return self._runtime.status()

    async def _start_autopilot(self, request: Any) -> PilotStatus:
        self._runtime.start_autopilot(request.agent_id, settings_of(request.settings))
        return await self._autopilot_status(request)

    async def _stop_autopilot(self, request: Any) -> PilotStatus:
        self._runtime.stop_autopilot(request.agent_id, request.reason)
        return await self._autopilot_status(request)

    async def _autopilot_status(self, request: Any) -> PilotStatus:
        return self._runtime.autopilot_status(request.agent_id)

    async def _inject_fault(self, request: Any) -> Status:
        inject(self._runtime.require_scene(), from_message(request.fault, Fault))
        return self._runtime.status()

    def _pause(self) -> None:
        self._runtime.pause()
        if not self._stepping:
            self._conductor.abandon()

    def _on_twist(self, agent_id: str, twist: Twist) -> None:
        now_s = time.monotonic()
        if now_s < self._deaf_until_s:
            return
        try:
            self._runtime.drive(agent_id, twist, now_s)
        except InputError as error:
            self._log.error(f"cmd_vel of {agent_id} is ignored: {error}", throttle_duration_sec=5.0)
        if self._runtime.emergency_stop:
            self._log.warning(
                "cmd_vel is ignored: the emergency stop is latched", throttle_duration_sec=10.0
            )
        elif not self._runtime.playing:
            cure = "ros2 service call /uavsim/play std_srvs/srv/Trigger"
            self._log.warning(
                f"cmd_vel came, but the world is paused. Run: {cure}", throttle_duration_sec=30.0
            )

    def _on_mirror(self, message: Any) -> None:
        try:
            self._runtime.mirror(*from_message(message, MirrorOrder))
        except UavsimError as error:
            self._log.error(f"a twin's pose is ignored: {error}", throttle_duration_sec=5.0)

    def _on_timer(self) -> None:
        now_s, runtime = time.monotonic(), self._runtime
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
            self._log_unforeseen(error)
            self._runtime.pause()
        elif not self._runtime.playing:
            scene = self._runtime.require_scene()
            self._log.info(
                f"finished at tick {scene.tick} with state_hash {scene.simulation.state_hash()}"
            )


def _start_runtime(node: Node) -> Runtime:
    name = parameter(node, "scenario", "corridor", "A scenario file, a shipped name, or none.")
    seed = parameter(node, "seed", "", "Replaces the scenario's seed.")
    pairs = words_parameter(node, "set", "KEY=VALUE pairs that override every reset.")
    load_files(words_parameter(node, "behavior_files", "Python files with services of your own."))
    try:
        number = int(seed) if seed else None
    except ValueError:
        raise InputError(f"seed: should be a whole number, not {quoted(seed)}") from None
    catalog = installed_catalog()
    # Other nodes may outlive this one, and must not take its first episode for one they know.
    first_episode = time.time_ns() // 1000
    runtime = Runtime(
        catalog, parse_overrides(pairs, catalog), in_graph=True, first_episode=first_episode
    )
    if name != "none":
        scenario = load_scenario(name, number)
        scenario.start(runtime)
        for warning in scenario.warnings:
            node.get_logger().warning(warning)
    return runtime


def main() -> None:
    with running_node("sim_runtime") as node:
        lockstep = parameter(node, "lockstep", False, "While playing, wait for every controller.")
        with contextlib.closing(_start_runtime(node)) as runtime:
            warm_up()
            SimRuntime(node, runtime, lockstep)
            spin_until_signal(node)
