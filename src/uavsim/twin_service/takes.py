"""A recording for each run. The disk is touched only on a thread, in the order of the calls."""

import asyncio
import contextlib
import itertools
from concurrent.futures import ThreadPoolExecutor

from uavsim.errors import UavsimError, UnavailableError
from uavsim.recording.folders import folder_of
from uavsim.twin.messages import DriveData, FrameRecord, InitConfig, RecordingStatus, View
from uavsim.twin.scenes import TwinScene
from uavsim.twin_service.recordings import Recorder, Recording

_MOST_WAITING = 30_000  # frames, while a recording is being opened


def _open_unused(init: InitConfig, scene: TwinScene) -> Recorder:
    """Later runs of one `init` are `<recordId>-2`, `-3` and so on."""
    name = wished = init.recording.record_id
    numbers = itertools.count(2)
    while name and folder_of(name).exists():
        name = f"{wished}-{next(numbers)}"
    recording = init.recording.model_copy(update={"record_id": name})
    return Recorder(init.model_copy(update={"recording": recording}), scene)


class _Take:
    def __init__(self, recorder: Recorder | None = None, error: str = "") -> None:
        self.recorder, self.error = recorder, error
        self.waiting: list[tuple[DriveData, FrameRecord, View]] = []


class Takes:
    def __init__(self) -> None:
        self._disk = ThreadPoolExecutor(1, "twin-disk")
        self._task: tuple[InitConfig, TwinScene] | None = None
        # Opened by `init`, so that its video is warm by `start`.
        self._spare: Recorder | None = None
        self._take = _Take()
        self._running = False
        self._last_job: asyncio.Task[None] | None = None
        self._finished: list[Recorder] = []

    @property
    def recorder(self) -> Recorder | None:
        return self._take.recorder

    @property
    def error(self) -> str:
        return self._take.error or (self.recorder and self.recorder.error) or ""

    @property
    def is_filming(self) -> bool:
        """For a run that has ended."""
        return any(recorder.is_filming for recorder in self._finished)

    def status(self) -> RecordingStatus:
        if (recorder := self.recorder) is None:
            opening = self._running and not self.error
            return RecordingStatus(is_recording=opening, frame_count=len(self._take.waiting))
        return RecordingStatus(
            is_recording=self._running and recorder.is_recording,
            record_id=recorder.record_id,
            frame_count=recorder.frame_count,
            duration=recorder.duration_s,
        )

    async def prepare(self, init: InitConfig, scene: TwinScene) -> None:
        """Ends the run. An InputError is about the name, and leaves the run going."""
        await self._settled()
        if self._spare and self._spare.record_id == init.recording.record_id:
            await self._drop_spare()
        take = _Take()
        if init.recording.enabled:
            try:
                take.recorder = await asyncio.wrap_future(self._disk.submit(Recorder, init, scene))
            except UnavailableError as error:
                take.error = str(error)
        self.end()
        await self._drop_spare()
        self._task = (init, scene) if init.recording.enabled else None
        self._take, self._spare = take, take.recorder

    def begin(self) -> None:
        if self._task:
            self._take, self._spare, self._running = _Take(self._spare), None, True
            if not self.recorder:
                self._last_job = asyncio.create_task(
                    self._open(self._last_job, self._take, *self._task)
                )

    def write(self, drive: DriveData, frame: FrameRecord, view: View) -> None:
        take = self._take
        if not self._running:
            return
        if take.recorder:
            take.recorder.write(drive, frame, view)
        elif len(take.waiting) >= _MOST_WAITING:
            take.error = "the disk does not answer, so frames are not recorded"
        elif not take.error:
            take.waiting.append((drive, frame, view))

    def end(self) -> None:
        if self._running:
            self._running = False
            self._last_job = asyncio.create_task(self._finish(self._last_job, self._take))

    async def open_recording(self, record_id: str) -> Recording:
        """The running one is completed first."""
        if self.recorder and self.recorder.record_id == record_id and self.recorder.frame_count:
            self.end()
        await self._settled()
        return await asyncio.wrap_future(self._disk.submit(Recording.open, record_id))

    async def close(self) -> None:
        """Completes the data. Videos may still be catching up."""
        self.end()
        await self._settled()
        await self._drop_spare()
        self._disk.shutdown(wait=False)

    def wait_for_videos(self) -> None:
        for recorder in self._finished:
            recorder.close()

    async def _settled(self) -> None:
        if self._last_job:
            await asyncio.wait([self._last_job])

    async def _drop_spare(self) -> None:
        spare, self._spare = self._spare, None
        if spare:
            with contextlib.suppress(UavsimError):
                await asyncio.wrap_future(self._disk.submit(spare.finish))

    async def _open(
        self, before: "asyncio.Task[None] | None", take: _Take, init: InitConfig, scene: TwinScene
    ) -> None:
        if before:
            await asyncio.wait([before])
        try:
            take.recorder = await asyncio.wrap_future(self._disk.submit(_open_unused, init, scene))
            for moment in take.waiting:
                take.recorder.write(*moment)
        except (UavsimError, OSError) as error:
            take.error = str(error)
        take.waiting.clear()

    async def _finish(self, before: "asyncio.Task[None] | None", take: _Take) -> None:
        if before:
            await asyncio.wait([before])
        if take.recorder:
            self._finished = [*(one for one in self._finished if one.is_filming), take.recorder]
            await asyncio.wrap_future(self._disk.submit(take.recorder.finish))
