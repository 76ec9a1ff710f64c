"""The twin on an event loop: it joins the sockets, the state machine, the world and the disk."""

import asyncio
import contextlib
import functools
import logging
import time
from collections import deque
from collections.abc import Callable, Coroutine, Iterator, Mapping
from typing import Any, Self

from uavsim.errors import InputError, describe, quoted
from uavsim.scenario.link import RuntimeLink
from uavsim.twin import messages
from uavsim.twin.codec import encode
from uavsim.twin.faults import Code, RefusedError
from uavsim.twin.framing import Oversized
from uavsim.twin.machine import Machine
from uavsim.twin.messages import Command, DriveData, Fault, FrameRecord, InitConfig, Status
from uavsim.twin.motion import Car, Gyro
from uavsim.twin.requests import Request, read_request
from uavsim.twin.scenes import BUILT_IN_SCENES, SceneEntry, TwinScene, resolve
from uavsim.twin_service.recordings import Recording
from uavsim.twin_service.seat import Seat
from uavsim.twin_service.sockets import Allowance, Peer, QuietLog, Sockets
from uavsim.twin_service.takes import Takes
from uavsim.twin_service.world import World

Listener = Callable[[Status | FrameRecord], None]

MOST_KEPT_BACK = 10_000  # messages, while loading; TCP is slowed down long before
_STATUS_PERIOD_S = 1.0
_TICK_S, _PLAYBACK_TICK_S = 0.05, 0.004
# The lasting fault that a status shows is the first of these.
_BY_WEIGHT = (
    *(Code.SCENE, Code.EMERGENCY_STOP, Code.RECORDING, Code.SLOW_CONTROLLER),
    *(Code.SILENT_LINK, Code.SPAWN_POINT, Code.SENSORS, Code.NO_GPS),
)

_log = logging.getLogger("uavsim.twin")


class TwinService:
    """`async with TwinService(link, Sockets(LinkOptions(port=0))) as twin: ...`

    `listeners` are called on the loop with every frame and status, and must not wait.
    """

    def __init__(
        self,
        link: RuntimeLink,
        sockets: Sockets,
        *,
        scenes: Mapping[str, SceneEntry] = BUILT_IN_SCENES,
        gyro: Gyro | None = None,
    ) -> None:
        self.sockets, self.port = sockets, sockets.port
        self.listeners: list[Listener] = []
        self.frame: FrameRecord | None = None
        self.init: InitConfig | None = None
        self._scenes, self._gyro = scenes, gyro
        self._scene: TwinScene | None = None
        self._played: tuple[Recording, TwinScene] | None = None
        self._machine, self._world = Machine(self), World(link)
        self._takes, self._seat = Takes(), Seat()
        self._kept_back: deque[Request | None] = deque()  # None is a new controller
        self._tasks: set[asyncio.Task[None]] = set()
        self._physics_ms = self._announced_s = 0.0
        self._announced: object = None
        self._unparsed, self._complaints = QuietLog(), Allowance(200)

    async def start(self) -> None:
        await self.sockets.start(self)
        self._spawn(self._world.follow())
        self._spawn(self._keep_time())

    async def close(self) -> None:
        """Completes the recording's data. See `wait_for_videos`."""
        self.sockets.close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._takes.close()
        if self._played:
            self._played[0].close()

    @property
    def owes_videos(self) -> bool:
        return self._takes.is_filming

    def wait_for_videos(self) -> None:
        self._takes.wait_for_videos()

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @property
    def status(self) -> Status:
        machine, recorder, init, scene = self._machine, self._takes.recorder, self.init, self._scene
        if self._played and machine.cursor:
            init, scene = self._played[0].init, self._played[1]
        return Status(
            ts=round(time.time() * 1000),
            state=machine.state,
            scene=messages.SceneStatus(
                loaded=scene is not None and machine.state not in ("loading", "error"),
                scene_id=init.scene.scene_id if init else "",
                spawn_point_found=scene is not None and scene.spawn_found,
            ),
            recording=self._takes.status(),
            performance=messages.Performance(
                fps=round(recorder.fps) if recorder else 0,
                render_time=round(recorder.render_ms, 3) if recorder else 0.0,
                physics_time=round(self._physics_ms, 3),
                encode_time=round(recorder.encode_ms, 3) if recorder else 0.0,
            ),
            connection=machine.sequencer.connection(),
            error=self._lasting_fault(),
            playback=machine.cursor.status() if machine.cursor else None,
        )

    def show_again(self) -> None:
        self._world.show_again()

    # What the sockets call.

    @property
    def owes_replies(self) -> bool:
        return self._machine.state in ("loading", "playback")

    def connected(self, peer: Peer) -> None:
        self._seat.lend(peer)

    def disconnected(self, peer: Peer) -> None:
        self._seat.release(peer)

    def received(self, peer: Peer, piece: bytes | Oversized) -> None:
        self._seat.hear(peer)
        with self._answering(peer):
            try:
                message = read_request(piece)
            except RefusedError as error:
                start = "" if isinstance(piece, Oversized) else f": {quoted(piece[:200])}"
                self._unparsed.warn(f"{peer.name}: {error}{start}")
                raise
            if message is None:
                peer.send(encode(self.status))
            elif isinstance(message, Command) and message.action == "emergency_stop":
                self._stop_for(peer, message)
            else:
                if self._seat.claim(peer):
                    self._take_in(None)
                if isinstance(message, Command) and message.action == "stop":
                    self._seat.end_lease()
                self._take_in(message)

    # What the state machine calls.

    def load_scene(self, init: InitConfig) -> None:
        self._spawn(self._loading(self._load_scene(init)))

    def load_playback(self, record_id: str) -> None:
        self._spawn(self._loading(self._load_playback(record_id)))

    def begin_run(self) -> None:
        self._takes.begin()

    def end_run(self) -> None:
        self._takes.end()

    def emit(self, drive: DriveData, frame: FrameRecord, live: bool) -> None:
        self.frame = frame
        self._publish(frame)
        if live:
            self._takes.write(drive, frame, self._machine.view)
        self._world.show(drive, frame)

    def hold(self) -> None:
        self._world.hold()

    def place(self, drive: DriveData, frame: FrameRecord) -> None:
        if self._scene:
            self._world.place(self._scene, drive, frame)

    def _stop_for(self, peer: Peer, command: Command) -> None:
        """Any allowed peer may stop the twin. Of what waits for a load, an `init` stays."""
        self._kept_back = deque(
            kept for kept in self._kept_back if not isinstance(kept, Command | DriveData)
        )
        if self._seat.holds(peer):
            self._take_in(command)
        else:
            self._take_in(Command(action="emergency_stop"))
            peer.send(encode(self.status))

    def _take_in(self, request: Request | None) -> None:
        if self._machine.state != "loading":
            self._do(request)
            return
        if len(self._kept_back) >= MOST_KEPT_BACK:
            raise RefusedError(Code.OUT_OF_STATE, "too many messages while loading; wait for ready")
        self._kept_back.append(request)
        if len(self._kept_back) > MOST_KEPT_BACK // 10:
            self.sockets.set_reading(False)

    def _do(self, request: Request | None) -> None:
        machine = self._machine
        if request is None:
            machine.reconnect()
        elif isinstance(request, DriveData):
            began_s = time.perf_counter()
            fault = machine.drive(request, time.monotonic())
            spent_ms = (time.perf_counter() - began_s) * 1000
            self._physics_ms += (spent_ms - self._physics_ms) * (0.05 if self._physics_ms else 1)
            if fault:
                self._announce(fault)
            self._announce_changes()
        else:
            if isinstance(request, InitConfig):
                machine.init(request)
            else:
                machine.command(request, time.monotonic())
            self._announce()

    @contextlib.contextmanager
    def _answering(self, peer: Peer | None = None) -> Iterator[None]:
        """Turns a failure into a status, for `peer` or else for the controller."""
        try:
            yield
            return
        except RefusedError as error:
            fault = error.fault
        except InputError as error:  # only a damaged recording raises it here
            self._machine.end_playback()
            fault = Code.PLAYBACK.fault(str(error))
        except Exception as error:
            fault = Code.INTERNAL.fault(describe(error))
            self._unparsed.warn(fault.message)
        if not self._complaints.take():
            return
        if peer is None or self._seat.holds(peer):
            self._announce(fault)
            return
        if fault.code == Code.BUSY:
            self.sockets.refusals.warn(f"refused {peer.name}: {fault.message}")
        peer.send(encode(self.status.model_copy(update={"error": fault})))

    async def _loading(self, job: Coroutine[Any, Any, None]) -> None:
        with self._answering():
            try:
                await job
            except RefusedError:
                if self._machine.state == "loading":
                    self._machine.load_refused()
                raise
            except Exception as error:
                self._machine.fail(f"the scene could not be loaded: {describe(error)}")
            self._announce()
        while self._kept_back and self._machine.state != "loading":
            with self._answering():
                self._do(self._kept_back.popleft())
        if len(self._kept_back) <= MOST_KEPT_BACK // 10:
            self.sockets.set_reading(True)

    def _resolve(self, init: InitConfig) -> TwinScene:
        try:
            return resolve(init, self._scenes)
        except InputError as error:
            raise RefusedError(Code.SCENE, str(error)) from None

    async def _load_scene(self, init: InitConfig) -> None:
        scene = self._resolve(init)
        try:
            await self._takes.prepare(init, scene)
        except InputError as error:
            raise RefusedError(Code.RECORD_ID, f"recording.recordId: {error}") from None
        self.init, self._scene, self.frame = init, scene, None
        await self._world.load(scene)
        car = functools.partial(Car, init.vehicle_params, scene.spawn, scene.anchor, self._gyro)
        self._machine.scene_loaded(car)
        if not scene.spawn_found:
            missing = f"no spawn point is named {quoted(init.scene.spawn_point)}"
            self._machine.conditions[Code.SPAWN_POINT] = f"{missing}; the scene's first is used"
        if init.scene.has_gps_mapping and not scene.anchor:
            self._machine.conditions[Code.NO_GPS] = "the scene has no GPS anchor; gps is not valid"

    async def _load_playback(self, record_id: str) -> None:
        try:
            recording = await self._takes.open_recording(record_id)
        except InputError as error:
            raise RefusedError(Code.PLAYBACK, f"mode.playbackId: {error}") from None
        with contextlib.ExitStack() as unused:
            unused.enter_context(recording)
            scene = self._resolve(recording.init)
            await self._world.load(scene)
            unused.pop_all()
        if self._played:
            self._played[0].close()
        self._played = recording, scene
        self._machine.playback_loaded(record_id, recording, time.monotonic())

    async def _keep_time(self) -> None:
        while True:
            await asyncio.sleep(_PLAYBACK_TICK_S if self._machine.cursor else _TICK_S)
            with self._answering():
                self._machine.tick(time.monotonic())
            if time.monotonic() - self._announced_s > _STATUS_PERIOD_S - _TICK_S / 2:
                self._announce()
            self._announce_changes()

    def _lasting_fault(self) -> Fault:
        lasting, dropped = self._machine.conditions, self._seat.dropped
        others = {
            Code.SCENE: self._world.error,
            Code.RECORDING: self._takes.error,
            Code.SLOW_CONTROLLER: f"{dropped} replies were not taken in time" if dropped else "",
        }
        for code in _BY_WEIGHT:
            if message := lasting.get(code) or others.get(code):
                return code.fault(message)
        return Fault()

    def _announce_changes(self) -> None:
        if (self._machine.state, self._lasting_fault().code) != self._announced:
            self._announce()

    def _announce(self, fault: Fault | None = None) -> None:
        status = self.status
        if (summary := (status.state, status.error.code)) != self._announced:
            _log.info("%s%s", status.state, status.error.message and f": {status.error.message}")
        self._announced, self._announced_s = summary, time.monotonic()
        self._publish(status.model_copy(update={"error": fault}) if fault else status)

    def _publish(self, message: Status | FrameRecord) -> None:
        self._seat.send(encode(message))
        for listener in self.listeners:
            try:
                listener(message)
            except Exception as error:
                self._unparsed.warn(f"a listener failed: {describe(error)}")

    def _spawn(self, job: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(job)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
