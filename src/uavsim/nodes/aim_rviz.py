"""`aim_rviz rviz2 -d FILE …`: fit that layout to the scene, and run the command."""

import math
import os
import re
import signal
import sys
import time
from pathlib import Path
from typing import Any

import yaml
from nav_msgs.msg import OccupancyGrid
from uavsim_msgs import msg

from uavsim.nodes.shell import LATCHED, running_node

_PATIENCE_S = 15.0  # a simulator that is still compiling, or is elsewhere, must not hold rviz2 up
_SPIN_S = 0.1
_MOST_CLIP_M = 10.0  # so that one can still zoom in on a junction of a town
_PITCH_RAD, _YAW_RAD = 0.9, 4.5  # from the south, so that north is up


def view_of(info: Any) -> dict[str, Any]:
    """The settings of an orbit view that shows all of a map with this `MapMetaData`."""
    width_m, height_m = info.width * info.resolution, info.height * info.resolution
    corner, distance_m = info.origin.position, math.hypot(width_m, height_m)
    return {
        "Distance": distance_m,
        "Focal Point": {"X": corner.x + width_m / 2, "Y": corner.y + height_m / 2, "Z": 0},
        "Near Clip Distance": min(distance_m / 50, _MOST_CLIP_M),  # any nearer, and paint flickers
        "Pitch": _PITCH_RAD,
        "Yaw": _YAW_RAD,
    }


def _for_primary(layout: str, scene: Any) -> str:
    """The layout's sensors are those of `ego`. Without one, the primary agent takes its place."""
    if not scene.agent_names or "ego" in scene.agent_names:
        return layout
    return re.sub(r"\bego/", f"{scene.agent_names[scene.status.primary] or 'ego'}/", layout)


def _first_map_and_scene() -> tuple[Any, Any] | None:
    maps, scenes = list[Any](), list[Any]()
    with running_node("aim_rviz") as node:
        node.create_subscription(OccupancyGrid, "map", maps.append, LATCHED)
        node.create_subscription(msg.Scene, "scene", scenes.append, LATCHED)
        deadline_s = time.monotonic() + _PATIENCE_S
        while not (maps and scenes) and time.monotonic() < deadline_s:
            node.executor.spin_once(_SPIN_S)
    return (maps[0], scenes[0]) if maps and scenes else None


def main() -> None:
    command = sys.argv[1:]
    if heard := _first_map_and_scene():
        (grid, scene), file = heard, Path(command[command.index("-d") + 1])
        layout = yaml.safe_load(_for_primary(file.read_text(encoding="utf-8"), scene))
        layout["Visualization Manager"]["Views"]["Current"] |= view_of(grid.info)
        file.write_text(yaml.safe_dump(layout, sort_keys=False), encoding="utf-8")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)  # rviz2 would inherit that they are ignored
    os.execvp(command[0], command)
