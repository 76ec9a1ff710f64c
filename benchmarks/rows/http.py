"""Steps a second over HTTP."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import needs, servers
from benchmarks.peers import jpeg
from benchmarks.results import Result, share, skipped
from benchmarks.worker import race
from benchmarks.workloads.http import HIGH, BareClient, episode, reset_body

_BARE = "The same, bare client"


def _reply_to_a_step(url: str) -> bytes:
    with contextlib.closing(BareClient(url)) as client:
        client.reset(reset_body(0, {}))
        return client.step(episode(0)[0])


def small_frames() -> Iterator[Result]:
    direct, through_graph = "HTTP `/step`, 96×96, `rusim serve`", "HTTP `/step`, 96×96, the graph"
    with contextlib.ExitStack() as stack:
        ours = [(direct, 0.60, stack.enter_context(servers.one_process()).url)]
        if needs.ROS.is_met():
            ours.append((through_graph, 0.30, stack.enter_context(servers.graph()).url))
        reply = Path(stack.enter_context(tempfile.TemporaryDirectory()), "reply.json")
        reply.write_bytes(_reply_to_a_step(ours[0][2]))
        urls = [stack.enter_context(servers.do_nothing(reply)).url, *(url for *_, url in ours)]
        idle, *rates = race(*(("workloads.http:sim_client", url, {}) for url in urls))
        bare_idle, *bare_rates = race(*(("workloads.http:bare_client", url, {}) for url in urls))
    for (work, least, _), rate, bare_rate in zip(ours, rates, bare_rates, strict=True):
        yield share(work, rate, "do-nothing server", idle, least)
        yield share(_BARE, bare_rate, "do-nothing server", bare_idle)
    if not needs.ROS.is_met():
        yield skipped(through_graph)


def large_frames() -> Iterator[Result]:
    with servers.one_process() as server:
        frames = jpeg.frames_from(server.url)
        ours, encoding = race(
            ("workloads.http:sim_client", server.url, HIGH), ("peers.jpeg:encoding", frames)
        )
    work = "HTTP `/step`, `camera.profile: high`, `rusim serve`"
    yield share(work, ours, "JPEG encoding alone", encoding, 0.40)
