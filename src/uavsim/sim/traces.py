"""Command traces: what a vehicle obeyed, tick by tick, whoever drove it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from uavsim.errors import InputError
from uavsim.geometry.pose import Pose, Twist, wrap_angle
from uavsim.sim.command import Command
from uavsim.sim.records import Array

# A row has these, then the vehicle's channels. NaN is "not given". `halts` is 1 if commands that
# latency had delayed were dropped just before.
COLUMNS = ("tick", "halts", "throttle", "steer", "brake", *Twist._fields)
TICK, HALTS, BRAKE = (COLUMNS.index(name) for name in ("tick", "halts", "brake"))
SAME_PLACE_M, SAME_HEADING_RAD = 0.02, math.radians(2.0)
LAST_TICK = 2**40
# Reasons for a replay's end that the runtime and the operator both give.
LATCHED, AUTOPILOT_STARTED = "the emergency stop was engaged", "the autopilot was started"


class CommandTrace(NamedTuple):
    """The commands that one vehicle obeyed over a span of ticks, and where they took it."""

    agent_id: str
    vehicle_id: str
    track_id: str
    episode: int
    start_tick: int
    end_tick: int
    start_pose: Pose
    end_pose: Pose
    channels: tuple[str, ...]
    rows: bytes  # little-endian float64: the command at `start_tick`, then a row for each change

    def table(self) -> Array:
        """The rows, read-only. A malformed trace raises `InputError`."""
        width = len(COLUMNS) + len(self.channels)
        if not self.rows or len(self.rows) % (8 * width):
            raise InputError(f"a trace should have rows of {width} numbers")
        table = np.frombuffer(self.rows, "<f8").reshape(-1, width)
        if not 0 <= self.start_tick <= self.end_tick < LAST_TICK:
            raise InputError("a trace's ticks are out of range")
        if not (np.diff(table[:, TICK], prepend=self.start_tick, append=self.end_tick) >= 0).all():
            raise InputError("a trace's ticks should rise from its start to its end")
        if np.isinf(table).any() or not np.isfinite([*self.start_pose, *self.end_pose]).all():
            raise InputError("a trace should hold finite numbers")
        if np.isnan(table[:, : BRAKE + 1]).any():
            raise InputError("each row of a trace should give throttle, steer and brake")
        return table


class TraceRequest(NamedTuple):
    reader: str  # any name that no other reader uses
    agent_ids: tuple[str, ...]  # a blank one is the primary agent; none ends the recording


class TraceReport(NamedTuple):
    traces: tuple[CommandTrace, ...]
    coasting: bool  # whether one of the vehicles is on its way to a halt in a playing world


class ReplayRequest(NamedTuple):
    """With traces it starts a replay, with a reason it ends one, and else it only asks."""

    replay_id: str
    # Their ticks count from now. Between two of one agent, it is put at the second's start.
    traces: tuple[CommandTrace, ...] = ()
    speed: float = 1.0  # multiplies the world's speed while it runs
    stop_reason: str = ""


class ReplayStatus(NamedTuple):
    """The offsets from the recorded poses are those of the agent that ended furthest off."""

    is_running: bool
    elapsed_ticks: int = 0
    time_scale: float = 1.0
    stop_reason: str = ""  # blank if it ran to its end
    agent_id: str = ""
    start_offset_m: float = 0.0
    end_offset_m: float = 0.0
    end_turn_rad: float = 0.0


def pack_rows(rows: Sequence[Sequence[float]] | Array) -> bytes:
    return np.asarray(rows, "<f8").tobytes()


def row_of(tick: int, command: Command, channels: Sequence[str]) -> list[float]:
    twist = command.twist or (math.nan,) * len(Twist._fields)
    own = (float(command.extensions.get(channel, math.nan)) for channel in channels)
    return [tick, 0.0, command.throttle, command.steer, command.brake, *twist, *own]


def command_of(row: Sequence[float], channels: Sequence[str]) -> Command:
    _, _, throttle, steer, brake, *twist = row[: len(COLUMNS)]
    own = zip(channels, row[len(COLUMNS) :], strict=True)
    return Command(
        throttle,
        steer,
        brake,
        None if any(map(math.isnan, twist)) else Twist(*twist),
        {channel: value for channel, value in own if not math.isnan(value)},
    )


def offset_between(pose: Pose, other: Pose) -> tuple[float, float]:
    """The distance in metres, and the angle between the headings in radians."""
    return math.dist(pose[:3], other[:3]), abs(wrap_angle(pose.yaw_rad - other.yaw_rad))


def is_same_place(offset_m: float, turn_rad: float) -> bool:
    return offset_m <= SAME_PLACE_M and turn_rad <= SAME_HEADING_RAD
