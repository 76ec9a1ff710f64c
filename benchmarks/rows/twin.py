"""A recorded drive in real time against `rusim twin serve`, and seeking in a long recording."""

import itertools
import os
import random
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import av
import numpy as np

from benchmarks import servers
from benchmarks.brief import sized
from benchmarks.errors import BenchmarkError
from benchmarks.resident import resident_mb
from benchmarks.results import Result, at_most
from uavsim.recording.folders import VIDEO_FILE, folder_of
from uavsim.twin.codec import from_json
from uavsim.twin.messages import View
from uavsim.twin.motion import Car
from uavsim.twin.scenes import resolve
from uavsim.twin_service.controller.drive_files import read_csv
from uavsim.twin_service.controller.link import TwinConnection, parse_address
from uavsim.twin_service.controller.sender import TwinSender, Watcher
from uavsim.twin_service.controller.sources import SAMPLE_DRIVE
from uavsim.twin_service.controller.task import make_init
from uavsim.twin_service.recorder import Recorder
from uavsim.twin_service.recordings import Recording
from uavsim.twin_service.video.process import UNFINISHED_FILE

DURATION_S = sized(600, 3)
_RATE_HZ, _PERIOD_MS, _VIDEO_HZ = 50, 20, 30
_LONGER = 6  # the recording to seek in: an hour for ten minutes
_SEEKS, _SEEK_MS = sized(200, 2), 100
_FLAT_MB = 5
_WAIT_S = 600


def _drives(seconds: int) -> Iterator[dict]:
    """The sample drive, then its path in reverse, and so on: the car stays on the streets."""
    there = list(read_csv(SAMPLE_DRIVE, print))
    back = [one | {"gear": 1 if one["gear"] < 0 else -bool(one["gear"])} for one in there[::-1]]
    numbered = zip(range(seconds * _RATE_HZ), itertools.cycle(there + back))
    return (drive | {"ts": number * _PERIOD_MS, "seq": number + 1} for number, drive in numbered)


def _with_fixes(drives: Iterator[dict]) -> Iterator[dict]:
    """Ten a second, of where dead reckoning puts the car, so that the filter has its work."""
    scene = resolve(make_init(None, {}, print))
    car = Car(scene.init.vehicle_params, scene.spawn, scene.anchor)
    for number, drive in enumerate(drives):
        gps = car.advance(from_json(drive), 1 / _RATE_HZ, number / _RATE_HZ).gps
        fix = {"lat": gps.lat, "lng": gps.lng, "accuracy": 0.02}
        yield drive if number % 5 else drive | {"gps": fix}


class _Meter(Watcher):
    def __init__(self, server: servers.Server) -> None:
        self.delays_ms: list[float] = []
        self.memory_mb: list[tuple[float, float]] = []  # of the server and its children
        self._pid = server.pid
        self._children: list[int] = []

    def answered(self, delay_s: float) -> None:
        self.delays_ms.append(1000 * delay_s)
        if len(self.delays_ms) % _RATE_HZ == 0:
            children = self._children = self._children or servers.children(self._pid)
            self.memory_mb.append((resident_mb(self._pid), sum(map(resident_mb, children))))

    def fault(self, code: int, message: str) -> None:
        print(f"  the twin reported {code}: {message}")


def _await_video(folder: Path) -> float:
    start_s = time.monotonic()
    while (folder / UNFINISHED_FILE).exists():
        if time.monotonic() - start_s > _WAIT_S:
            raise BenchmarkError(f"the video was not finished {_WAIT_S} s after the drive")
        time.sleep(0.05)
    return time.monotonic() - start_s


def _lost(work: str, wanted: int, present: int) -> Result:
    return Result(work, f"{wanted - present} of {wanted:,}", target="0", met=present == wanted)


def _live(server: servers.Server, seconds: int) -> Iterator[Result]:
    meter = _Meter(server)
    with TwinConnection(parse_address(server.url, 0)) as link:
        init = make_init(None, {"recording.recordId": "live"}, print)
        TwinSender(link, meter).drive(init, _with_fixes(_drives(seconds)), first_ts=0)
    lag_s = _await_video(folder_of("live"))
    with Recording.open("live") as recording:
        stored = len({moment.frame.seq for moment in recording.moments()})
    with av.open(str(folder_of("live") / VIDEO_FILE)) as video:
        pictures = sum(1 for packet in video.demux(video=0) if packet.size)
    count = seconds * _RATE_HZ
    filmed = (count - 1) * _VIDEO_HZ // _RATE_HZ + 1
    yield _lost(
        f"Twin, {seconds} s at 50 Hz with 1280×720 video: replies lost", count, len(meter.delays_ms)
    )
    yield _lost("The same, frames missing from the MCAP file", count, stored)
    yield _lost("The same, pictures missing from the video", filmed, pictures)
    yield Result("The same, from stop until the video is complete", f"{lag_s:.1f} s")
    prompt = sum(delay_ms <= _PERIOD_MS for delay_ms in meter.delays_ms) / count
    figure = f"{prompt:.2%} (99th percentile {np.percentile(meter.delays_ms, 99):.1f} ms)"
    yield Result("The same, replies within 20 ms", figure, target="≥ 99%", met=prompt >= 0.99)
    tenth = max(len(meter.memory_mb) // 10, 1)
    for name, sizes_mb in zip(
        ("server", "video's process"), zip(*meter.memory_mb, strict=True), strict=True
    ):
        early_mb = statistics.median(sizes_mb[2 * tenth : 3 * tenth])
        late_mb = statistics.median(sizes_mb[-tenth:])
        growth = at_most(f"The same, growth of the {name}", late_mb - early_mb, _FLAT_MB, "MB", 1)
        yield growth._replace(ours=f"{growth.ours} ({early_mb:.0f} to {late_mb:.0f})")


def _write_long_recording(seconds: int) -> None:
    init = make_init(None, {"recording.recordId": "long"}, print)
    car = Car(init.vehicle_params, resolve(init).spawn, None)
    recorder = Recorder(init, None)
    for drive in map(from_json, _drives(seconds)):
        recorder.write(drive, car.advance(drive, 1 / _RATE_HZ, drive.ts / 1000), View())
    recorder.close()
    if recorder.error:
        raise BenchmarkError(recorder.error)


def _until_frame_ms(link: TwinConnection, index: int, **parts: object) -> float:
    start_s = time.monotonic()
    link.send({"msgType": "command", **parts})
    while (spent_s := time.monotonic() - start_s) < _WAIT_S:
        for reply in link.receive(1):
            if reply["msgType"] == "frame" and reply["seq"] == index + 1:
                return 1000 * (time.monotonic() - start_s)
            if reply["msgType"] == "status" and reply["error"]["code"]:
                raise BenchmarkError(f"the twin reported: {reply['error']['message']}")
    raise BenchmarkError(f"frame {index} did not come in {spent_s:.0f} s")


def _seeking(server: servers.Server, seconds: int) -> Iterator[Result]:
    _write_long_recording(seconds)
    delays_ms = []
    with TwinConnection(parse_address(server.url, 0)) as link:
        mode, first = {"type": "playback", "playbackId": "long"}, {"action": "seek", "seekFrame": 0}
        opening_ms = _until_frame_ms(link, 0, mode=mode, playback=first)
        for turn, index in enumerate(random.Random(0).sample(range(1, seconds * _RATE_HZ), _SEEKS)):
            target = {"seekFrame": index} if turn % 2 else {"seekTime": index / _RATE_HZ}
            delays_ms.append(_until_frame_ms(link, index, playback={"action": "seek", **target}))
    yield Result(f"Twin, opening a recording of {seconds / 60:g} minutes", f"{opening_ms:.0f} ms")
    slowest = at_most(f"The same, the slowest of {_SEEKS} seeks", max(delays_ms), _SEEK_MS, "ms", 1)
    yield slowest._replace(ours=f"{slowest.ours} (median {statistics.median(delays_ms):.1f})")


def recorded_drive(seconds: int = DURATION_S) -> Iterator[Result]:
    with (
        tempfile.TemporaryDirectory() as home,
        mock.patch.dict(os.environ, RUSIM_HOME=home),
        servers.twin() as server,
    ):
        yield from _live(server, seconds)
        yield from _seeking(server, _LONGER * seconds)
