"""The twin on an event loop: it takes what the sockets bring to the state machine, in order."""

import asyncio
import contextlib
import functools
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from typing import Self

from uavsim.errors import InputError, describe, quoted
from uavsim.scenario.runtime.link import RuntimeLink
from uavsim.twin.faults import Code, RefusedError
from uavsim.twin.framing import Oversized
from uavsim.twin.messages import Command, DriveData, FrameRecord, InitConfig, Status
from uavsim.twin.motion import Gyro
from uavsim.twin.ownership import ControllerId
from uavsim.twin.requests import BadFixError, Request, looks_like_init, read_request
from uavsim.twin.scenes import BUILT_IN_SCENES, SceneEntry
from uavsim.twin_service.active_controller import ActiveController
from uavsim.twin_service.effects import Effects, Job
from uavsim.twin_service.sockets import Peer, Sockets
from uavsim.twin_service.status_publisher import StatusPublisher
from uavsim.twin_service.throttles import Allowance, QuietLog

MOST_KEPT_BACK = 10_000  # messages, while loading; TCP is slowed down long before
MOST_REFUSALS_PER_S = 200  # that are answered with a status
_MOST_UNINITIALISED = 1000
_STATUS_PERIOD_S = 1.0
_TICK_S, _PLAYBACK_TICK_S = 0.05, 0.004

_Turn = Request | Callable[[], None]  # or what else the machine must learn in its order


class TwinService:
    """Serves the twin protocol to a controller, and mirrors its car in a runtime.

    Use it as `async with TwinService(link, Sockets(LinkOptions(port=0))) as twin`. Its `listeners`
    are called on the loop with every frame and status, and must not wait.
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
        self._controller = ActiveController()
        self._effects = Effects(link, scenes, gyro, self._publish, self._load)
        self._statuses = StatusPublisher(self._effects, self._controller)
        self._machine, self.listeners = self._effects.machine, self._statuses.listeners
        self._kept_back: deque[_Turn] = deque()
        # Peers whose `init` was refused before they had the twin.
        self._uninitialised: deque[str] = deque(maxlen=_MOST_UNINITIALISED)
        self._tasks: set[asyncio.Task[None]] = set()
        self._unparsed, self._complaints = QuietLog(), Allowance(MOST_REFUSALS_PER_S)

    async def start(self) -> None:
        """Begin to accept controllers."""
        await self.sockets.start(self)
        self._spawn(self._effects.world.follow())
        self._spawn(self._keep_time())

    async def close(self) -> None:
        """Stop serving, and complete the recording's data. See `wait_for_videos`."""
        self.sockets.close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._effects.close()

    @property
    def owes_videos(self) -> bool:
        """Whether a recording's video is still being drawn."""
        return self._effects.recorder.is_filming

    def wait_for_videos(self) -> None:
        """Block until every video is finished."""
        self._effects.recorder.wait_for_videos()

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @property
    def status(self) -> Status:
        """The protocol's Status message, as of now."""
        return self._statuses.status()

    @property
    def frame(self) -> FrameRecord | None:
        """The newest FrameRecord, if there is one."""
        return self._effects.frame

    @property
    def init(self) -> InitConfig | None:
        """The InitConfig of the loaded scene, if there is one."""
        return self._effects.init

    def show_again(self) -> None:
        """Send the car's last pose to the world again, as after a reset."""
        self._effects.world.show_again()

    def finish(self) -> None:
        """End the run or the playback, whoever controls the twin. Call it on the loop."""
        self._drop_kept_back()
        self._take_in(Command(action="finish"))

    # What the sockets call.

    @property
    def owes_replies(self) -> bool:
        """Whether a load or a playback still has messages to send."""
        return self._machine.state in ("loading", "playback")

    def connected(self, peer: Peer) -> None:
        """Take note of a new TCP peer."""
        self._controller.lend(peer)

    def disconnected(self, peer: Peer) -> None:
        """Let go of a peer, so that another may become the controller."""
        if self._controller.obeys(peer):
            self._machine.controller_left(time.monotonic())
        self._controller.release(peer)

    def received(self, peer: Peer, piece: bytes | Oversized) -> None:
        """Handle one message. A bad one is answered with a status that names the fault."""
        self._controller.hear(peer)
        if self._controller.obeys(peer):
            self._machine.hear(time.monotonic())
        with self._answering(peer):
            try:
                message = read_request(piece)
            except BadFixError as error:
                self._claim(peer, error.drive)
                self._take_in(error.drive)
                raise
            except RefusedError as error:
                start = "" if isinstance(piece, Oversized) else f": {quoted(piece[:200])}"
                self._unparsed.warn(f"{peer.name}: {error}{start}")
                if error.fault.code == Code.OVERSIZED:
                    self._note_refused_init(peer, self._machine.oversized)
                elif isinstance(piece, bytes) and looks_like_init(piece):
                    self._note_refused_init(peer, self._machine.init_refused)
                raise
            if message is None:
                peer.send(self._statuses.encoded(self.status))
            elif isinstance(message, Command) and message.action in ("emergency_stop", "finish"):
                self._stop_for(peer, message)
            else:
                self._claim(peer, message)
                if isinstance(message, Command) and message.action == "stop":
                    self._controller.end_lease()
                self._take_in(message)

    def _claim(self, peer: Peer, message: Request) -> None:
        try:
            if not self._controller.claim(peer):
                return
        except RefusedError:
            if isinstance(message, InitConfig):
                self._note_refused_init(peer, self._machine.init_refused)
            raise
        self._take_in(
            functools.partial(self._machine.reconnect, ControllerId(peer.name, peer.host))
        )
        if peer.name in self._uninitialised:
            self._uninitialised.remove(peer.name)
            self._take_in(self._machine.init_refused)

    def _note_refused_init(self, peer: Peer, tell_machine: Callable[[], None]) -> None:
        if self._controller.obeys(peer):
            self._take_in(tell_machine)
        elif peer.name not in self._uninitialised:
            self._uninitialised.append(peer.name)

    def _stop_for(self, peer: Peer, command: Command) -> None:
        """Any allowed peer may stop the twin. Of what waits for a load, an `init` stays."""
        self._drop_kept_back()
        if self._controller.holds(peer):
            self._take_in(command)
        else:
            self._take_in(Command(action=command.action))
            peer.send(self._statuses.encoded(self.status))

    def _drop_kept_back(self) -> None:
        self._kept_back = deque(
            kept for kept in self._kept_back if not isinstance(kept, Command | DriveData)
        )

    def _take_in(self, request: _Turn) -> None:
        if self._machine.state != "loading":
            self._do(request)
            return
        if len(self._kept_back) >= MOST_KEPT_BACK:
            raise RefusedError(Code.OUT_OF_STATE, "too many messages while loading; wait for ready")
        self._kept_back.append(request)
        if len(self._kept_back) > MOST_KEPT_BACK // 10:
            self.sockets.set_reading(False)

    def _do(self, request: _Turn) -> None:
        machine = self._machine
        if callable(request):
            request()
        elif isinstance(request, DriveData):
            began_s = time.perf_counter()
            fault = machine.drive(request, time.monotonic())
            self._statuses.note_physics((time.perf_counter() - began_s) * 1000)
            if fault:
                self._statuses.announce(fault)
            self._statuses.announce_changes()
        else:
            if isinstance(request, InitConfig):
                machine.init(request)
            else:
                machine.command(request, time.monotonic())
            self._statuses.announce()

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
        if peer is None or self._controller.holds(peer):
            self._statuses.announce(fault)
            return
        if fault.code == Code.BUSY:
            self.sockets.refusals.warn(f"refused {peer.name}: {fault.message}")
        peer.send(self._statuses.encoded(self._statuses.status(fault)))

    def _publish(self, frame: FrameRecord) -> None:
        self._statuses.publish(frame)

    def _load(self, job: Job) -> None:
        self._spawn(self._loading(job))

    async def _loading(self, job: Job) -> None:
        with self._answering():
            try:
                await job
            except RefusedError:
                if self._machine.state == "loading":
                    self._machine.load_refused()
                raise
            except Exception as error:
                self._machine.fail(f"the scene could not be loaded: {describe(error)}")
            self._statuses.announce()
        while self._kept_back and self._machine.state != "loading":
            with self._answering():
                self._do(self._kept_back.popleft())
        if len(self._kept_back) <= MOST_KEPT_BACK // 10:
            self.sockets.set_reading(True)

    async def _keep_time(self) -> None:
        while True:
            await asyncio.sleep(_PLAYBACK_TICK_S if self._machine.cursor else _TICK_S)
            with self._answering():
                self._machine.tick(time.monotonic())
            if time.monotonic() - self._statuses.announced_s > _STATUS_PERIOD_S - _TICK_S / 2:
                self._statuses.announce()
            self._statuses.announce_changes()

    def _spawn(self, job: Job) -> None:
        task = asyncio.create_task(job)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
