"""The node `sim_runtime`: the simulator."""

import contextlib
import time
from collections.abc import Awaitable, Callable
from typing import Any

from rclpy.node import Node
from std_srvs.srv import Trigger
from uavsim_msgs import srv

from uavsim.autopilot.status import PilotStatus
from uavsim.errors import UavsimError
from uavsim.nodes.answering import answer
from uavsim.nodes.convert import error_to_message, from_message, settings_of, to_message
from uavsim.nodes.shell import (
    running_node,
    spin_until_signal,
)
from uavsim.nodes.simulator.control import SimControl
from uavsim.nodes.simulator.desk import Desk
from uavsim.nodes.simulator.entities import SimEntities
from uavsim.nodes.simulator.stage import Stage
from uavsim.nodes.simulator.start import start_runtime
from uavsim.nodes.simulator.worlds import SimWorlds
from uavsim.scenario.faults import inject
from uavsim.scenario.files import load_scenario
from uavsim.scenario.fleet_link import Fault
from uavsim.scenario.local_v2x_link import traffic_figures
from uavsim.scenario.warm_up import warm_up
from uavsim.sim.command import Order
from uavsim.sim.config import SceneConfig
from uavsim.sim.listing import Listing
from uavsim.sim.reports import Frame, Snapshot, Status, StepReport
from uavsim.sim.scenery import Glance, Scenery


class SimRuntime:
    def __init__(self, node: Node, stage: Stage) -> None:
        self._node, self._stage = node, stage
        self._runtime = runtime = stage.runtime
        self._desk = desk = Desk(node, stage)
        for standard in (SimControl, SimEntities, SimWorlds):
            standard(desk)

        in_turn = desk.in_turn
        self._serve(srv.ResetScenario, "reset_scenario", self._reset_scenario, in_turn)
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
        self._trigger("pause", stage.pause)
        self._trigger("emergency_stop", lambda: runtime.latch(True))
        self._trigger("clear_emergency_stop", lambda: runtime.latch(False))

    def _serve(
        self,
        service_type: type,
        name: str,
        work: Callable[[Any], Awaitable[object]],
        group: Any = None,
    ) -> None:
        async def handle(request: Any, response: Any) -> Any:
            try:
                async with self._turn(group):
                    response.result = to_message(await work(request), type(response.result))
            except Exception as error:
                response.error = error_to_message(error)
                self._stage.log_unforeseen(error)
            return response

        self._node.create_service(service_type, name, handle, callback_group=group)

    def _trigger(self, name: str, work: Callable[[], None], group: Any = None) -> None:
        async def handle(_request: Any, response: Any) -> Any:
            try:
                async with self._turn(group):
                    work()
                response.success = True
            except UavsimError as error:
                response.message = str(error)
            return response

        self._node.create_service(Trigger, name, handle, callback_group=group)

    def _turn(self, group: Any) -> contextlib.AbstractAsyncContextManager[None]:
        return self._desk.turn() if group else contextlib.nullcontext()

    async def _reset_scenario(self, request: Any) -> Status:
        seed = None if request.seed == request.OWN_SEED else request.seed
        if name := request.scenario.strip():
            scenario = load_scenario(name, seed)
            scenario.start(self._runtime)
            for warning in scenario.warnings:
                self._node.get_logger().warning(warning)
        else:
            self._runtime.restart(seed)
        self._stage.follow_scene()
        return self._runtime.status()

    async def _reset(self, request: Any) -> StepReport:
        report = self._runtime.reset(from_message(request.config, SceneConfig))
        self._stage.follow_scene()
        return report

    async def _restart(self, _request: Any) -> StepReport:
        report = self._runtime.restart()
        self._stage.follow_scene()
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
        self._stage.follow_scene()
        return report

    async def _step(self, request: Any) -> StepReport:
        run = self._runtime.step(
            [from_message(order, Order) for order in request.orders], time.monotonic()
        )
        return await self._stage.run(run)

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


def main() -> None:
    with running_node("sim_runtime") as node, contextlib.closing(start_runtime(node)) as runtime:
        warm_up()
        SimRuntime(node, Stage(node, runtime))
        spin_until_signal(node)
