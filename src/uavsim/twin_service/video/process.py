"""Starts and watches the process that films a recording."""

import contextlib
import copyreg
import fcntl
import io
import json
import os
import pickle
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from uavsim.recording.folders import VIDEO_FILE
from uavsim.recording.mcap_index import is_being_written
from uavsim.twin.messages import InitConfig
from uavsim.twin.scenes import TwinScene

UNFINISHED_FILE = "video.unfinished"  # stands beside a video until that has the last frame
FINISH = b"f"  # to the process: the data is complete. The end of its input says that we are gone
_NICENESS = 10
_STALE_S = 2.0
# Each process holds a renderer, and drives can come much faster than they are drawn.
MOST_FILMED_AT_ONCE = 3
_TURNS = threading.Semaphore(MOST_FILMED_AT_ONCE)


class VideoProgress(NamedTuple):
    frame_count: int = 0
    fps: float = 0.0
    render_ms: float = 0.0
    encode_ms: float = 0.0
    error: str | None = None


def _pickled(job: object) -> bytes:
    """A scene's settings may be read-only views, which pickle refuses."""
    pickler = pickle.Pickler(data := io.BytesIO())
    as_dict: dict[type, Any] = {MappingProxyType: lambda view: (dict, (dict(view),))}
    pickler.dispatch_table = {**copyreg.dispatch_table, **as_dict}
    pickler.dump(job)
    return data.getvalue()


def is_being_filmed(folder: Path) -> bool:
    """Also while the video waits its turn, or its process has outlived the twin."""
    try:
        return is_being_written(folder / UNFINISHED_FILE)
    except OSError:
        return False


class VideoProcess:
    """It reads the frames from the recording's file, so it may lag by any amount."""

    def __init__(self, folder: Path, init: InitConfig, scene: TwinScene) -> None:
        self.error: str | None = None
        self._folder = folder
        self._progress, self._heard_s = VideoProgress(), 0.0
        self._process: subprocess.Popen[bytes] | None = None
        self._started, self._abandoned = threading.Event(), False
        job = _pickled((folder, init, scene))
        self._thread = threading.Thread(target=self._watch, args=[job], name="film", daemon=True)
        self._thread.start()

    @property
    def progress(self) -> VideoProgress:
        is_stale = time.monotonic() - self._heard_s > _STALE_S
        return self._progress._replace(fps=0.0) if is_stale else self._progress

    @property
    def is_busy(self) -> bool:
        return self._thread.is_alive()

    def finish(self) -> None:
        threading.Thread(target=self._tell_to_finish, name="film", daemon=True).start()

    def wait(self) -> None:
        self._thread.join()

    def abandon(self) -> None:
        """For a recording without a frame."""
        self._abandoned = True
        while self._thread.is_alive():
            if self._process:
                self._process.kill()
            self._thread.join(0.01)
        with contextlib.suppress(OSError):
            (self._folder / VIDEO_FILE).unlink(missing_ok=True)
            (self._folder / UNFINISHED_FILE).unlink()

    def _tell_to_finish(self) -> None:
        self._started.wait()
        if self._process and self._process.stdin:
            with contextlib.suppress(OSError, ValueError):  # it has ended, which `_watch` reports
                self._process.stdin.write(FINISH)
                self._process.stdin.flush()

    def _watch(self, job: bytes) -> None:
        try:
            with (self._folder / UNFINISHED_FILE).open("wb") as mark:
                fcntl.flock(mark, fcntl.LOCK_EX)
                while not self._abandoned:
                    if _TURNS.acquire(timeout=0.05):
                        try:
                            return self._film(job, mark.fileno())
                        finally:
                            _TURNS.release()
        except OSError as error:
            if not self._abandoned:
                self.error = f"cannot write {self._folder / VIDEO_FILE}: {error.strerror}"
        finally:
            self._started.set()

    def _film(self, job: bytes, lock: int) -> None:
        with subprocess.Popen(
            [sys.executable, "-P", "-m", "uavsim.twin_service.video.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[lock],
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            process_group=0,  # Ctrl-C is for the parent, which then has the video finished
        ) as process:
            self._process = process
            self._listen(process, job)
        if process.returncode and not (self.error or self._abandoned):
            self.error = f"the video's process ended with status {process.returncode}"

    def _listen(self, process: "subprocess.Popen[bytes]", job: bytes) -> None:
        assert process.stdin
        assert process.stdout
        own = os.getpriority(os.PRIO_PROCESS, 0)
        os.setpriority(os.PRIO_PROCESS, process.pid, own + _NICENESS)
        process.stdin.write(job)
        process.stdin.flush()
        self._started.set()
        for line in process.stdout:
            self._progress, self._heard_s = VideoProgress(*json.loads(line)), time.monotonic()
            self.error = self._progress.error
