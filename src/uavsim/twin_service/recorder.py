"""Records one drive: its data here, and its video in a process of its own."""

import contextlib
import functools
import math
import threading
import time
from pathlib import Path

from uavsim.errors import InputError, UavsimError
from uavsim.recording.bag_reader import BagReader
from uavsim.recording.bag_writer import BagWriter
from uavsim.recording.folders import DATA_FILE, VIDEO_FILE, claim, folder_of
from uavsim.recording.mcap_index import is_being_written
from uavsim.twin.lesson.signals import Signals
from uavsim.twin.messages import DriveData, Fix, FrameRecord, InitConfig, View
from uavsim.twin.scenes import TwinScene
from uavsim.twin_service.record_messages import Setting, messages_of
from uavsim.twin_service.recordings import KIND, LONGEST_GAP_NS
from uavsim.twin_service.video.process import (
    UNFINISHED_FILE,
    VideoProcess,
    VideoProgress,
    is_being_filmed,
)

_PROTOCOL_RATE_HZ = 50
_PERIOD_NS = 10**9 // _PROTOCOL_RATE_HZ


class Recorder:
    """Creates the recording `init.recording.record_id`, or one named after the time if that is
    blank. With no `scene` it makes no video, and keeps no ground for the lesson.
    """

    def __init__(self, init: InitConfig, scene: TwinScene | None) -> None:
        self.record_id = init.recording.record_id or _unused_name()
        self._init, self._scene = init, scene
        self._video: VideoProcess | None = None
        self._before: FrameRecord | None = None
        self._fix: Fix | None = None
        self._settings: dict[type, Setting] = {}
        self._first_ns = self._last_ns = self._shift_ns = self._slot = 0
        self._finished = False
        self._finishing = threading.Lock()
        _remove_if_abandoned(folder_of(self.record_id))
        self._folder = claim(self.record_id)
        try:
            self._bag = BagWriter(self._folder / DATA_FILE, {"kind": KIND})
        except UavsimError:
            self._folder.rmdir()
            raise
        if scene:
            self._video = VideoProcess(self._folder, init, scene)

    @property
    def has_failed(self) -> bool:
        return self._bag.error is not None

    @property
    def frame_count(self) -> int:
        """Of those that have reached the file, which a kill cannot lose."""
        return self._bag.stored

    @property
    def has_frames(self) -> bool:
        return self._before is not None

    @property
    def error(self) -> str | None:
        """Why the data or the video has stopped. What was written is kept."""
        return self._bag.error or (self._video.error if self._video else None)

    @property
    def duration_s(self) -> float:
        return (self._last_ns - self._first_ns) / 1e9

    @property
    def video_progress(self) -> VideoProgress:
        return self._video.progress if self._video else VideoProgress()

    @property
    def stalled_s(self) -> float:
        return self._bag.stalled_s

    def write(self, drive: DriveData, frame: FrameRecord, view: View) -> None:
        """Only queues."""
        if self._finished or self.has_failed:
            return
        time_ns = round(frame.ts * 1000) * 1000 + self._shift_ns
        if self._before is None:
            self._first_ns = time_ns
        elif not 0 <= time_ns - self._last_ns <= LONGEST_GAP_NS:  # the controller's clock was set
            self._shift_ns += self._last_ns + _PERIOD_NS - time_ns
            time_ns = self._last_ns + _PERIOD_NS
        if (rate_hz := self._init.recording.frame_rate) < _PROTOCOL_RATE_HZ:
            slot = math.floor((time_ns - self._first_ns + _PERIOD_NS / 2) * rate_hz / 1e9)
            is_new_fix = drive.gps not in (None, self._fix)
            self._fix = drive.gps or self._fix
            if self._before and slot <= self._slot and not is_new_fix:
                return
            self._slot = slot
        settings: list[Setting] = [view, Signals.of(drive)]
        settings += [self._scene.ground_at(frame)] if self._scene else []
        new = [one for one in settings if one != self._settings.get(type(one))]
        self._settings |= {type(one): one for one in new}
        arguments = time_ns, self._init, drive, frame, self._before, new
        self._bag.write_live(time_ns, functools.partial(messages_of, *arguments))
        self._before, self._last_ns = frame, time_ns

    def finish(self) -> None:
        """Completes the data, which can then be played back. The video may still be catching up.

        A recording without a frame is removed, which frees its name.
        """
        with self._finishing:
            if self._finished:
                return
            self._finished = True
            self._bag.close()
            if self.frame_count:
                if self._video:
                    self._video.finish()
                return
            if self._video:
                self._video.abandon()
            with contextlib.suppress(OSError):
                self._bag.path.unlink()
                self._folder.rmdir()

    @property
    def is_filming(self) -> bool:
        return self._video is not None and self._video.is_busy

    def close(self) -> None:
        """Finishes, and waits for the video: long, if the data came much faster than real time."""
        self.finish()
        if self._video:
            self._video.wait()


def _remove_if_abandoned(folder: Path) -> None:
    """A twin that is killed before its first frame leaves a header, which should not keep a name.

    Anything more stays, also bytes that cannot be read.
    """
    data = folder / DATA_FILE
    with contextlib.suppress(OSError, InputError):
        if folder.is_symlink() or is_being_written(data):
            return
        with contextlib.closing(BagReader(data)) as bag:
            if bag.metadata.get("kind") != KIND or len(bag):
                return
        others = [path for path in folder.iterdir() if path != data]
        if not is_being_filmed(folder) and all(
            path.name in (VIDEO_FILE, UNFINISHED_FILE) and not path.stat().st_size
            for path in others
        ):
            for path in (*others, data):
                path.unlink()
            folder.rmdir()


def _unused_name() -> str:
    stem, number = time.strftime("rec_%Y%m%d_%H%M%S"), 1
    while folder_of(name := f"{stem}_{number:03}").exists():
        number += 1
    return name
