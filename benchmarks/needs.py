"""What a row needs from the machine, and how to get it."""

import ctypes.util
import importlib.util
import os
import shutil
from collections.abc import Callable
from typing import NamedTuple


def find_chromium() -> str | None:
    """The headless shell comes first: without a browser's windows, a page costs half as much."""
    names = ("chromium-headless-shell", "chromium", "chromium-browser")
    return next(filter(None, map(shutil.which, names)), None)


class Need(NamedTuple):
    what: str
    cure: str
    is_met: Callable[[], object]

    def __str__(self) -> str:
        return f"{self.what} is missing. {self.cure}"


def _package(module: str, name: str) -> Need:
    return Need(name, "Run: pip install -e '.[bench]'", lambda: importlib.util.find_spec(module))


def _library(name: str, debian_package: str) -> Need:
    cure = f"Run: sudo apt install {debian_package}"
    return Need(f"lib{name}", cure, lambda: ctypes.util.find_library(name))


MUJOCO = (_package("mujoco", "MuJoCo"), _library("OSMesa", "libosmesa6"))
MINIWORLD = (
    _package("miniworld", "Miniworld"),
    _library("EGL", "libegl1"),
    _library("EGL_mesa", "libegl-mesa0 libgl1-mesa-dri"),
    _library("GL", "libgl1"),
    _library("GLU", "libglu1-mesa"),
)
ROTORPY = (_package("rotorpy", "RotorPy"), _package("torchdiffeq", "RotorPy's batch"))
TORCH = Need("PyTorch", "Run: pip install -e '.[train]'", lambda: importlib.util.find_spec("torch"))
IRSIM = (_package("irsim", "IR-SIM"),)
TRIMESH = Need(
    "trimesh", "Run: pip install -e '.[test]'", lambda: importlib.util.find_spec("trimesh")
)
SUMO = Need("SUMO", "Run: pip install -e '.[sumo]'", lambda: importlib.util.find_spec("libsumo"))
BROWSER = (
    Need(
        "Playwright",
        "Run: pip install -e '.[test]'",
        lambda: importlib.util.find_spec("playwright"),
    ),
    Need("Chromium", "Run: sudo apt install chromium", find_chromium),
)
TWO_CORES = Need(
    "A second core", "Use a machine with two.", lambda: len(os.sched_getaffinity(0)) >= 2
)
ROS = Need(
    "ROS 2, or uavsim's build for it,",
    "With ROS 2 installed, run: make bench",
    lambda: shutil.which("ros2") and importlib.util.find_spec("uavsim_msgs"),
)
