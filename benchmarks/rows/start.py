"""From starting a process until its first `/reset` has answered with a frame."""

import contextlib
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator

from benchmarks import needs, servers
from benchmarks.brief import sized
from benchmarks.errors import BenchmarkError
from benchmarks.results import Result, at_most, skipped
from benchmarks.workloads.http import BareClient, reset_body

_STARTS = sized(3, 1)
_MOST_S = 3


def _first_frame(server: servers.Server) -> tuple[float, str]:
    """The seconds that it took, and what the server printed meanwhile."""
    start_s = time.perf_counter()
    with server, contextlib.closing(BareClient(server.url)) as client:
        client.reset(reset_body(0, {}))
        return time.perf_counter() - start_s, server.output


def _warm(work: str, server: Callable[[], servers.Server]) -> Result:
    median_s = statistics.median(_first_frame(server())[0] for _ in range(_STARTS))
    return at_most(work, median_s, _MOST_S, "s", 2)


def warm() -> Iterator[Result]:
    yield _warm("Start to first frame, `rusim serve`", servers.one_process)
    work = "Start to first frame, the graph"
    yield _warm(work, servers.graph) if needs.ROS.is_met() else skipped(work)


def cold() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as empty:
        cold_s, output = _first_frame(servers.one_process(XDG_CACHE_HOME=empty))
    if "uavsim: compiling" not in output:
        raise BenchmarkError("nothing was compiled, so this is not the work that the row names")
    yield at_most(
        "Start to first frame, `rusim serve`, empty compile cache, two cores", cold_s, 8, "s", 1
    )


def command_help() -> Iterator[Result]:
    def once_s() -> float:
        start_s = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "uavsim.cli", "--help"], capture_output=True, check=True
        )
        return time.perf_counter() - start_s

    yield at_most(
        "`rusim --help`", statistics.median(once_s() for _ in range(sized(9, 1))), 0.4, "s", 2
    )
