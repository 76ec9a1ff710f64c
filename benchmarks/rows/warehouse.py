"""A Gazebo world with a URDF robot, and how loading grows with the triangles."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import yaml

from benchmarks.brief import sized
from benchmarks.results import Result, at_most, multiple
from benchmarks.scene import CAMERA_ID, scene_of
from benchmarks.worker import call, race
from uavsim.sim.records import TICKS_PER_S
from uavsim.sim.world.models import MOST_TRIANGLES

FOLDER_VARIABLE = "UAVSIM_BENCH_FILES"
_FILES = ("small_warehouse.world", "turtlebot3_waffle.urdf", "gz_waffle.sdf.xacro")
_START = "The AWS warehouse with a TurtleBot 3, `rusim run` of 0.1 s"
_DRIVE = "The same, driving by its lidar, one core"
_CAMERA = "96×96 camera step in the AWS warehouse, one environment, one core"
_STARTS, _MOST_S, _LEAST_SPEED = 3, 5, 100


def _write_scenario(folder: Path, files: Sequence[str] = _FILES, **more: object) -> Path | None:
    """None unless the public files are in the folder that `FOLDER_VARIABLE` names."""
    if not (named := os.environ.get(FOLDER_VARIABLE)):
        return None
    found = [min(Path(named).resolve().rglob(name), default=None) for name in files]
    if None in found:
        return None
    world, *robot = found
    scenario = {
        "resourcePaths": [
            str(world.parents[2] / "models"),
            *(str(one.parents[2]) for one in robot[:1]),
        ],
        "world": {"sdf": str(world)},
        "vehicle": {"urdf": list(map(str, robot))} if robot else {},
    }
    (file := folder / "warehouse.yaml").write_text(yaml.safe_dump(scenario | more))
    return file


def _run_s(scenario: Path) -> float:
    command = [sys.executable, "-m", "uavsim.cli", "run", scenario, "--set", "sim.duration_s=0.1"]
    start_s = time.perf_counter()
    subprocess.run(command, capture_output=True, check=True, cwd=scenario.parent)
    return time.perf_counter() - start_s


def _absent(*works: str) -> Iterator[Result]:
    print(f"    Set {FOLDER_VARIABLE} to a folder that holds, at any depth: {', '.join(_FILES)}")
    return (Result(work, "skipped: its files are absent") for work in works)


def camera() -> Iterator[Result]:
    """The maze's robot, step and episode."""
    flags = {"sim.step_s": (maze := scene_of(CAMERA_ID)).step_s}
    flags["sim.duration_s"] = maze.step_s * maze.episode_steps
    with tempfile.TemporaryDirectory() as folder:
        if (file := _write_scenario(Path(folder), _FILES[:1], flags=flags)) is None:
            yield from _absent(_CAMERA)
            return
        scene = scene_of(CAMERA_ID, scenario=str(file))
        ours, mujoco = race(
            ("workloads.environments:camera_single", scene, str(file)),
            ("peers.mujoco_camera:camera", scene),
            cores=1,
        )
    yield multiple(_CAMERA, ours, "MuJoCo", mujoco, 4)


def _real_files(folder: Path) -> Iterator[Result]:
    if (scenario := _write_scenario(folder)) is None:
        yield from _absent(_START, _DRIVE)
        return
    (ticks_per_s,) = race(("workloads.imported:wander", scenario), cores=1)  # it compiles, too
    start_s = statistics.median(_run_s(scenario) for _ in range(_STARTS))
    yield at_most(_START, start_s, _MOST_S, "s", 2)
    speed = ticks_per_s / TICKS_PER_S
    target = f"≥ {_LEAST_SPEED}×"
    yield Result(_DRIVE, f"{speed:.0f}× real time", target=target, met=speed >= _LEAST_SPEED)


def _write_hall(folder: Path, triangles: int) -> Path:
    """A scenario whose world is one glTF mesh: a wall 2 m high that winds round the origin."""
    import trimesh

    rows = 100
    columns = triangles // (2 * rows)
    angle_rad, z_m = np.meshgrid(
        np.linspace(0, np.pi * 2, columns + 1), np.linspace(0, 2, rows + 1)
    )
    away_m = 8 + np.sin(40 * angle_rad) * np.cos(5 * z_m)
    vertices_m = np.dstack([away_m * np.cos(angle_rad), z_m, away_m * np.sin(angle_rad)])
    first = np.arange(z_m.size).reshape(z_m.shape)[:-1, :-1].reshape(-1, 1)
    quads = first + np.array([0, 1, columns + 2, columns + 1])
    mesh = trimesh.Trimesh(vertices_m.reshape(-1, 3), quads, process=False)
    mesh.export(folder / f"{triangles}.glb")
    scenario = {
        "world": {"meshes": [{"file": f"{triangles}.glb"}]},
        "vehicle": {"params": {"lidar.enabled": True}},
    }
    (file := folder / f"{triangles}.yaml").write_text(yaml.safe_dump(scenario))
    return file


def imported() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as name:
        yield from _real_files(folder := Path(name))
        small = _write_hall(folder, 2000)
        for triangles in sized([MOST_TRIANGLES // share for share in (100, 10, 1)], [4000]):
            scenario = _write_hall(folder, triangles)
            load_s, peak_mb, kept_mb = call("workloads.imported:load", small, scenario, cores=1)
            figures = f"{load_s:.2f} s, {peak_mb:,.0f} MB at the peak, {kept_mb:,.0f} MB kept"
            yield Result(f"Loading a mesh of {triangles:,} triangles", figures)
