"""The runtime of the graph, reached through its services from an asyncio loop."""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from rclpy.node import Node
from std_srvs.srv import Trigger
from uavsim_msgs import msg, srv

from uavsim.autopilot.status import PilotStatus
from uavsim.errors import NoSceneError, UnavailableError
from uavsim.nodes.bridge.subsystem_links import GraphFleetLink, GraphV2xLink, SameServer
from uavsim.nodes.convert import from_message, raise_if_error, settings_message, to_message
from uavsim.nodes.diagnostics import ERROR, OK, Diagnosis, diagnose
from uavsim.nodes.names import MIRROR_TOPIC
from uavsim.sim.command import Order
from uavsim.sim.config import SceneConfig, Settings
from uavsim.sim.listing import Listing
from uavsim.sim.mirror import Mirror, MirrorOrder
from uavsim.sim.reports import Frame, Snapshot, Status, StepReport
from uavsim.sim.scenery import Scenery, WorldState
from uavsim.sim.traces import ReplayRequest, ReplayStatus, TraceReport, TraceRequest

Result = TypeVar("Result")

_SERVICES = {
    "reset": srv.Reset,
    "step": srv.Step,
    "observe": srv.Observe,
    "snapshot": srv.TakeSnapshot,
    "restore": srv.Restore,
    "get_status": srv.GetStatus,
    "get_listing": srv.GetListing,
    "look": srv.Look,
    "get_scenery": srv.GetScenery,
    "get_glance": srv.GetGlance,
    "read_traces": srv.ReadTraces,
    "replay": srv.Replay,
    "restart": srv.Restart,
    "set_time_scale": srv.SetTimeScale,
    **dict.fromkeys(("drive", "set_accessories"), srv.Drive),
    **dict.fromkeys(("autopilot/start", "autopilot/stop", "autopilot/get_status"), srv.Autopilot),
    **dict.fromkeys(
        ("play", "unpause", "pause", "emergency_stop", "clear_emergency_stop"), Trigger
    ),
}
_QUICK_CALL_S = 0.01  # so long a call may hold the loop; a slower one lets other requests pass
_MOST_AGENTS_ON_THE_LOOP = 64
_SPIN_S = 0.002
_IDLE_SPIN_S = 0.05
_LONGEST_CALL_S = 120.0


async def _converted(agents: int, convert: Callable[..., Result], *arguments: object) -> Result:
    """For many agents on a thread, so that a stop gets through meanwhile."""
    if agents > _MOST_AGENTS_ON_THE_LOOP:
        return await asyncio.to_thread(convert, *arguments)
    return convert(*arguments)


class GraphLink:
    """It spins the node on the loop itself: handing replies between threads is slower."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._calls = self._unanswered = 0
        diagnose(node, self._diagnosis)
        self._clients = {name: node.create_client(kind, name) for name, kind in _SERVICES.items()}
        self._mirrors = node.create_publisher(msg.MirrorOrder, MIRROR_TOPIC, 10)
        self._executor = node.executor
        self.fleet = GraphFleetLink(node)
        self.v2x = GraphV2xLink(node)

    def _finds_runtime(self) -> bool:
        return all(client.service_is_ready() for client in self._clients.values())

    def wait_for_runtime(self) -> None:
        """As `start` does, for a caller that has no loop yet."""
        while not self._finds_runtime():
            self._executor.spin_once(0)
            time.sleep(_IDLE_SPIN_S)

    async def start(self) -> None:
        """Wait for the runtime however long it takes: a first start compiles the kernels."""
        self._idler = asyncio.create_task(self._answer_parameter_requests())
        while not self._finds_runtime():
            await asyncio.sleep(0.02)

    def _diagnosis(self) -> Diagnosis:
        values = {"runtime_calls": self._calls, "unanswered_calls": self._unanswered}
        if not self._clients["get_status"].service_is_ready():
            return Diagnosis(ERROR, "sim_runtime is not running", values)
        return Diagnosis(OK, "linked to sim_runtime", values)

    async def _answer_parameter_requests(self) -> None:
        while True:
            self._executor.spin_once(0)
            await asyncio.sleep(_IDLE_SPIN_S)

    async def status(self) -> Status:
        return await self._ask("get_status", Status)

    async def listing(self) -> Listing:
        return await self._ask("get_listing", Listing)

    async def reset(self, config: SceneConfig) -> StepReport:
        packed = await _converted(len(config.agents), to_message, config, msg.SceneConfig)
        return await self._ask("reset", StepReport, config=packed)

    async def step(self, orders: Sequence[Order], episode: int = 0) -> StepReport:
        packed = await _converted(
            len(orders), lambda: [to_message(one, msg.Order) for one in orders]
        )
        return await self._ask("step", StepReport, orders=packed, episode=episode)

    async def observe(self, agent_id: str) -> StepReport:
        return await self._ask("observe", StepReport, agent_id=agent_id)

    async def scenery(self) -> Scenery:
        return await self._ask("get_scenery", Scenery)

    async def world_state(self, agent_id: str) -> WorldState:
        return await self._ask("get_glance", WorldState, agent_id=agent_id)

    async def restart(self) -> StepReport:
        return await self._ask("restart", StepReport)

    async def set_time_scale(self, time_scale: float) -> None:
        await self._ask("set_time_scale", Status, time_scale=float(time_scale))

    async def snapshot(self) -> bytes:
        return (await self._ask("snapshot", Snapshot)).data

    async def restore(self, snapshot: bytes) -> StepReport:
        return await self._ask(
            "restore", StepReport, snapshot=to_message(Snapshot(snapshot), msg.Snapshot)
        )

    async def set_playing(self, playing: bool) -> None:
        await self._trigger("play" if playing else "pause")

    async def unpause(self) -> None:
        await self._trigger("unpause")

    async def _trigger(self, service: str) -> None:
        response = await self._call(service)
        if not response.success:
            raise NoSceneError(response.message)

    async def set_emergency_stop(self, engaged: bool) -> None:
        await self._call("emergency_stop" if engaged else "clear_emergency_stop")

    async def drive(self, order: Order) -> None:
        await self._ask("drive", Status, order=to_message(order, msg.Order))

    async def set_accessories(self, order: Order) -> None:
        await self._ask("set_accessories", Status, order=to_message(order, msg.Order))

    async def mirror(self, agent_id: str, mirror: Mirror) -> None:
        self._mirrors.publish(to_message(MirrorOrder(agent_id, mirror), msg.MirrorOrder))

    async def look(
        self,
        agent_id: str,
        mode: str,
        width: int,
        height: int,
        vertical_fov_deg: float | None = None,
    ) -> Frame:
        return await self._ask(
            "look",
            Frame,
            agent_id=agent_id,
            mode=mode,
            width=width,
            height=height,
            vertical_fov_deg=float(vertical_fov_deg or 0),
        )

    async def start_autopilot(self, agent_id: str, settings: Settings) -> None:
        packed = settings_message(settings)
        await self._ask("autopilot/start", PilotStatus, agent_id=agent_id, settings=packed)

    async def stop_autopilot(self, agent_id: str, reason: str) -> None:
        await self._ask("autopilot/stop", PilotStatus, agent_id=agent_id, reason=reason)

    async def read_traces(self, request: TraceRequest) -> TraceReport:
        packed = to_message(request, msg.TraceRequest)
        return await self._ask("read_traces", TraceReport, request=packed)

    async def replay(self, request: ReplayRequest) -> ReplayStatus:
        packed = to_message(request, msg.ReplayRequest)
        return await self._ask("replay", ReplayStatus, request=packed)

    async def autopilot_status(self, agent_id: str) -> PilotStatus:
        return await self._ask("autopilot/get_status", PilotStatus, agent_id=agent_id)

    async def _ask(self, service: str, result_type: type[Result], **fields: object) -> Result:
        response = await self._call(service, **fields)
        raise_if_error(response.error)
        agents = len(response.result.agents) if result_type is StepReport else 0
        return await _converted(agents, from_message, response.result, result_type)

    async def _call(self, service: str, **fields: object) -> Any:
        client, started_s = self._clients[service], time.monotonic()
        self._calls += 1
        server = SameServer(self._node, client)
        self._executor.expect(client)
        call = client.call_async(client.srv_type.Request(**fields))
        while not call.done():
            waited_s = time.monotonic() - started_s
            if waited_s < _QUICK_CALL_S:
                self._executor.spin_once(_SPIN_S)
            elif server.is_there() and waited_s < _LONGEST_CALL_S:
                await asyncio.sleep(_SPIN_S)
                self._executor.spin_once(0)
            else:
                client.remove_pending_request(call)
                self._unanswered += 1
                raise UnavailableError("The node sim_runtime is not answering.")
        return call.result()
