"""Steps a second inside one process."""

from collections.abc import Iterator

from benchmarks.results import Result, multiple
from benchmarks.scene import CAMERA_ID, LIDAR_ID, scene_of
from benchmarks.worker import race

_QUADROTORS = 4096


def camera() -> Iterator[Result]:
    scene = scene_of(CAMERA_ID)
    batch, mujoco, single, miniworld = race(
        ("workloads.environments:camera_batch", scene, 1),
        ("peers.mujoco_camera:camera", scene),
        ("workloads.environments:camera_single", scene),
        ("peers.miniworld_camera:camera", scene),
        cores=1,
    )
    yield multiple("96×96 camera step, batch of 64, one core", batch, "MuJoCo", mujoco, 14)
    yield multiple("96×96 camera step, one environment, one core", single, "MuJoCo", mujoco, 8)
    yield multiple("The same", single, "Miniworld", miniworld)


def lidar() -> Iterator[Result]:
    scene = scene_of(LIDAR_ID)
    batch, irsim, single = race(
        ("workloads.environments:lidar_batch", scene),
        ("peers.irsim_lidar:lidar", scene),
        ("workloads.environments:lidar_single", scene),
        cores=1,
    )
    work = f"{scene.beams}-beam lidar step"
    yield multiple(f"{work}, batch of 64, one core", batch, "IR-SIM's one", irsim)
    yield multiple(f"{work}, one environment, one core", single, "IR-SIM", irsim, 25)


def quadrotors() -> Iterator[Result]:
    """RotorPy's batch is at its best with a few thousand."""
    batch, their_batch, single, their_single = race(
        ("workloads.flight:rotor_commands", _QUADROTORS),
        ("peers.rotorpy_flight:batch", _QUADROTORS),
        ("workloads.flight:rotor_commands", 1),
        ("peers.rotorpy_flight:single",),
        cores=1,
    )
    work = f"Quadrotor tick, batch of {_QUADROTORS:,}, one core"
    yield multiple(work, batch, "RotorPy's batch", their_batch, 10)
    yield multiple("The same, one quadrotor", single, "RotorPy's one", their_single)


def reward() -> Iterator[Result]:
    scene, most = scene_of(LIDAR_ID), 0.05
    for what, env_id in ("lidar", LIDAR_ID), ("lidar and camera", CAMERA_ID):
        workload = ("workloads.environments:rewarded_batch", scene, env_id)
        own, shipped = race((*workload, True), (*workload, False), cores=1)
        yield Result(
            f"A NumPy reward of four terms, {what}, batch of 64, one core",
            f"{own:,.0f}/s",
            f"the shipped reward: {shipped:,.0f}/s",
            f"costs {1 - own / shipped:.1%}",
            f"< {most:.0%}",
            1 - own / shipped < most,
        )


def threads() -> Iterator[Result]:
    scene = scene_of(CAMERA_ID)
    two, one = race(
        ("workloads.environments:camera_batch", scene, 2),
        ("workloads.environments:camera_batch", scene, 1),
        cores=2,
    )
    yield multiple("96×96 camera step, batch of 64, two threads", two, "one thread", one, 1.7)


def crowd() -> Iterator[Result]:
    rates = race(("workloads.crowd:crowd", 1000), ("workloads.crowd:crowd", 100), cores=1)
    many_ms, few_ms = (1000 / per_s for per_s in rates)
    ratio, most = many_ms / few_ms, 12
    yield Result(
        "A step of 1,000 vehicles in one world, left to run, one core",
        f"{many_ms:.3f} ms",
        f"100 vehicles: {few_ms:.3f} ms",
        f"{ratio:.2f}×",
        f"≤ {most}×",
        ratio <= most,
    )
