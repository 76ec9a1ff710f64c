"""Reads a recorded drive: any frame of it, or all in order."""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

from pydantic import BaseModel, ValidationError

from uavsim.errors import InputError, quoted
from uavsim.geometry.boxes import as_boxes
from uavsim.recording.bag_reader import BagReader
from uavsim.recording.folders import DATA_FILE, folder_of, recordings_dir
from uavsim.recording.mcap_records import Entry
from uavsim.twin.lesson.ground import Ground
from uavsim.twin.lesson.signals import Signals
from uavsim.twin.messages import DriveData, FrameRecord, InitConfig, View
from uavsim.twin_service.record_messages import DRIVE, FRAME, GROUND, INIT, SIGNALS, VIEW

Model = TypeVar("Model", bound=BaseModel)

KIND = "twin"
LONGEST_GAP_NS = 5 * 3600 * 10**9  # under what one picture of a video can last
_MOST_EARLY_NS = 10**9  # frames before `syncTimestamp` are not in the video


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
    ground: Ground = Ground()
    signals: Signals | None = None  # if the recording does not say


class Moments:
    """Reads a recording in order, also while it is being written."""

    def __init__(self, bag: BagReader) -> None:
        self._bag, self._chunk, self._view = bag, 0, View()
        self._ground = Ground()
        self._signals: Signals | None = None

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
                elif topic == SIGNALS:
                    self._signals = Signals(**bag.decode(entry))
                elif topic == GROUND:
                    self._ground = _ground(bag, entry)
                elif topic == DRIVE:
                    drive = _model(bag, DriveData, entry)
                elif topic == FRAME and drive:
                    frame, settings = _model(bag, FrameRecord, entry), (self._ground, self._signals)
                    yield Moment(entry.time_ns, drive, frame, self._view, *settings)


def _ground(bag: BagReader, entry: Entry) -> Ground:
    fields = bag.decode(entry)
    try:
        lines, walls = as_boxes(fields["lines"]), as_boxes(fields["walls"])
        return Ground(lines, fields["line_ids"], walls, fields["is_elsewhere"])
    except (KeyError, ValueError):
        raise InputError(f"{bag.path} is damaged: it holds a wrong Ground") from None


def _model(bag: BagReader, kind: type[Model], entry: Entry) -> Model:
    try:
        return kind.model_validate(bag.decode(entry))
    except ValidationError:
        raise InputError(f"{bag.path} is damaged: it holds a wrong {kind.__name__}") from None


class Recording(contextlib.AbstractContextManager["Recording", None]):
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

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        return self._length

    @property
    def has_gps(self) -> bool:
        return self.frame(self._length - 1).gps.valid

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
