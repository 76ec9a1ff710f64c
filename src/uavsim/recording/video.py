"""H.264 video in a fragmented MP4 file that still plays after a crash."""

import math
import threading
import time
from collections import deque
from pathlib import Path
from typing import Self

import numpy as np
import simplejpeg
from numpy.typing import NDArray

from uavsim.errors import InputError, UnavailableError
from uavsim.recording.appending import create_new, write_failure

Picture = NDArray[np.uint8] | bytes  # RGB, height × width × 3; or a JPEG

MOST_SIDE_PX = 4096
MOST_GAP_S = 6 * 3600  # MP4 stores a frame's duration in 31 bits of 90 kHz ticks
_TICKS_PER_S = 90_000
# A kill loses the open fragment and the queue. Together they stay under a second.
_FRAGMENT_S = 0.25
_MOST_QUEUED_S = 0.5
_MOST_QUEUED_FRAMES = 16


class VideoWriter:
    """Encodes on a thread of its own. Call `write` from one thread at a time.

    The video has `size_px` (width, height), or else the size of its first picture. Other pictures
    are scaled to it. An odd side grows by one repeated pixel, as players need even ones.

    When the encoder is behind, `write` drops the frame and counts it in `dropped_frames`; with
    `block` it waits instead. When the file cannot be written, `error` says why, later frames are
    dropped and what was written stays playable.
    """

    def __init__(
        self,
        path: Path,
        size_px: tuple[int, int] | None = None,
        *,
        frame_rate_hz: float = 30.0,
        block: bool = False,
    ) -> None:
        """`frame_rate_hz` is the usual rate: it sets how long the last frame shows."""
        if size_px is not None:
            _check_size(*size_px)
        if not 0.01 <= frame_rate_hz <= 1000:
            raise InputError(f"a video's frame rate is from 0.01 to 1000 Hz, not {frame_rate_hz}")
        from uavsim.recording.h264 import Encoder  # PyAV is slow to load

        self._new_encoder = Encoder
        self._file = create_new(path, "a video")
        self.path = path
        self.encoded_frames = 0
        self.encoding_s = 0.0  # in all
        self.error: str | None = None
        self._refused_frames = self._lost_frames = 0  # one counter for each thread
        self._size_px, self._frame_rate_hz, self._block = size_px, frame_rate_hz, block
        self._last_tick = -1
        self._queue: deque[tuple[Picture, int]] = deque()
        self._changed = threading.Condition()
        self._closed = False
        self._thread = threading.Thread(target=self._run, name="video", daemon=True)
        self._thread.start()

    @property
    def dropped_frames(self) -> int:
        return self._refused_frames + self._lost_frames

    def write(self, picture: Picture, time_s: float) -> bool:
        """Queues a copy of `picture`, to show from `time_s` after the video's start.

        The first picture also fills any time before it. Returns false if the frame is dropped,
        as one is whose time is not after that of the frame before.
        """
        if not (math.isfinite(time_s) and time_s >= 0):
            raise InputError(f"a frame's time is 0 s or more, not {time_s}")
        tick = round(time_s * _TICKS_PER_S)
        if tick - self._last_tick > MOST_GAP_S * _TICKS_PER_S:
            raise InputError(f"a frame at {time_s} s leaves a gap of more than {MOST_GAP_S} s")
        if not isinstance(picture, bytes):
            if picture.dtype != np.uint8 or picture.ndim != 3 or picture.shape[2] != 3:
                found = f"{picture.dtype} {picture.shape}"
                raise InputError(f"a frame is uint8 (height, width, 3), not {found}")
            _check_size(picture.shape[1], picture.shape[0])
            picture = picture.copy()
        with self._changed:
            if self._block:
                self._changed.wait_for(lambda: self._closed or not self._is_full(tick))
            if self._closed or tick <= self._last_tick or self._is_full(tick):
                self._refused_frames += 1
                return False
            self._last_tick = tick
            self._queue.append((picture, tick))
            self._changed.notify_all()
        return True

    def close(self) -> None:
        """Waits for the queued frames. A video that got no frame leaves no file."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """Closes, and raises `error` if there is one."""
        self.close()
        if self.error and kind is None:
            raise UnavailableError(self.error)

    def _is_full(self, tick: int) -> bool:
        return len(self._queue) >= _MOST_QUEUED_FRAMES or (
            bool(self._queue) and tick - self._queue[0][1] > _MOST_QUEUED_S * _TICKS_PER_S
        )

    def _take(self) -> tuple[Picture, int] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._closed)
            self._changed.notify_all()
            return self._queue.popleft() if self._queue else None

    def _run(self) -> None:
        encoder = None
        try:
            while frame := self._take():
                rgb, tick = _decoded(frame[0]), frame[1]
                if rgb is None:
                    self._lost_frames += 1
                    continue
                if encoder is None:
                    size_px = self._size_px or (rgb.shape[1], rgb.shape[0])
                    encoder = self._new_encoder(
                        size_px, self._frame_rate_hz, _TICKS_PER_S, _FRAGMENT_S
                    )
                    if tick:
                        self._file.append(encoder.encode(rgb, 0))
                started_s = time.perf_counter()
                self._file.append(encoder.encode(rgb, tick))
                self.encoding_s += time.perf_counter() - started_s
                self.encoded_frames += 1
            if encoder is not None:
                self._file.append(encoder.finish())
                self._file.sync()
        except Exception as error:
            self.error = write_failure(self.path, error)
        finally:
            with self._changed:
                self._closed = True
                self._lost_frames += len(self._queue)
                self._queue.clear()
                self._changed.notify_all()
            self._file.close()
            if not self._file.size_bytes:
                self.path.unlink(missing_ok=True)


def _check_size(width_px: int, height_px: int) -> None:
    if not (1 <= width_px <= MOST_SIDE_PX and 1 <= height_px <= MOST_SIDE_PX):
        raise InputError(f"a video's sides are 1 to {MOST_SIDE_PX} px, not {width_px}×{height_px}")


def _decoded(picture: Picture) -> NDArray[np.uint8] | None:
    """None for a damaged JPEG, which a camera on a radio link sends now and then."""
    if not isinstance(picture, bytes):
        return picture
    try:
        height_px, width_px, *_ = simplejpeg.decode_jpeg_header(picture)
        _check_size(width_px, height_px)
        return np.asarray(simplejpeg.decode_jpeg(picture, strict=False), np.uint8)
    except ValueError:
        return None
