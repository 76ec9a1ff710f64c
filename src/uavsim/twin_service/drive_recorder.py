"""A recording for each run. The disk is touched only on a thread, in the order of the calls."""

import asyncio
import itertools
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from uavsim.errors import InputError, describe
from uavsim.recording.bag_writer import DISK_HANGS, MOST_HELD_FRAMES
from uavsim.recording.folders import folder_of
from uavsim.twin.messages import DriveData, FrameRecord, InitConfig, RecordingStatus, View
from uavsim.twin.scenes import TwinScene
from uavsim.twin_service.recorder import Recorder
from uavsim.twin_service.recordings import Recording
from uavsim.twin_service.video.process import VideoProgress

DISK_PATIENCE_S = 10.0

_Task = tuple[InitConfig, TwinScene]


def _open_unused(init: InitConfig, scene: TwinScene) -> Recorder:
    """Later runs of one `init` are `<recordId>-2`, `-3` and so on."""
    name = wished = init.recording.record_id
    numbers = itertools.count(2)
    while name and folder_of(name).exists():
        name = f"{wished}-{next(numbers)}"
    recording = init.recording.model_copy(update={"record_id": name})
    return Recorder(init.model_copy(update={"recording": recording}), scene)


async def _in_time(job: "Future[Any]") -> bool:
    waited = asyncio.wrap_future(job)
    waited.add_done_callback(lambda done: done.cancelled() or done.exception())  # `job` has it too
    await asyncio.wait([waited], timeout=DISK_PATIENCE_S)
    return job.done()


def _close_unused(opening: "Future[Recording]") -> None:
    if not opening.exception():
        opening.result().close()


class _RunRecording:
    """One run's recording. It holds the frames that come before its file is open."""

    def __init__(self) -> None:
        self.recorder: Recorder | None = None
        self.failure: Exception | None = None  # to open
        self.has_begun = self.is_finished = False
        self._held: deque[tuple[DriveData, FrameRecord, View]] = deque()
        self._has_overflowed = False
        self._asked_s = time.monotonic()
        self._handing_over = threading.Lock()

    @property
    def error(self) -> str:
        if self.failure:
            return describe(self.failure)
        if self._has_overflowed:
            return f"the recording has stopped: {DISK_HANGS}"
        if self.recorder and self.recorder.error:
            return self.recorder.error
        stalled_s = self.recorder.stalled_s if self.recorder else time.monotonic() - self._asked_s
        return f"{DISK_HANGS}; frames are held in memory" if stalled_s > DISK_PATIENCE_S else ""

    @property
    def is_recording(self) -> bool:
        """Also after the run, until its last frame is on the disk."""
        has_failed = (
            self.failure or self._has_overflowed or (self.recorder and self.recorder.has_failed)
        )
        return self.has_begun and not (self.is_finished or has_failed)

    def status(self) -> RecordingStatus:
        if (recorder := self.recorder) is None:
            return RecordingStatus(is_recording=self.is_recording)
        return RecordingStatus(
            is_recording=self.is_recording,
            record_id=recorder.record_id,
            frame_count=recorder.frame_count,
            duration=recorder.duration_s,
        )

    def write(self, drive: DriveData, frame: FrameRecord, view: View) -> None:
        with self._handing_over:
            if self.failure or self._has_overflowed:
                return
            if self.recorder:
                self.recorder.write(drive, frame, view)
            elif len(self._held) < MOST_HELD_FRAMES:
                self._held.append((drive, frame, view))
            else:
                self._has_overflowed = True

    # On the disk's thread.

    def open(self, make: Callable[[InitConfig, TwinScene], Recorder], task: _Task) -> None:
        try:
            recorder = make(*task)
        except Exception as error:
            with self._handing_over:
                self.failure = error
                self._held.clear()
            return
        while True:
            with self._handing_over:
                if not self._held:
                    self.recorder = recorder
                    return
                moment = self._held.popleft()
            recorder.write(*moment)

    def finish(self) -> None:
        if self.recorder:
            self.recorder.finish()
        self.is_finished = True


class DriveRecorder:
    """Only `close` waits for a disk that hangs."""

    def __init__(self) -> None:
        self._disk = ThreadPoolExecutor(1, "twin-disk")
        self._task: _Task | None = None
        self._run: _RunRecording | None = None  # the one that a status describes
        # Opened by `init`, so that its video is warm by `start`.
        self._spare: _RunRecording | None = None
        self._running = False
        self._ended: list[_RunRecording] = []  # whose data or video is still to be completed

    @property
    def error(self) -> str:
        return self._run.error if self._run else ""

    @property
    def is_recording(self) -> bool:
        return self._run is not None and self._run.is_recording

    @property
    def video_progress(self) -> VideoProgress:
        recorder = self._run.recorder if self._run else None
        return recorder.video_progress if recorder else VideoProgress()

    @property
    def is_filming(self) -> bool:
        """For a run that has ended."""
        return any(map(_is_busy, self._ended))

    def status(self) -> RecordingStatus:
        return self._run.status() if self._run else RecordingStatus()

    async def prepare(self, init: InitConfig, scene: TwinScene) -> None:
        """Ends the run. An InputError is about the name, and leaves the run going."""
        if self._task and self._task[0].recording.record_id == init.recording.record_id:
            self.drop_spare()
        task = run = None
        if init.recording.enabled:
            task, run = (init, scene), _RunRecording()
            try:
                await _in_time(self._disk.submit(run.open, Recorder, task))
            except asyncio.CancelledError:
                self._finish(run)
                raise
            if isinstance(run.failure, InputError):
                raise run.failure
        self.end()
        self.drop_spare()
        self._task, self._run, self._spare = task, run, run

    def begin(self) -> None:
        if self._task:
            self._run, self._spare, self._running = self._spare, None, True
            if self._run is None or self._run.failure:
                self._run = _RunRecording()
                self._disk.submit(self._run.open, _open_unused, self._task)
            self._run.has_begun = True

    def write(self, drive: DriveData, frame: FrameRecord, view: View) -> None:
        if self._running and self._run:
            self._run.write(drive, frame, view)

    def end(self) -> None:
        if self._running and self._run:
            self._running = False
            self._finish(self._run)

    async def open_recording(self, record_id: str) -> Recording:
        """The running one is completed first, also if it has failed with frames still to store."""
        recorder = self._run.recorder if self._run else None
        is_running = recorder and (recorder.has_frames or not self.is_recording)
        if is_running and self.status().record_id == record_id:
            self.end()
        if not await _in_time(opening := self._disk.submit(Recording.open, record_id)):
            opening.add_done_callback(_close_unused)
            raise InputError(DISK_HANGS)
        return opening.result()

    async def close(self) -> None:
        """Completes the data. Videos may still be catching up."""
        self.end()
        self.drop_spare()
        await asyncio.to_thread(self._disk.shutdown)

    def wait_for_videos(self) -> None:
        for run in self._ended:
            if run.recorder:
                run.recorder.close()

    def drop_spare(self) -> None:
        spare, self._spare = self._spare, None
        if spare:
            self._finish(spare)

    def _finish(self, run: _RunRecording) -> None:
        self._ended = [*filter(_is_busy, self._ended), run]
        self._disk.submit(run.finish)


def _is_busy(run: _RunRecording) -> bool:
    return not run.is_finished or (run.recorder is not None and run.recorder.is_filming)
