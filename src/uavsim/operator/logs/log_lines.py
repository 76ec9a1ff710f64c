"""The payloads of a log that tell how its vehicles moved: command traces and readings."""

import contextlib
import math
from typing import NamedTuple

import numpy as np
import orjson

from uavsim.errors import InputError
from uavsim.geometry.pose import Pose
from uavsim.geometry.wire import vector_from_wire
from uavsim.operator.events import Json
from uavsim.sim.records import TICKS_PER_S
from uavsim.sim.traces import COLUMNS, CommandTrace, pack_rows

POWER_KEY = "config.drive_speed_percent"
_MALFORMED = (ValueError, TypeError, LookupError, OverflowError)


class Traced(NamedTuple):
    time_s: float  # since 1970, just after the trace's end
    runtime: str  # its address
    client_ids: tuple[str, ...]  # of the sessions on that runtime
    trace: CommandTrace


class LoggedReading(NamedTuple):
    """Only a uavsim simulator's has `agent_id` and what follows it."""

    time_s: float  # since 1970
    client_id: str
    runtime_mode: str
    power_percent: float | None = None
    agent_id: str = ""
    tick: int = 0
    pose: Pose | None = None  # the position alone
    speed_mps: float = 0.0


def trace_payload(runtime: str, client_ids: list[str], trace: CommandTrace) -> Json:
    return {
        "runtime": runtime,
        "clientIds": client_ids,
        "agentId": trace.agent_id,
        "vehicleId": trace.vehicle_id,
        "trackId": trace.track_id,
        "episode": trace.episode,
        "startTick": trace.start_tick,
        "endTick": trace.end_tick,
        "startPose": list(trace.start_pose),
        "endPose": list(trace.end_pose),
        "channels": trace.channels,
        "rows": trace.table().tolist(),  # NaN is written as null
    }


def traced_of(time_s: float, payload: Json, place: str) -> Traced:
    """`payload` has folded keys."""
    try:
        agent_id, vehicle_id, track_id = (
            str(payload[key]) for key in ("agentid", "vehicleid", "trackid")
        )
        episode, start_tick, end_tick = (
            int(payload[key]) for key in ("episode", "starttick", "endtick")
        )
        start, end = (Pose._make(map(float, payload[key])) for key in ("startpose", "endpose"))
        channels = tuple(map(str, payload["channels"]))
        rows = np.array(payload["rows"], float)
        if rows.shape[1:] != (len(COLUMNS) + len(channels),):
            raise ValueError("its rows do not match its channels")
        trace = CommandTrace(
            agent_id, vehicle_id, track_id, episode,
            start_tick, end_tick, start, end, channels, pack_rows(rows),
        )  # fmt: skip
        trace.table()
        return Traced(time_s, str(payload["runtime"]), tuple(map(str, payload["clientids"])), trace)
    except _MALFORMED as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:100]
        raise InputError(f"{place}: the trace is damaged: {cause}") from None


def reading_of(time_s: float, payload: Json) -> LoggedReading:
    """As much as the payload has. Its keys are folded."""
    who = (str(payload.get(key) or "") for key in ("clientid", "runtimemode"))
    reading = LoggedReading(time_s, next(who), next(who))
    with contextlib.suppress(*_MALFORMED):
        if 0 <= (percent := float(payload["flat"][POWER_KEY])) <= 100:
            reading = reading._replace(power_percent=percent)
    with contextlib.suppress(*_MALFORMED):
        state = orjson.loads(payload["rawjson"])
        x, y, z, speed_mps = map(
            float, (*(state["pose"]["position"][axis] for axis in "xyz"), state["speed"])
        )
        if math.isfinite(x + y + z + speed_mps):
            reading = reading._replace(
                agent_id=str(state["agentId"]),
                tick=round(state["timestamp"] * TICKS_PER_S / 1000),
                pose=Pose(*vector_from_wire((x, y, z))),
                speed_mps=speed_mps,
            )
    return reading
