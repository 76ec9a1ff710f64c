"""How much memory is held, and whether resets leak it."""

import contextlib
from collections.abc import Iterator

from benchmarks import needs, servers
from benchmarks.brief import sized
from benchmarks.resident import peak_mb, resident_mb
from benchmarks.results import Result, at_most, skipped
from benchmarks.worker import call
from benchmarks.workloads.http import HIGH, BareClient, episode, reset_body

_SERVER_MB = 400
_WORLDS, _WORLDS_MB = sized(4096, 8), 1000
_RESETS = sized(10_000, 2)
_SETTLING_RESETS = sized(500, 1)  # buffers and the allocator's pools reach their size first
_FLAT_MB = 2  # 200 bytes a reset


def _peak_of_server_mb(server: servers.Server) -> float:
    with server, contextlib.closing(BareClient(server.url)) as client:
        for camera in ({}, HIGH):
            client.reset(reset_body(0, camera))
            for command in episode(0):
                client.step(command)
        return sum(map(peak_mb, server.pids()))


def peaks() -> Iterator[Result]:
    one_process_mb = _peak_of_server_mb(servers.one_process())
    yield at_most("Memory, `rusim serve`", one_process_mb, _SERVER_MB, "MB")
    off = tuple(f"{name}:=false" for name in ("fleet", "behavior", "autopilot", "twin"))
    for nodes, arguments in (("optional nodes off", off), ("every node", ())):
        work = f"Memory, the graph and its launcher, {nodes}"
        if needs.ROS.is_met():
            yield at_most(work, _peak_of_server_mb(servers.graph(*arguments)), _SERVER_MB, "MB")
        else:
            yield skipped(work)
    worlds_mb = call("workloads.environments:peak_of_worlds_mb", _WORLDS)
    yield at_most(f"Memory, {_WORLDS:,} camera worlds", worlds_mb, _WORLDS_MB, "MB")


def _growth_of_server_mb() -> float:
    with servers.one_process() as server, contextlib.closing(BareClient(server.url)) as client:

        def resident_after_mb(seeds: range) -> float:
            for seed in seeds:
                client.reset(reset_body(seed, {}))
            return sum(map(resident_mb, server.pids()))

        before_mb = resident_after_mb(range(_RESETS, _RESETS + _SETTLING_RESETS))
        return resident_after_mb(range(_RESETS)) - before_mb


def growth() -> Iterator[Result]:
    work = f"Growth over {_RESETS:,} resets"
    yield at_most(f"{work}, `rusim serve`", _growth_of_server_mb(), _FLAT_MB, "MB", 1)
    grown_mb = call("workloads.environments:growth_mb", _SETTLING_RESETS, _RESETS)
    yield at_most(f"{work}, an environment", grown_mb, _FLAT_MB, "MB", 1)
