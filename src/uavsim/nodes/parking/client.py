"""The fleet's operations that take more than one service call in the graph."""

import asyncio
import functools
from collections.abc import Sequence
from typing import Any

from rclpy.action import ActionClient
from std_srvs.srv import Trigger
from uavsim_msgs import action, msg

from uavsim.control.fleet.mission import MissionStep
from uavsim.errors import InputError
from uavsim.nodes.bridge.graph_link import DISCOVERY_S, PATIENCE_S, GraphLink
from uavsim.nodes.convert import to_message
from uavsim.parking import operations
from uavsim.scenario.ros_names import ros_names
from uavsim.scenario.runtime.declaration import Operation
from uavsim.scenario.runtime.operations import status


class FleetClient:
    """`calls` holds what a `GraphLink` does for each of these operations."""

    def __init__(self, link: GraphLink) -> None:
        self._link = link
        self._missions: ActionClient | None = None
        self.calls: dict[object, object] = {operations.run_mission: self._run_mission}
        for operation in (operations.clear_fault, operations.enable_drives):
            self.calls[operation] = functools.partial(self._tell_chassis, operation)

    async def _run_mission(self, steps: Sequence[MissionStep], fleet: str = "") -> None:
        """The action accepts every goal, so feedback is the sign that this one has begun."""
        until, name, owner = self._link.until, operations.run_mission.name, "fleet_controller"
        self._missions = self._missions or ActionClient(self._link.node, action.RunMission, name)
        await until(self._missions.server_is_ready, owner, DISCOVERY_S)
        begun = asyncio.Event()
        packed = [to_message(step, msg.MissionStep) for step in steps]
        goal = action.RunMission.Goal(steps=packed, fleet=fleet)
        sent = self._missions.send_goal_async(goal, lambda _feedback: begun.set())
        await until(sent.done, owner, PATIENCE_S)
        ended = sent.result().get_result_async()
        await until(lambda: begun.is_set() or ended.done(), owner, PATIENCE_S)
        # A mission that began has steps, however soon it ended.
        if not (begun.is_set() or (last := ended.result().result.status).step_count):
            raise InputError(last.reason)

    async def _tell_chassis(self, operation: Operation[..., Any], agent_id: str) -> None:
        agent_ids = (await self._link.call(status)).agent_ids
        names = dict(zip(agent_ids, ros_names(agent_ids), strict=True))
        fleets = (await self._link.call(operations.look_at_garage)).fleets
        driven = {one.agent_id for fleet in fleets if fleet.has_drives for one in fleet.members}
        if not (agent_id in driven and agent_id in names):
            raise operations.no_drives(agent_id)
        name = operation.name.replace("<agent>", names[agent_id])
        await self._link.request(operation, name, Trigger.Request())
