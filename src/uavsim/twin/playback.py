"""A place in a recording, which moves with the time that it is handed."""

from typing import Protocol

from uavsim.twin.faults import Code, RefusedError
from uavsim.twin.messages import DriveData, FrameRecord, PlaybackControl, PlaybackStatus
from uavsim.twin.sequence import LONGEST_GAP_S

SLOWEST, FASTEST = 0.01, 100.0
_MOST_AT_ONCE = 100  # commands are heard between two bursts


class RecordedFrames(Protocol):
    def __len__(self) -> int: ...

    def frame(self, index: int) -> FrameRecord: ...

    def drive(self, index: int) -> DriveData: ...

    def time_s(self, index: int) -> float: ...

    def index_at(self, seconds: float) -> int: ...

    @property
    def duration_s(self) -> float: ...


class Cursor:
    """The position of a playback. No frame is skipped, at any speed, but pauses and gaps are."""

    def __init__(self, record_id: str, frames: RecordedFrames) -> None:
        self.record_id, self.frames = record_id, frames
        self.playing = False
        self._next = 0
        self._speed = 1.0
        self._since_s = 0.0
        self._at_s = 0.0  # the recording's time at `_since_s`

    def status(self) -> PlaybackStatus:
        return PlaybackStatus(
            playback_id=self.record_id,
            playing=self.playing,
            frame=self._next,
            frame_count=len(self.frames),
            play_speed=self._speed,
        )

    def play(self, now_s: float) -> None:
        if self._next == len(self.frames):
            self.rewind(now_s)
        self._settle(now_s)
        self.playing = True

    def pause(self, now_s: float) -> None:
        self._settle(now_s)
        self.playing = False

    def rewind(self, now_s: float) -> None:
        self._next, self._at_s, self._since_s = 0, 0.0, now_s

    def control(self, control: PlaybackControl, now_s: float) -> int | None:
        """Reads only the fields of the action. Returns the frame that a seek lands on."""
        if control.action == "seek":
            index = self._target(control)
            self._next, self._since_s = index + 1, now_s
            self._at_s = self.frames.time_s(index)
            return index
        if control.action == "setSpeed" or (control.action == "play" and control.play_speed):
            if control.play_speed is None or not SLOWEST <= control.play_speed <= FASTEST:
                wanted = f"playSpeed should be from {SLOWEST:g} to {FASTEST:g}"
                raise RefusedError(Code.PLAYBACK, f"{wanted}, not {control.play_speed}")
            self._settle(now_s)
            self._speed = control.play_speed
        if control.action == "play":
            self.play(now_s)
        elif control.action == "pause":
            self.pause(now_s)
        return None

    def due(self, now_s: float) -> range:
        """The frames whose time has come. After the last one it pauses."""
        first, count = self._next, len(self.frames)
        if self.playing:
            self._skip_gap(now_s)
            until_s, end = self._time_s(now_s) + 1e-9, min(count, first + _MOST_AT_ONCE)
            while self._next < end and self.frames.time_s(self._next) <= until_s:
                self._next += 1
            self.playing = self._next < count
        return range(first, self._next)

    def _skip_gap(self, now_s: float) -> None:
        if 0 < self._next < len(self.frames):
            before_s, next_s = map(self.frames.time_s, (self._next - 1, self._next))
            if next_s - before_s > LONGEST_GAP_S and self._time_s(now_s) < next_s:
                self._at_s, self._since_s = next_s, now_s

    def _time_s(self, now_s: float) -> float:
        return self._at_s + (now_s - self._since_s) * self._speed * self.playing

    def _settle(self, now_s: float) -> None:
        self._at_s, self._since_s = self._time_s(now_s), now_s
        if self._next < len(self.frames):  # a backlog must not rush out later
            self._at_s = min(self._at_s, self.frames.time_s(self._next))

    def _target(self, control: PlaybackControl) -> int:
        """Controllers fill in both fields, so a zero yields to the other."""
        index, time_s = control.seek_frame, control.seek_time
        if time_s is not None and not index:
            if not 0 <= time_s <= self.frames.duration_s + 1e-6:
                wanted = f"seekTime should be from 0 to {self.frames.duration_s:.3f}"
                raise RefusedError(Code.PLAYBACK, f"{wanted}, not {time_s:g}")
            return self.frames.index_at(time_s)
        if index is None:
            raise RefusedError(Code.PLAYBACK, "seek needs seekFrame or seekTime")
        if not 0 <= index < len(self.frames):
            wanted = f"seekFrame should be from 0 to {len(self.frames) - 1}"
            raise RefusedError(Code.PLAYBACK, f"{wanted}, not {index}")
        return index
