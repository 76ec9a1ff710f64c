"""The rows of the table, by the names that the command line takes."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from benchmarks.needs import (
    BROWSER,
    IRSIM,
    MINIWORLD,
    MUJOCO,
    ROTORPY,
    SUMO,
    TORCH,
    TRIMESH,
    TWO_CORES,
    Need,
)
from benchmarks.results import Result
from benchmarks.rows import (
    console,
    fleet,
    http,
    junction,
    memory,
    pictures,
    showcase,
    start,
    stepping,
    stop,
    training,
    transfer,
    twin,
    warehouse,
)


class Row(NamedTuple):
    measure: Callable[..., Iterator[Result]]
    needs: tuple[Need, ...] = ()
    is_long: bool = False  # it runs only when named, and takes --seconds


ROWS = {
    "camera": Row(stepping.camera, (*MUJOCO, *MINIWORLD)),
    "transfer": Row(transfer.maze_policy, MUJOCO),
    "train": Row(training.maze_policy, (TORCH, TWO_CORES)),
    "lidar": Row(stepping.lidar, IRSIM),
    "quadrotor": Row(stepping.quadrotors, ROTORPY),
    "threads": Row(stepping.threads, (TWO_CORES,)),
    "reward": Row(stepping.reward),
    "http": Row(http.small_frames),
    "jpeg": Row(http.large_frames),
    "stop": Row(stop.under_load, (TWO_CORES,)),
    "pictures": Row(pictures.delivered, (TWO_CORES,)),
    "crowd": Row(stepping.crowd),
    "fleet": Row(fleet.control_cycle),
    "plan": Row(fleet.planning),
    "valet": Row(fleet.two_fleets),
    "junction": Row(junction.managed),
    "signal": Row(junction.signal, (SUMO,)),
    "city": Row(junction.city, (SUMO,)),
    "warehouse": Row(warehouse.imported, (TRIMESH,)),
    "shelves": Row(warehouse.camera, (TRIMESH, *MUJOCO)),
    "console": Row(console.open_page, (*BROWSER, TWO_CORES)),
    "memory": Row(memory.peaks),
    "resets": Row(memory.growth),
    "start": Row(start.warm),
    "cold": Row(start.cold),
    "help": Row(start.command_help),
    "twin": Row(twin.recorded_drive, (TWO_CORES,), is_long=True),
    "showcase": Row(showcase.left_running, (TWO_CORES,), is_long=True),
}
