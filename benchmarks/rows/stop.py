"""How long the emergency stop takes to answer while the server does its largest work."""

import contextlib
import http.client
import json
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

from benchmarks import needs, servers
from benchmarks.brief import sized
from benchmarks.errors import BenchmarkError
from benchmarks.results import Result, at_most, skipped

_AGENTS = sized(1024, 8)
_MOST_MS = 100
_PAUSE_S = 0.01


def _send(url: str, method: str, path: str, body: bytes | None = None) -> bytes:
    """On a new connection, as a person's `curl` would."""
    with contextlib.closing(http.client.HTTPConnection(urlsplit(url).netloc)) as connection:
        connection.request(method, path, body)
        response = connection.getresponse()
        if response.status != 200:
            raise BenchmarkError(f"{path} answered {response.status}: {response.read(300)!r}")
        return response.read()


def _large_work(url: str) -> None:
    names = [f"agent-{number}" for number in range(_AGENTS)]
    reset = {
        "selectedTrackId": "track.cardboard_maze.v1",
        "flags": [{"key": "agents.isolated", "value": "true"}],
        "agents": [
            {"agentId": name, "trackParams": [{"key": "maze.seed", "value": str(seed)}]}
            for seed, name in enumerate(names)
        ],
    }
    step = {"commands": [{"targetAgentId": name, "throttle": 1} for name in names]}
    _send(url, "POST", "/reset", json.dumps(reset).encode())
    _send(url, "POST", "/step", json.dumps(step).encode())
    _send(url, "POST", "/restore", _send(url, "GET", "/snapshot"))


def _slowest_stop_ms(url: str) -> float:
    slowest_s = 0.0
    with ThreadPoolExecutor(1) as pool:
        work = pool.submit(_large_work, url)
        while not work.done():
            began_s = time.perf_counter()
            _send(url, "POST", "/emergency-stop")
            slowest_s = max(slowest_s, time.perf_counter() - began_s)
            time.sleep(_PAUSE_S)
        work.result()
    return 1000 * slowest_s


def under_load() -> Iterator[Result]:
    work = f"Slowest emergency stop beside {_AGENTS:,} agents"
    with servers.one_process() as server:
        yield at_most(f"{work}, `rusim serve`", _slowest_stop_ms(server.url), _MOST_MS, "ms")
    if not needs.ROS.is_met():
        yield skipped(f"{work}, the graph")
        return
    with servers.graph() as server:
        yield at_most(f"{work}, the graph", _slowest_stop_ms(server.url), _MOST_MS, "ms")
