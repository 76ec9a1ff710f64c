"""The graph's fleet and V2X, reached from an asyncio loop. Nothing travels unless somebody asks."""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from rclpy.action import ActionClient
from rclpy.node import Node
from std_srvs.srv import Trigger
from uavsim_msgs import action, msg, srv

from uavsim.behavior.link import TrafficFigures
from uavsim.behavior.picture import AttackStatus, V2xPicture
from uavsim.control.fleet.mission import MissionStep
from uavsim.control.fleet.picture import FleetPicture
from uavsim.errors import InputError, UnavailableError
from uavsim.nodes.convert import from_message, raise_if_error, to_message
from uavsim.parking.link import Fault, no_drives
from uavsim.scenario.ros_names import ros_names
from uavsim.sim.reports import Status

Result = TypeVar("Result")

_SPIN_S = 0.004
_DISCOVERY_S = 3.0
_PATIENCE_S = 20.0  # a long mission takes seconds to plan


class SameServer:
    """Make it before a request. DDS counts a killed server for seconds, beside its successor."""

    def __init__(self, node: Node, client: Any) -> None:
        self._node, self._client = node, client
        self._count = node.count_services(client.service_name)

    def is_there(self) -> bool:
        before, self._count = self._count, self._node.count_services(self._client.service_name)
        return self._count <= before and bool(self._client.service_is_ready())


class _Caller:
    """Makes each client when it is first needed, since most launches never need any."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._clients: dict[str, Any] = {}

    async def until(self, holds: Callable[[], bool], owner: str, patience_s: float) -> None:
        deadline_s = time.monotonic() + patience_s
        while not holds():
            if time.monotonic() > deadline_s:
                raise UnavailableError(f"The node {owner} is not answering.")
            await asyncio.sleep(_SPIN_S)
            self._node.executor.spin_once(0)

    async def call(self, owner: str, kind: Any, name: str, /, **fields: object) -> Any:
        if name not in self._clients:
            self._clients[name] = self._node.create_client(kind, name)
        client = self._clients[name]
        await self.until(client.service_is_ready, owner, _DISCOVERY_S)
        server = SameServer(self._node, client)
        call = client.call_async(kind.Request(**fields))
        try:
            await self.until(lambda: call.done() or not server.is_there(), owner, _PATIENCE_S)
        finally:
            client.remove_pending_request(call)
        if not call.done():
            raise UnavailableError(f"The node {owner} has ended.")
        return call.result()

    async def ask(
        self, owner: str, kind: Any, name: str, result_type: type[Result], /, **fields: object
    ) -> Result:
        response = await self.call(owner, kind, name, **fields)
        raise_if_error(response.error)
        return from_message(response.result, result_type)

    async def trigger(self, owner: str, name: str) -> None:
        response = await self.call(owner, Trigger, name)
        if not response.success:
            raise InputError(response.message)


class GraphFleetLink:
    def __init__(self, node: Node) -> None:
        self._node, self._caller = node, _Caller(node)
        self._missions: ActionClient | None = None

    async def look(self) -> FleetPicture:
        return await self._caller.ask("fleet_controller", srv.GetFleet, "fleet/look", FleetPicture)

    async def run(self, steps: Sequence[MissionStep]) -> None:
        """The action accepts every goal, so feedback is the sign that this one has begun."""
        until, owner = self._caller.until, "fleet_controller"
        self._missions = self._missions or ActionClient(
            self._node, action.RunMission, "fleet/run_mission"
        )
        await until(self._missions.server_is_ready, owner, _DISCOVERY_S)
        begun = asyncio.Event()
        goal = action.RunMission.Goal(steps=[to_message(step, msg.MissionStep) for step in steps])
        sent = self._missions.send_goal_async(goal, lambda _feedback: begun.set())
        await until(sent.done, owner, _PATIENCE_S)
        ended = sent.result().get_result_async()
        await until(lambda: begun.is_set() or ended.done(), owner, _PATIENCE_S)
        # A mission that began has steps, however soon it ended.
        if not (begun.is_set() or (status := ended.result().result.status).step_count):
            raise InputError(status.reason)

    async def cancel(self) -> None:
        await self._caller.call("fleet_controller", Trigger, "fleet/cancel")

    async def reinitialise(self) -> None:
        await self._caller.trigger("state_estimator", "fleet/reinitialise")

    async def inject(self, fault: Fault) -> None:
        packed = to_message(fault, msg.Fault)
        await self._caller.ask("sim_runtime", srv.InjectFault, "inject_fault", Status, fault=packed)

    async def clear_fault(self, agent_id: str) -> None:
        await self._tell_chassis(agent_id, "clear_fault")

    async def enable(self, agent_id: str) -> None:
        await self._tell_chassis(agent_id, "enable")

    async def _tell_chassis(self, agent_id: str, verb: str) -> None:
        status = await self._caller.ask("sim_runtime", srv.GetStatus, "get_status", Status)
        names = dict(zip(status.agent_ids, ros_names(status.agent_ids), strict=True))
        fleet = await self.look()
        if not (
            fleet.has_drives and agent_id in names.keys() & {m.agent_id for m in fleet.members}
        ):
            raise no_drives(agent_id)
        await self._caller.trigger("chassis_driver", f"{names[agent_id]}/chassis/{verb}")


class GraphV2xLink:
    def __init__(self, node: Node) -> None:
        self._ask = _Caller(node).ask

    async def look(self, node_id: str = "") -> V2xPicture:
        return await self._ask(
            "behavior_services", srv.GetV2x, "behavior/look", V2xPicture, node_id=node_id
        )

    async def traffic(self) -> TrafficFigures:
        return await self._ask("sim_runtime", srv.GetTraffic, "get_traffic", TrafficFigures)

    async def start_attack(self, name: str) -> AttackStatus:
        return await self._switch("behavior/start_attack", name)

    async def stop_attack(self, name: str) -> AttackStatus:
        return await self._switch("behavior/stop_attack", name)

    async def _switch(self, service: str, name: str) -> AttackStatus:
        return await self._ask(
            "behavior_services", srv.SwitchAttack, service, AttackStatus, name=name
        )
