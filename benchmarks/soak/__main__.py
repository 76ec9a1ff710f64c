"""`make soak`."""

import argparse
import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import httpx
from websockets.exceptions import WebSocketException

import uavsim
from benchmarks import needs, servers
from benchmarks.errors import BenchmarkError
from benchmarks.resident import private_mb
from benchmarks.soak import gauges, visitors, work
from benchmarks.soak.target import PATIENCE_S, Target
from uavsim.errors import UavsimError

Job = Callable[[Target], None]

_JOBS = (
    visitors.stallers,
    visitors.console,
    visitors.streams,
    work.scenarios,
    work.episodes,
    work.models,
    work.sessions,
    work.demo,
    work.twin_over_tcp,
    work.twin_over_udp,
)
_SETTLE_S = 3
_MOST_FAULTS = 20


def _round(target: Target, jobs: Sequence[Job], share: float, faults: list[str]) -> gauges.Sample:
    """Every job once. The sample is of the same scene each time, with every client gone."""
    pid = target.server.pid
    with target.stalled:
        for job in jobs:
            start_s, used_s = time.monotonic(), gauges.processor_s(pid)
            try:
                job(target)
                target.post("/pause")
            except (BenchmarkError, UavsimError, OSError, httpx.HTTPError, WebSocketException) as e:
                faults.append(f"{job.__name__}: {type(e).__name__}: {e}")
                print(faults[-1])
            due_s = start_s + (gauges.processor_s(pid) - used_s) / share
            time.sleep(max(due_s - time.monotonic(), 0))
    target.post("/reset", seed=0)
    time.sleep(_SETTLE_S)
    return gauges.sample(pid)


def _soak(target: Target, jobs: Sequence[Job], minutes: float, share: float) -> list[str]:
    samples: list[gauges.Sample] = []
    faults: list[str] = []
    start_s = time.monotonic()
    while (
        time.monotonic() - start_s < 60 * minutes or len(samples) < gauges.LEAST_SAMPLES
    ) and len(faults) < _MOST_FAULTS:
        samples.append(now := _round(target, jobs, share, faults))
        print(
            f"{(time.monotonic() - start_s) / 60:5.1f} min, round {len(samples)}: "
            f"{now.memory_mb:.1f} MB, {now.threads} threads, {now.descriptors} descriptors, "
            f"{now.processes} processes, {now.shared_mb:.0f} MB shared, {len(faults)} faults"
        )
        if nodes := sorted(servers.nodes_of(target.server).items()):
            print("      " + ", ".join(f"{name} {private_mb(pid):.1f}" for name, pid in nodes))
    cores = gauges.processor_s(target.server.pid) / (time.monotonic() - start_s)
    print(f"\nWork done, on {cores:.2f} of a core")
    for name, count in sorted(target.done.items()):
        print(f"  {name:<34}{count:>9,}")
    if len(samples) >= gauges.LEAST_SAMPLES:
        print(f"\n{'':<14}{'early':>9}{'late':>9}{'may grow':>10}")
        for trend in gauges.trends(samples):
            print(f"  {trend.name:<12}{trend.early:>9.1f}{trend.late:>9.1f}{trend.allowed:>10}")
            if trend.grows:
                faults.append(f"{trend.name} grew")
    if "Traceback" in (output := target.server.output):
        faults.append(f"the server printed:\n{output[output.index('Traceback') :][:8000]}")
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(prog="make soak", description=sys.modules[__package__].__doc__)
    parser.add_argument("--minutes", type=float, default=60, help="never under eight rounds")
    parser.add_argument("--share", type=float, default=0.25, help="of a core, for all processes")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--graph", action="store_true", help="soak the ROS 2 graph instead")
    options = parser.parse_args()
    if options.share <= 0:
        parser.error("--share should be above 0")
    jobs: Sequence[Job] = _JOBS
    if options.graph:
        if not needs.ROS.is_met():
            parser.error(str(needs.ROS))
        from benchmarks.soak import graph

        jobs = (graph.kills, graph.spawns, *_JOBS)
    sys.stdout.reconfigure(line_buffering=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the server ends too
    print(f"Soaking {Path(uavsim.__file__).parent} for {options.minutes:g} minutes")
    with tempfile.TemporaryDirectory(prefix="uavsim-soak-") as home:
        os.environ.pop("SCENARIOS_DIR", None)
        os.environ.update(RUSIM_HOME=home, UAVSIM_OPERATOR_PORT="0", UAVSIM_TWIN_PORT="0")
        with (
            (servers.graph if options.graph else servers.one_process)() as server,
            httpx.Client(timeout=PATIENCE_S, trust_env=False) as http,
        ):
            faults = _soak(Target(server, http, options.seed), jobs, options.minutes, options.share)
    print("\n" + "\n".join(f"FAILED: {fault}" for fault in faults) if faults else "\nNo fault.")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
