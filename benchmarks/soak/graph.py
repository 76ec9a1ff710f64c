"""What only the ROS 2 graph meets: entities and listeners that come and go, and killed nodes."""

import contextlib
import os
import signal
from collections.abc import Callable, Iterator
from typing import Any

import httpx
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from sensor_msgs.msg import Image
from simulation_interfaces.msg import Result
from simulation_interfaces.srv import DeleteEntity, SpawnEntity

from benchmarks import servers
from benchmarks.errors import BenchmarkError
from benchmarks.soak.target import PATIENCE_S, Target, await_true
from benchmarks.soak.work import load

_VEHICLES = ("vehicle.ks0223.v1", "vehicle.quadrotor.v1", "vehicle.sedan.v1")
_ACTIVITIES = ("front", "solver", "drone", "traffic")
_KILLED_THROUGHOUT = 2


@contextlib.contextmanager
def _visiting(target: Target) -> Iterator[tuple[Node, Callable[[Any, str], None]]]:
    """A new DDS participant, and a way to spin it until something holds."""
    os.environ.update(servers.DDS)
    context = rclpy.Context()
    context.init()
    node = Node(target.fresh_name().replace("-", "_"), context=context)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)

    def until(holds: Callable[[], object], what: str) -> None:
        await_true(lambda: executor.spin_once(0.2) or holds(), what, pause_s=0)

    try:
        yield node, until
    finally:
        executor.shutdown()
        node.destroy_node()
        context.shutdown()


def spawns(target: Target) -> None:
    """Into a playing scene. Each new vehicle's camera is listened to before it is deleted."""
    load(target, "corridor")
    target.post("/play")
    with _visiting(target) as (node, until):
        spawning = node.create_client(SpawnEntity, "/uavsim/spawn_entity")
        deleting = node.create_client(DeleteEntity, "/uavsim/delete_entity")

        def call(client: Any, request: Any) -> None:
            client.wait_for_service(PATIENCE_S)
            until((answer := client.call_async(request)).done, client.srv_name)
            if (result := answer.result().result).result != Result.RESULT_OK:
                raise BenchmarkError(f"{client.srv_name}: {result.error_message}")

        for vehicle_id in _VEHICLES * 2:
            name, pictures = target.fresh_name().replace("-", "_"), []
            request = SpawnEntity.Request(name=name)
            getattr(request, "entity_resource", request).uri = vehicle_id  # it moved in version 2
            request.initial_pose.pose.position.x = target.random.uniform(20, 40)
            call(spawning, request)
            topic = f"/uavsim/{name}/camera/front/image_raw"
            listener = node.create_subscription(Image, topic, pictures.append, 1)
            until(pictures.__len__, f"a picture on {topic}")
            node.destroy_subscription(listener)
            call(deleting, DeleteEntity.Request(entity=name))
            target.done["vehicles spawned and deleted"] += 1


def _all_move(target: Target) -> None:
    moved: set[str] = set()

    def look() -> bool:
        with contextlib.suppress(BenchmarkError, httpx.HTTPError):  # a node is still away
            target.post("/play")
            agents = target.get("/state").json()["agents"]
            moved.update(a["agentId"].split("-")[0] for a in agents if a["state"]["speed"] > 0.05)
        return moved.issuperset(_ACTIVITIES)

    await_true(look, "every activity of the showcase to move")


def kills(target: Target) -> None:
    """Every node in the first round. After that only two, since a new process would hide a leak."""
    if target.victims:
        names = [target.victims[target.done["nodes killed"] % len(target.victims)]]
    else:
        names = sorted(servers.nodes_of(target.server))
        target.victims = target.random.sample(names, _KILLED_THROUGHOUT)
    for name in names:
        _kill(target, name)


def _kill(target: Target, name: str) -> None:
    """In the playing showcase, which then has to go on."""
    nodes = servers.nodes_of(target.server)
    load(target, "showcase")
    _all_move(target)
    os.kill(nodes[name], signal.SIGKILL)
    target.done["nodes killed"] += 1
    await_true(lambda: servers.nodes_of(target.server).get(name, nodes[name]) != nodes[name], name)
    with _visiting(target) as (node, until):
        reports: list[Any] = []
        node.create_subscription(DiagnosticArray, "/diagnostics", reports.append, 10)
        own = f"/uavsim/{name}"
        until(
            lambda: any(s.name == own for one in reports for s in one.status), f"{name} to report"
        )
    _all_move(target)
