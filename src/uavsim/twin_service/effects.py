"""What the state machine's decisions do: to the world, to the recordings and to the replies."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Coroutine, Mapping
from typing import Any

from uavsim.errors import InputError, quoted
from uavsim.recording.bag_writer import DISK_HANGS
from uavsim.scenario.runtime.link import RuntimeLink
from uavsim.twin.faults import Code, RefusedError
from uavsim.twin.lesson.judge import Judge
from uavsim.twin.lesson.rules import Rules
from uavsim.twin.lesson.signals import Signals
from uavsim.twin.machine import Machine
from uavsim.twin.messages import DriveData, FrameRecord, InitConfig
from uavsim.twin.motion import Car, Gyro
from uavsim.twin.scenes import SceneEntry, TwinScene, resolve
from uavsim.twin_service.drive_recorder import DISK_PATIENCE_S, DriveRecorder
from uavsim.twin_service.recordings import Recording
from uavsim.twin_service.rule_files import load_rules
from uavsim.twin_service.world import World

Job = Coroutine[Any, Any, None]


class Effects:
    """The machine's `Host`. It hands each frame to `publish`, and each load to `load` to be run."""

    def __init__(
        self,
        link: RuntimeLink,
        scenes: Mapping[str, SceneEntry],
        gyro: Gyro | None,
        publish: Callable[[FrameRecord], None],
        load: Callable[[Job], None],
    ) -> None:
        self.machine, self.world, self.recorder = Machine(self), World(link), DriveRecorder()
        self.frame: FrameRecord | None = None
        self.init: InitConfig | None = None
        self.judge: Judge | None = None
        self._rules: Rules | None = None
        self._scenes, self._gyro, self._publish, self._load = scenes, gyro, publish, load
        self._scene: TwinScene | None = None
        self._played: tuple[Recording, TwinScene] | None = None

    @property
    def shown(self) -> tuple[InitConfig | None, TwinScene | None]:
        """Those of the playback, while there is one."""
        if self._played and self.machine.cursor:
            return self._played[0].init, self._played[1]
        return self.init, self._scene

    async def close(self) -> None:
        await self.recorder.close()
        if self._played:
            self._played[0].close()

    def load_scene(self, init: InitConfig) -> None:
        self._load(self._load_scene(init))

    def load_playback(self, record_id: str) -> None:
        self._load(self._load_playback(record_id))

    def begin_run(self) -> None:
        self.recorder.begin()
        if self._rules and self.init:
            self.judge = Judge(self._rules, self.init.vehicle_params)

    def end_run(self) -> None:
        self.recorder.end()

    def release(self) -> None:
        self.recorder.drop_spare()

    def emit(self, drive: DriveData, frame: FrameRecord, live: bool) -> None:
        self.frame = frame
        self._publish(frame)
        if (scene := self.shown[1]) is None:
            return
        if live:
            self.recorder.write(drive, frame, self.machine.view)
            if self.judge:
                self.judge.observe(
                    frame.elapsed, drive, frame, scene.ground_at(frame), Signals.of(drive)
                )
        self.world.show(scene.of(frame), drive, frame)

    def hold(self) -> None:
        self.world.hold()

    def place(self, drive: DriveData, frame: FrameRecord) -> None:
        if self._scene:
            self.world.place(self._scene.of(frame), drive, frame)

    def _resolve(self, init: InitConfig) -> TwinScene:
        try:
            return resolve(init, self._scenes)
        except InputError as error:
            raise RefusedError(Code.SCENE, str(error)) from None

    async def _load_scene(self, init: InitConfig) -> None:
        scene = self._resolve(init)
        try:
            await self.recorder.prepare(init, scene)
        except InputError as error:
            raise RefusedError(Code.RECORD_ID, f"recording.recordId: {error}") from None
        self.init, self._scene, self.frame, self.judge = init, scene, None, None
        await self.world.load(scene)
        try:
            self._rules, problem = (
                await asyncio.wait_for(asyncio.to_thread(load_rules), DISK_PATIENCE_S),
                "",
            )
        except (InputError, TimeoutError) as error:  # the drive is worth recording all the same
            self._rules, problem = (
                None,
                f"the lesson is not judged live: {str(error) or DISK_HANGS}",
            )
        self.machine.scene_loaded(
            lambda: Car(init.vehicle_params, scene.spawn, scene.anchor, self._gyro, scene.locate)
        )
        if problem:
            self.machine.conditions[Code.RULES] = problem
        if not scene.spawn_found:
            missing = f"no spawn point is named {quoted(init.scene.spawn_point)}"
            self.machine.conditions[Code.SPAWN_POINT] = f"{missing}; the scene's first is used"
        if init.scene.has_gps_mapping and not scene.anchor:
            self.machine.conditions[Code.NO_GPS] = "the scene has no GPS anchor; gps is not valid"

    async def _load_playback(self, record_id: str) -> None:
        try:
            recording = await self.recorder.open_recording(record_id)
        except InputError as error:
            raise RefusedError(Code.PLAYBACK, f"mode.playbackId: {error}") from None
        with contextlib.ExitStack() as unused:
            unused.enter_context(recording)
            scene = self._resolve(recording.init)
            try:
                last = scene.of(await asyncio.to_thread(recording.frame, len(recording) - 1))
            except InputError as error:
                raise RefusedError(Code.PLAYBACK, f"mode.playbackId: {error}") from None
            await self.world.load(last)
            unused.pop_all()
        if self._played:
            self._played[0].close()
        self._played = recording, scene
        self.machine.playback_loaded(record_id, recording, time.monotonic())
