"""The node `sim_runtime`: the simulator."""

import contextlib
import functools
import time
from typing import Any

from rclpy.node import Node
from uavsim_msgs import srv

from uavsim.nodes.answering import answer, offer
from uavsim.nodes.shell import running_node, spin_until_signal
from uavsim.nodes.simulator.control import SimControl
from uavsim.nodes.simulator.emergency_stop import serving_stop
from uavsim.nodes.simulator.entities import SimEntities
from uavsim.nodes.simulator.standard_services import StandardServices
from uavsim.nodes.simulator.start import start_runtime
from uavsim.nodes.simulator.world_loop import WorldLoop
from uavsim.nodes.simulator.worlds import SimWorlds
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import operations
from uavsim.scenario.runtime.declaration import RUNTIME_NODE, Operation, all_operations
from uavsim.scenario.runtime.warm_up import warming_up
from uavsim.sim.reports import Snapshot, Status


class SimRuntime:
    """Offers the standard services, and every operation that has to wait for the simulator."""

    def __init__(self, node: Node, loop: WorldLoop) -> None:
        self._node, self._loop, self._runtime = node, loop, loop.runtime
        services = StandardServices(node, loop)
        for standard in (SimControl, SimEntities, SimWorlds):
            standard(services)
        answer(node, srv.ResetScenario, "reset_scenario", self._reset_scenario, services.turns)
        # These involve the other nodes.
        of_the_loop: dict[object, Any] = {
            operations.pause: loop.pause,
            operations.snapshot: self._snapshot,
            operations.restore: lambda snapshot: loop.restore(snapshot.data),
        }
        for one in all_operations(RUNTIME_NODE):
            if one.when != "at_once":
                work = of_the_loop.get(one) or functools.partial(self._perform, one)
                offer(node, one, work, services.turns if one.when == "after_step" else None)

    async def _perform(self, operation: Operation[..., Any], *arguments: object) -> object:
        result = operation.perform(self._runtime, time.monotonic(), *arguments)
        if operation.is_run:
            result = await self._loop.run(result)
        if operation.changes == "scene":
            self._loop.follow_scene()
        return result

    async def _snapshot(self) -> Snapshot:
        return Snapshot(await self._loop.snapshot())

    def _reset_scenario(self, request: Any) -> Status:
        """It reads any file that it is told to, so no front end offers it."""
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


def main() -> None:
    with running_node(RUNTIME_NODE, sends_pictures=True) as node:
        with warming_up(plays_at_once=True):
            runtime = start_runtime(node)
        with contextlib.closing(runtime):
            SimRuntime(node, WorldLoop(node, runtime))
            with serving_stop(node, runtime):
                spin_until_signal(node)
