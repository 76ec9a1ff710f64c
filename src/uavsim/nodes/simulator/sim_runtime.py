"""The node `sim_runtime`: the simulator."""

import contextlib
import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from uavsim_msgs import srv

from uavsim.autopilot.operations import autopilot_status, start_autopilot, stop_autopilot
from uavsim.autopilot.status import PilotStatus
from uavsim.behavior.traffic.figures import traffic_figures
from uavsim.nodes.answering import answer, serve_trigger
from uavsim.nodes.convert import from_message, settings_of
from uavsim.nodes.shell import (
    running_node,
    spin_until_signal,
)
from uavsim.nodes.simulator.control import SimControl
from uavsim.nodes.simulator.emergency_stop import serving_stop
from uavsim.nodes.simulator.entities import SimEntities
from uavsim.nodes.simulator.standard_services import StandardServices
from uavsim.nodes.simulator.start import start_runtime
from uavsim.nodes.simulator.world_loop import WorldLoop
from uavsim.nodes.simulator.worlds import SimWorlds
from uavsim.parking.faults import inject
from uavsim.parking.link import Fault
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime.warm_up import warm_up
from uavsim.sim.command import Order
from uavsim.sim.config import SceneConfig
from uavsim.sim.reports import Frame, Snapshot, Status, StepReport
from uavsim.sim.traces import ReplayRequest, ReplayStatus, TraceReport, TraceRequest


class SimRuntime:
    def __init__(self, node: Node, loop: WorldLoop) -> None:
        self._node, self._loop = node, loop
        self._runtime = runtime = loop.runtime
        services = StandardServices(node, loop)
        for standard in (SimControl, SimEntities, SimWorlds):
            standard(services)

        for kind, name, work in (
            (srv.ResetScenario, "reset_scenario", self._reset_scenario),
            (srv.Reset, "reset", self._reset),
            (srv.Step, "step", self._step),
            (srv.TakeSnapshot, "snapshot", lambda _: Snapshot(runtime.snapshot())),
            (srv.Restore, "restore", self._restore),
            (srv.Restart, "restart", self._restart),
        ):
            answer(node, kind, name, work, services.turns)
        at_once: tuple[tuple[type, str, Callable[[Any], object]], ...] = (
            (srv.SetTimeScale, "set_time_scale", self._set_time_scale),
            (srv.GetScenery, "get_scenery", lambda _: runtime.scenery()),
            (srv.GetGlance, "get_glance", lambda request: runtime.world_state(request.agent_id)),
            (srv.Observe, "observe", lambda request: runtime.observe(request.agent_id)),
            (srv.GetListing, "get_listing", lambda _: runtime.catalog.listing()),
            (srv.Look, "look", self._look),
            (srv.Drive, "drive", self._drive),
            (srv.Drive, "set_accessories", self._set_accessories),
            (srv.Autopilot, "autopilot/start", self._start_autopilot),
            (srv.Autopilot, "autopilot/stop", self._stop_autopilot),
            (srv.Autopilot, "autopilot/get_status", self._autopilot_status),
            (srv.ReadTraces, "read_traces", self._read_traces),
            (srv.Replay, "replay", self._replay),
            (srv.InjectFault, "inject_fault", self._inject_fault),
            (srv.GetTraffic, "get_traffic", lambda _: traffic_figures(runtime.scene)),
        )
        for service in at_once:
            answer(node, *service)
        serve_trigger(node, "play", lambda: runtime.play(time.monotonic()), services.turns)
        serve_trigger(node, "unpause", lambda: runtime.unpause(time.monotonic()), services.turns)
        serve_trigger(node, "pause", loop.pause)

    def _reset_scenario(self, request: Any) -> Status:
        seed = None if request.seed == request.OWN_SEED else request.seed
        if name := request.scenario.strip():
            scenario = load_scenario(name, seed)
            scenario.start(self._runtime)
            for warning in scenario.warnings:
                self._node.get_logger().warning(warning)
        else:
            self._runtime.restart(seed)
        self._loop.follow_scene()
        return self._runtime.status()

    def _reset(self, request: Any) -> StepReport:
        report = self._runtime.reset(from_message(request.config, SceneConfig))
        self._loop.follow_scene()
        return report

    def _restart(self, _request: Any) -> StepReport:
        report = self._runtime.restart()
        self._loop.follow_scene()
        return report

    def _set_time_scale(self, request: Any) -> Status:
        self._runtime.set_time_scale(request.time_scale)
        return self._runtime.status()

    def _restore(self, request: Any) -> StepReport:
        report = self._runtime.restore(from_message(request.snapshot, Snapshot).data)
        self._loop.follow_scene()
        return report

    async def _step(self, request: Any) -> StepReport:
        orders = [from_message(order, Order) for order in request.orders]
        run = self._runtime.step(orders, time.monotonic(), request.episode)
        return await self._loop.run(run)

    def _look(self, request: Any) -> Frame:
        return self._runtime.look(
            request.agent_id, request.mode, request.width, request.height, request.vertical_fov_deg
        )

    def _drive(self, request: Any) -> Status:
        self._runtime.operate(from_message(request.order, Order), time.monotonic())
        return self._runtime.status()

    def _set_accessories(self, request: Any) -> Status:
        self._runtime.set_accessories(from_message(request.order, Order))
        return self._runtime.status()

    def _start_autopilot(self, request: Any) -> PilotStatus:
        start_autopilot(self._runtime, request.agent_id, settings_of(request.settings))
        return self._autopilot_status(request)

    def _stop_autopilot(self, request: Any) -> PilotStatus:
        stop_autopilot(self._runtime, request.agent_id, request.reason)
        return self._autopilot_status(request)

    def _autopilot_status(self, request: Any) -> PilotStatus:
        return autopilot_status(self._runtime, request.agent_id)

    def _read_traces(self, request: Any) -> TraceReport:
        return self._runtime.recorders.read(from_message(request.request, TraceRequest))

    def _replay(self, request: Any) -> ReplayStatus:
        asked = from_message(request.request, ReplayRequest)
        return self._runtime.player.answer(asked, time.monotonic())

    def _inject_fault(self, request: Any) -> Status:
        inject(self._runtime.require_scene(), from_message(request.fault, Fault))
        return self._runtime.status()


def main() -> None:
    with (
        running_node("sim_runtime", sends_pictures=True) as node,
        contextlib.closing(start_runtime(node)) as runtime,
    ):
        warm_up()
        SimRuntime(node, WorldLoop(node, runtime))
        with serving_stop(node, runtime):
            spin_until_signal(node)
