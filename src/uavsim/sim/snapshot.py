"""The changing state of a simulation as plain data, and the container that snapshots travel in.

A snapshot is gzipped JSON. Arrays are stored field by field under their names, so a later version
can add fields and still read it. All that does not change is built again from the seed.
"""

import base64
import contextlib
import gzip
import json
import math
import re
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from uavsim.errors import InputError
from uavsim.sim.physics.motion import settle_world
from uavsim.sim.records import FIRST_CHANNEL, TICKS_PER_S, Array
from uavsim.sim.simulation import Simulation

VERSION = 2  # 1 held nothing of participants but their slots
LARGEST_BYTES = 256 * 2**20  # unpacked
MOST_VALUES = 4_000_000  # each takes some 70 bytes once it is parsed

Json = dict[str, Any]

# Kernels trust these as indices and sizes, so they come from the rebuilt scene, never from a file.
_FIXED_FIELDS = frozenset({
    "layout", "first_body", "body_count", "largest_radius_m", "half_length_m", "half_width_m",
    "height_m", "radius_m", "clearance_m", "half_wheelbase_m", "latency_ticks", "waypoint_count",
    "bucket_first", "bucket_next", "bucket_stride",
})  # fmt: skip
_COMMANDS = ("commands", "applied", "queue")
_LARGEST_NUMBER = 1e12
_TIME_IN_TICKS = re.compile(
    r"sim\.(step|duration)_s|(detour|link)\.(latency|\w+_at|\w+_for|\w+_until)_s"
    r"|(tracks\.[^.]+\.)?(city|intersection)\.(green|yellow|all_red|cycle)_s"
)


def pack(kind: str, content: Json) -> bytes:
    document = {"format": f"uavsim.{kind}", "version": VERSION, **content}
    text = json.dumps(document).encode()
    _check_size(text)  # now, while the run can still be saved in another way
    return gzip.compress(text, compresslevel=1, mtime=0)


def _check_size(text: bytes) -> None:
    if len(text) > LARGEST_BYTES:
        raise InputError(f"The snapshot is larger than the limit of {LARGEST_BYTES // 2**20} MiB.")
    if sum(map(text.count, (b",", b"[", b"{"))) > MOST_VALUES:
        raise InputError(f"The snapshot holds more than the limit of {MOST_VALUES} values.")


@contextlib.contextmanager
def unpacked(kind: str, data: bytes) -> Iterator[Json]:
    """A snapshot's content. Whatever in it turns out to be malformed becomes an `InputError`."""
    try:
        stream = zlib.decompressobj(zlib.MAX_WBITS | 16)
        text = stream.decompress(data, LARGEST_BYTES + 1)
        _check_size(text)
        if not stream.eof:
            raise InputError("The snapshot is cut short.")
        document = json.loads(text)
        if document["format"] != f"uavsim.{kind}":
            raise InputError(f"This is not a snapshot of a uavsim {kind}.")
        if document["version"] > VERSION:
            raise InputError("The snapshot was made by a newer uavsim.")
        recipe = document.keys() & {"config", "overrides", "spawned", "made_with"}
        yield document | {part: _on_whole_ticks(document[part]) for part in recipe}
    except InputError:
        raise
    except (
        zlib.error,
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise InputError(
            f"The snapshot is damaged: {type(error).__name__}: {error}"[:200]
        ) from None


def _on_whole_ticks(value: Any, key: str = "") -> Any:
    """A stored snapshot may name a time between ticks. Its run had the rounded one."""
    if isinstance(value, dict):
        return {name: _on_whole_ticks(part, name) for name, part in value.items()}
    if isinstance(value, list):
        return [_on_whole_ticks(part, key) for part in value]
    if key == "overrides" and isinstance(value, str):  # an environment's, as KEY=VALUE
        name, _, text = value.partition("=")
        return f"{name}={_on_whole_ticks(text, name)}"
    if not _TIME_IN_TICKS.fullmatch(key):
        return value
    try:
        ticks = float(value) * TICKS_PER_S
        whole = max(1, math.floor(ticks + 0.5 + 1e-9)) if key.startswith("sim.") else round(ticks)
    except (ValueError, OverflowError):  # blank, or for a vehicle that the scene lacks
        return value
    return value if abs(whole - ticks) < 1e-7 else str(whole / TICKS_PER_S)


def _columns(arrays: Mapping[str, Array]) -> dict[str, Array]:
    columns: dict[str, Array] = {}
    for name, array in arrays.items():
        if array.dtype.names:
            fixed = _FIXED_FIELDS if name.startswith(("worlds", "bodies")) else ()
            fields = (field for field in array.dtype.names if field not in fixed)
            columns |= _columns({f"{name}/{field}": array[field] for field in fields})
        else:
            columns[name] = array
    return columns


def save_arrays(arrays: Mapping[str, Array]) -> Json:
    return {
        name: base64.b64encode(column.tobytes()).decode()
        for name, column in _columns(arrays).items()
    }


def load_arrays(arrays: Mapping[str, Array], saved: Json) -> None:
    columns = _columns(arrays)
    for name, text in saved.items():
        column = columns[name]
        values = np.frombuffer(base64.b64decode(text, validate=True), column.dtype)
        if name in _COMMANDS and column.size:  # a vehicle may have gained channels since
            given = max(len(values) // math.prod(column.shape[:-1]), FIRST_CHANNEL)
            column[..., given:] = math.nan
            column = column[..., :given]
        values = values.reshape(column.shape)
        may_be_blank = "/" not in name or not name.startswith(("worlds", "bodies", "sensed"))
        if (
            values.dtype.kind == "f"
            and not ((abs(values) < _LARGEST_NUMBER) | (np.isnan(values) & may_be_blank)).all()
        ):
            raise ValueError(f"{name} holds a number out of range")
        column[...] = values


def save_simulation(simulation: Simulation) -> Json:
    objects = {model.descriptor.id: model.save_objects() for model in simulation.models}
    return {"arrays": save_arrays(simulation.arrays()), "objects": objects}


def load_simulation(simulation: Simulation, saved: Json) -> None:
    """Into a simulation that was just built from the same settings and seeds."""
    load_arrays(simulation.arrays(), saved["arrays"])
    for model in simulation.models:
        model.load_objects(saved["objects"][model.descriptor.id])
    for worlds, bodies, _ in (simulation.sensors.now, *simulation.sensors.held.values()):
        passed, ticks = bodies["waypoint"], worlds["tick"]
        if (
            (passed < 0).any()
            or (passed > bodies["waypoint_count"]).any()
            or not ((ticks >= 0) & (ticks < 2**40)).all()
        ):
            raise ValueError("a waypoint or a tick is out of range")
        # A lone vehicle's cell is never read or renewed, but the state's hash covers it.
        for index in np.flatnonzero(worlds["body_count"] > 1).tolist():
            settle_world(worlds, index, bodies)
