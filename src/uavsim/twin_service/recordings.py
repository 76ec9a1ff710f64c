"""A twin's drives: writing one, and reading any frame of it back."""

import contextlib
import functools
import math
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self, TypeVar

from pydantic import BaseModel, ValidationError

from uavsim.errors import InputError, UavsimError, quoted
from uavsim.recording.bag_reader import BagReader
from uavsim.recording.bag_writer import BagWriter
from uavsim.recording.folders import DATA_FILE, VIDEO_FILE, claim, folder_of, recordings_dir
from uavsim.recording.mcap_index import is_being_written
from uavsim.recording.mcap_records import Entry
from uavsim.twin.messages import DriveData, FrameRecord, InitConfig, View
from uavsim.twin_service.record_messages import DRIVE, FRAME, INIT, VIEW, messages_of
from uavsim.twin_service.video_process import UNFINISHED_FILE, VideoProcess, is_being_filmed

if TYPE_CHECKING:
    from uavsim.twin.scenes import TwinScene

Model = TypeVar("Model", bound=BaseModel)

KIND = "twin"
LONGEST_GAP_NS = 5 * 3600 * 10**9  # under what one picture of a video can last
_MOST_EARLY_NS = 10**9  # frames before `syncTimestamp` are not in the video
_PROTOCOL_RATE_HZ = 50
_PERIOD_NS = 10**9 // _PROTOCOL_RATE_HZ


class Recorder:
    """Creates the recording `init.recording.record_id`, or one named after the time if that is
    blank. With `recording.enabled` off it does nothing. With no `scene` it makes no video.
    """

    def __init__(self, init: InitConfig, scene: "TwinScene | None") -> None:
        self.record_id = init.recording.record_id
        self._queued = 0
        self._init = init
        self._bag: BagWriter | None = None
        self._video: VideoProcess | None = None
        self._before: FrameRecord | None = None
        self._view: View | None = None
        self._first_ns = self._last_ns = self._shift_ns = self._slot = 0
        self._finished = False
        self._finishing = threading.Lock()
        if not init.recording.enabled:
            return
        self.record_id = self.record_id or _unused_name()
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
    def is_recording(self) -> bool:
        return self._bag is not None and not (self._finished or self._bag.error)

    @property
    def frame_count(self) -> int:
        """Once the file takes no more, only those that reached it."""
        return self._bag.stored if self._bag and self._bag.error else self._queued

    @property
    def error(self) -> str | None:
        """Why the data or the video has stopped. What was written is kept."""
        if self._bag and self._bag.error:
            return self._bag.error
        return self._video.error if self._video else None

    @property
    def duration_s(self) -> float:
        return (self._last_ns - self._first_ns) / 1e9

    @property
    def fps(self) -> float:
        """Pictures drawn in the last second."""
        return self._video.progress.fps if self._video else 0.0

    @property
    def render_ms(self) -> float:
        return self._video.progress.render_ms if self._video else 0.0

    @property
    def encode_ms(self) -> float:
        return self._video.progress.encode_ms if self._video else 0.0

    @property
    def video_frame_count(self) -> int:
        return self._video.progress.frame_count if self._video else 0

    def write(self, drive: DriveData, frame: FrameRecord, view: View) -> None:
        """Only queues."""
        if not (self._bag and self.is_recording):
            return
        time_ns = round(frame.ts * 1000) * 1000 + self._shift_ns
        if self._before is None:
            self._first_ns = time_ns
        elif not 0 <= time_ns - self._last_ns <= LONGEST_GAP_NS:  # the controller's clock was set
            self._shift_ns += self._last_ns + _PERIOD_NS - time_ns
            time_ns = self._last_ns + _PERIOD_NS
        if (rate_hz := self._init.recording.frame_rate) < _PROTOCOL_RATE_HZ:
            slot = math.floor((time_ns - self._first_ns + _PERIOD_NS / 2) * rate_hz / 1e9)
            if self._before and slot <= self._slot:
                return
            self._slot = slot
        new_view = None if view == self._view else view
        arguments = time_ns, self._init, drive, frame, self._before, new_view
        self._bag.write(time_ns, functools.partial(messages_of, *arguments))
        self._before, self._view, self._last_ns = frame, view, time_ns
        self._queued += 1

    def finish(self) -> None:
        """Completes the data, which can then be played back. The video may still be catching up.

        A recording without a frame is removed, which frees its name.
        """
        with self._finishing:
            if self._finished or not self._bag:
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


def video_start_ns(init: InitConfig, first_frame_ns: int) -> int:
    """`syncTimestamp`, unless there is none or it is of another clock than the frames."""
    if (sync_ms := init.session.sync_timestamp) is None:
        return first_frame_ns
    sync_ns = round(sync_ms * 1000) * 1000
    is_near = -_MOST_EARLY_NS <= first_frame_ns - sync_ns <= LONGEST_GAP_NS
    return sync_ns if is_near else first_frame_ns


class Moment(NamedTuple):
    time_ns: int  # the frame's `ts`, carried on evenly wherever the controller's clock jumped
    drive: DriveData
    frame: FrameRecord
    view: View


class Moments:
    """Reads a recording in order, also while it is being written."""

    def __init__(self, bag: BagReader) -> None:
        self._bag, self._chunk, self._view = bag, 0, View()

    def unread(self) -> Iterator[Moment]:
        bag = self._bag
        bag.refresh()
        topics = {channel: topic for topic, channel in bag.channels.items()}
        while self._chunk < len(bag):
            self._chunk += 1
            drive = None
            for entry in bag.entries(self._chunk - 1):
                if (topic := topics.get(entry.channel)) == VIEW:
                    self._view = View(**bag.decode(entry))
                elif topic == DRIVE:
                    drive = _model(bag, DriveData, entry)
                elif topic == FRAME and drive:
                    yield Moment(entry.time_ns, drive, _model(bag, FrameRecord, entry), self._view)


def _model(bag: BagReader, kind: type[Model], entry: Entry) -> Model:
    try:
        return kind.model_validate(bag.decode(entry))
    except ValidationError:
        raise InputError(f"{bag.path} is damaged: it holds a wrong {kind.__name__}") from None


class Recording:
    """Frames count from 0, and time from the first frame."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.record_id = folder, folder.name
        self._bag = bag = BagReader(folder / DATA_FILE)
        try:
            if bag.metadata.get("kind") != KIND:
                raise InputError(f"{quoted(folder.name)} is a scenario's run, not a twin's drive")
            if not (len(bag) and (inits := bag.entries(0, INIT)) and bag.entries(0, FRAME)):
                raise InputError(f"the recording {quoted(folder.name)} holds no frame")
            self.init = _model(bag, InitConfig, inits[0])
            self.start_ns = bag.entries(0, FRAME)[0].time_ns
            last = bag.last_until(FRAME, "number", 2**32)
        except InputError:
            bag.close()
            raise
        self._length = last.number + 1
        self.duration_s = (last.time_ns - self.start_ns) / 1e9

    @classmethod
    def open(cls, record_id: str) -> Self:
        folder = folder_of(record_id)
        if not (folder / DATA_FILE).is_file():
            raise InputError(f"there is no recording {quoted(record_id)}; see `rusim twin list`")
        return cls(folder)

    def close(self) -> None:
        self._bag.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        return self._length

    def frame(self, index: int) -> FrameRecord:
        return _model(self._bag, FrameRecord, self._entry(FRAME, index))

    def drive(self, index: int) -> DriveData:
        return _model(self._bag, DriveData, self._entry(DRIVE, index))

    def time_s(self, index: int) -> float:
        """It never falls, even where `ts` does."""
        return (self._entry(FRAME, index).time_ns - self.start_ns) / 1e9

    def index_at(self, seconds: float) -> int:
        """The last frame at or before that time, or else the first."""
        if math.isnan(seconds):
            raise InputError("a time in a recording should be a number")
        time_ns = self.start_ns + round(min(max(seconds, -1.0), self.duration_s) * 1e6) * 1000
        return self._bag.last_until(FRAME, "time_ns", time_ns).number

    def moments(self) -> Iterator[Moment]:
        return Moments(self._bag).unread()

    def _entry(self, topic: str, index: int) -> Entry:
        if not 0 <= index < self._length:
            raise InputError(f"the recording has frames 0 to {self._length - 1}, not {index}")
        return self._bag.last_until(topic, "number", index)


def record_ids() -> list[str]:
    return sorted(path.parent.name for path in recordings_dir().glob(f"*/{DATA_FILE}"))
