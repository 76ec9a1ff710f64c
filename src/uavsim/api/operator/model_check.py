"""Trying an uploaded model in a process of its own, where a crash or a hang harms nothing."""

import asyncio
import contextlib
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import orjson

from uavsim.autopilot.metadata import Json, Metadata
from uavsim.errors import InputError, UnavailableError

CHECK_S = 30  # and a second more for each 20 MiB of the file
BYTES_PER_S = 20 * 2**20
MEMORY_BYTES, MEMORY_PER_BYTE = 2 * 2**30, 8


async def check_model(path: Path, metadata: Json) -> tuple[Metadata, list[str]]:
    """The metadata of the model's Policy, and its assumptions."""
    limit_s = CHECK_S + path.stat().st_size // BYTES_PER_S
    try:
        question = orjson.dumps(metadata)
    except TypeError as error:
        raise InputError(f"metadata cannot be stored: {error}.") from None
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, str(path), str(limit_s)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},  # each thread reserves memory
        start_new_session=True,  # Ctrl-C is for the server
    )
    try:
        answer, log = await asyncio.to_thread(child.communicate, question)
    finally:
        child.kill()
    if child.returncode == -signal.SIGALRM:
        raise InputError(f"The model did not load and answer within {limit_s} s.")
    if child.returncode < 0:
        raise InputError(f"The model crashed onnxruntime: {signal.strsignal(-child.returncode)}.")
    if child.returncode:
        last_line = log.decode(errors="replace").strip().rpartition("\n")[2]
        raise UnavailableError(f"The model could not be checked: {last_line}")
    verdict = orjson.loads(answer.splitlines()[-1])
    if "error" in verdict:
        raise InputError(verdict["error"])
    return Metadata.read(verdict["metadata"]), verdict["assumptions"]


def _try_model(path: Path, limit_s: int) -> Json:
    # The child limits itself, so that it ends even if the server is killed.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(limit_s)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    most_bytes = MEMORY_BYTES + MEMORY_PER_BYTE * path.stat().st_size
    with contextlib.suppress(ValueError):  # a lower limit already holds
        resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, most_bytes))

    from uavsim.autopilot.policy import Policy

    try:
        policy = Policy.load(path, orjson.loads(sys.stdin.buffer.read()))
    except InputError as error:
        return {"error": str(error)}
    except MemoryError:
        return {"error": f"The model needs more than {most_bytes / 2**30:.1f} GiB of memory."}
    return {"metadata": policy.metadata.model_dump(), "assumptions": policy.assumptions}


if __name__ == "__main__":
    sys.stdout.buffer.write(b"\n" + orjson.dumps(_try_model(Path(sys.argv[1]), int(sys.argv[2]))))
