"""The node `twin_link`: the twin protocol, with the graph's world."""

import asyncio
import contextlib
import os
import signal
from pathlib import Path
from typing import Any, cast

from rclpy.node import Node
from uavsim_msgs import msg

from uavsim.errors import InputError, quoted
from uavsim.latency import freeze_loaded
from uavsim.nodes.answering import serve_trigger
from uavsim.nodes.bridge.graph_link import GraphLink
from uavsim.nodes.diagnostics import ERROR, OK, WARN, Diagnosis, diagnose
from uavsim.nodes.respawn import on_same_ports
from uavsim.nodes.shell import (
    LATCHED,
    STEADY_CLOCK,
    finish_starting,
    ignore_signals,
    parameter,
    running_node,
)
from uavsim.nodes.twin.topics import TwinTopics
from uavsim.twin.framing import Framing
from uavsim.twin.motion import Gyro
from uavsim.twin.scenes import AGENT_ID
from uavsim.twin_service.scene_files import load_scenes
from uavsim.twin_service.service import TwinService
from uavsim.twin_service.sockets import LinkOptions, Sockets

_SHOW_AGAIN_S = 1.0


def _link_options(node: Node) -> LinkOptions:
    usual = os.environ.get("UAVSIM_TWIN_PORT", "")
    port = parameter(node, "port", usual, "Blank is 9000 or, if that is busy, a free one.").strip()
    if port and not port.isdecimal():
        raise InputError(f"the twin's port should be a number, not {quoted(port)}")
    return LinkOptions(
        parameter(node, "host", "127.0.0.1", "Any but loopback needs `allow`."),
        int(port) if port else None,
        [parameter(node, "allow", "", "Addresses and networks, split by spaces or commas.")],
        cast(Framing, parameter(node, "framing", "json", "On TCP: json, length or length-le.")),
        parameter(node, "reply_port", 0, "Where UDP replies go. 0 is the sender's own port."),
    )


def _diagnosis(twin: TwinService) -> Diagnosis:
    status = twin.status
    values = {
        "port": twin.port,
        "scene": status.scene.scene_id,
        "recording": status.recording.is_recording,
        "lost_frames": status.connection.data_loss_count,
    }
    if problem := status.error.message:
        level = ERROR if status.state == "error" else WARN
        return Diagnosis(level, f"{status.state}: {problem}", values)
    return Diagnosis(OK, status.state, values)


def _follow_scenes(node: Node, twin: TwinService) -> None:
    """A world that begins again has the twin at its spawn, and no frame may be due."""
    has_twin = False

    def show_again() -> None:
        if has_twin:
            twin.show_again()

    def on_scene(scene: Any) -> None:
        nonlocal has_twin
        has_twin = AGENT_ID in scene.status.agent_ids
        show_again()

    node.create_subscription(msg.Scene, "scene", on_scene, LATCHED)
    # A new simulator's scene can arrive before its subscription is matched, and that pose is lost.
    node.create_timer(_SHOW_AGAIN_S, show_again, clock=STEADY_CLOCK)


async def _serve(node: Node, link: GraphLink, twin: TwinService) -> None:
    signalled = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, signalled.set)
    ending = asyncio.create_task(signalled.wait())
    starting = asyncio.create_task(link.start())
    await asyncio.wait([ending, starting], return_when=asyncio.FIRST_COMPLETED)
    if not signalled.is_set():
        async with twin:
            node.get_logger().info(twin.sockets.greeting)
            await ending
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().remove_signal_handler(number)
        signal.signal(number, signal.SIG_IGN)


def main() -> None:
    with running_node("twin_link") as node:
        gyro = Gyro.parse(parameter(node, "gyro", "", "Steer by this IMU field, such as -gz."))
        file = parameter(node, "scenes", "", "A file of your own scenes and spawn points.")
        scenes = load_scenes(Path(file) if file else None)
        options = _link_options(node)
        sockets = on_same_ports(
            lambda port: Sockets(options._replace(port=port)),
            lambda opened: (opened.port,),
            options.port,
        )
        with contextlib.closing(sockets):
            link = GraphLink(node)
            twin = TwinService(link, sockets, scenes=scenes, gyro=gyro)
            twin.listeners.append(TwinTopics(node, sockets.port).publish)
            diagnose(node, lambda: _diagnosis(twin))
            _follow_scenes(node, twin)
            serve_trigger(node, "twin_link/finish", twin.finish)
            finish_starting(node)
            freeze_loaded()
            asyncio.run(_serve(node, link, twin))
    # The data is stored. A video may still be catching up, for as long as the launch will wait.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    twin.wait_for_videos()
    ignore_signals()
