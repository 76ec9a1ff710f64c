"""The twin's states, and what each message does in them."""

from collections.abc import Callable
from typing import Protocol

from uavsim.twin.faults import Code, RefusedError
from uavsim.twin.messages import Command, DriveData, Fault, FrameRecord, InitConfig, State, View
from uavsim.twin.motion import Car
from uavsim.twin.ownership import ControllerId, Ownership
from uavsim.twin.playback import Cursor, RecordedFrames
from uavsim.twin.sequence import Sequencer

SILENCE_S = 0.5
ABANDONED_S, LONGEST_PAUSE_S = 30.0, 3600.0  # after which a run is closed
_DISAGREEMENT_LASTS_S = 1.0  # of the data's time, so that a borderline sensor does not flicker


class Host(Protocol):
    """What the machine asks of the program around it. No call may wait."""

    def load_scene(self, init: InitConfig) -> None:
        """To be answered with `scene_loaded`, `load_refused` or `fail`."""

    def load_playback(self, record_id: str) -> None:
        """To be answered with `playback_loaded`, `load_refused` or `fail`."""

    def begin_run(self) -> None: ...

    def end_run(self) -> None: ...

    def release(self) -> None:
        """No run is about to begin, so what was made ready for one is given up."""

    def emit(self, drive: DriveData, frame: FrameRecord, live: bool) -> None: ...

    def hold(self) -> None:
        """The car in the world stands where it is."""

    def place(self, drive: DriveData, frame: FrameRecord) -> None:
        """The car in the world stands there, in the scene of the last `init`."""


class Machine:
    """While it is `loading`, its host keeps messages back."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self.state: State = "stopped"
        self.view = View()
        self.sequencer = Sequencer()
        self.cursor: Cursor | None = None
        self.conditions: dict[Code, str] = {}  # faults that last
        self._new_car: Callable[[], Car] | None = None
        self._car: Car | None = None
        self._last: tuple[DriveData, FrameRecord] | None = None
        self._in_run = False
        self._patience_s = ABANDONED_S
        self._closed_while: State | None = None  # of a run that silence has closed
        self._seq_id = -1
        self._heard_s = self._alive_s = self._disagreed_s = 0.0
        self._before_loading: State = "stopped"
        self._opening = Command()
        self._view_is_inherited = False  # from an earlier controller
        self._controller = ControllerId()
        self._asked: InitConfig | None = None  # while it loads
        self._ownership: Ownership | None = None

    def reconnect(self, controller: ControllerId) -> None:
        self._controller = controller
        self._seq_id, self._view_is_inherited = -1, True
        self.sequencer.reconnect()

    def hear(self, now_s: float) -> None:
        """Any message of the controller, also a status query, shows that it is alive."""
        self._alive_s = now_s

    def controller_left(self, now_s: float) -> None:
        if self.state == "paused":
            self._alive_s, self._patience_s = now_s, ABANDONED_S

    def init(self, init: InitConfig) -> None:
        self._begin_loading()
        self._asked = init
        self._host.load_scene(init)

    def init_refused(self) -> None:
        """The controller means another task than the last, so nothing more is driven under that."""
        self._new_car = self._car = self._ownership = None
        if self.state != "error" and not self.cursor:
            self._halt("stopped")

    def oversized(self) -> None:
        """Outside a run it was most likely an `init`, with a picture of the driver in it."""
        if not self._in_run:
            self.init_refused()

    def scene_loaded(self, new_car: Callable[[], Car]) -> None:
        self._halt("ready")
        self.conditions.clear()
        self._ownership = Ownership(self._asked, self._controller) if self._asked else None
        if self._view_is_inherited:
            self.view = View()
        self._new_car, self.sequencer, self._seq_id = new_car, Sequencer(), -1
        self._respawn()

    def playback_loaded(self, record_id: str, frames: RecordedFrames, now_s: float) -> None:
        self._halt("paused")
        self.conditions.pop(Code.SCENE, None)
        self.conditions.pop(Code.EMERGENCY_STOP, None)
        self.cursor = cursor = Cursor(record_id, frames)
        command = self._opening
        if command.action == "start" or not (command.playback and command.playback.action):
            cursor.play(now_s)
        self._follow(cursor)
        self._steer_playback(cursor, command, now_s)

    def end_playback(self) -> None:
        if self.cursor:
            self._leave("stopped")

    def load_refused(self) -> None:
        self.state = self._before_loading
        asked, ownership = self._asked, self._ownership
        if asked and not (ownership and ownership.outlasts(asked, self._controller, self._in_run)):
            self.init_refused()

    def fail(self, message: str) -> None:
        self._halt("error")
        self._new_car = self._car = None
        self.conditions = {Code.SCENE: message}

    def drive(self, drive: DriveData, now_s: float) -> Fault | None:
        self.hear(now_s)
        if self._closed_while == "running":
            self._start(now_s)
        if self.state != "running" or self._car is None:
            raise self._out_of_state("drive")
        self._admit("drive")
        step = self.sequencer.accept(drive)
        frame = self._car.advance(drive, step.step_s, step.elapsed_s)
        self._last, self._heard_s = (drive, frame), now_s
        self.conditions.pop(Code.OTHER_SCENE, None)
        if frame.scene_file:
            self.conditions[Code.OTHER_SCENE] = (
                f"the GNSS fixes are not in the scene of init; the drive runs on {frame.scene_file}"
            )
        self.conditions.pop(Code.SILENT_LINK, None)
        if self._car.disagreement:
            self.conditions[Code.SENSORS] = self._car.disagreement
            self._disagreed_s = step.elapsed_s
        elif step.elapsed_s - self._disagreed_s > _DISAGREEMENT_LASTS_S:
            self.conditions.pop(Code.SENSORS, None)
        self._host.emit(drive, frame, True)
        return step.fault

    def command(self, command: Command, now_s: float) -> None:
        self.hear(now_s)
        seq_id = command.seq_id
        if command.action == "emergency_stop":
            self.emergency_stop()
        elif command.action == "finish":
            self._leave("error" if self.state == "error" else "stopped")
            self._host.release()
        elif seq_id is not None and seq_id <= self._seq_id:
            why = "was already done" if seq_id == self._seq_id else f"is older than {self._seq_id}"
            raise RefusedError(Code.REPEATED, f"command seqId {seq_id} {why}, and is dropped")
        else:
            self._act(command, now_s)
            if command.camera or command.ui:
                self.view, self._view_is_inherited = self.view.updated(command), False
        self._seq_id = max(self._seq_id, -1 if seq_id is None else seq_id)

    def emergency_stop(self) -> None:
        self._leave("error" if self.state == "error" else "stopped")
        self.conditions[Code.EMERGENCY_STOP] = "emergency stop; send start, reset or init to go on"

    def tick(self, now_s: float) -> None:
        if self.state == "playback" and self.cursor:
            for index in self.cursor.due(now_s):
                self._show(self.cursor, index)
            self._follow(self.cursor)
        silent = self.state == "running" and now_s - self._heard_s > SILENCE_S
        if silent and Code.SILENT_LINK not in self.conditions:
            self.conditions[Code.SILENT_LINK] = (
                f"no drive data for {SILENCE_S:g} s; the car is held"
            )
            self._host.hold()
        if self.state != "loading":
            self._mind_silence(now_s - self._alive_s)

    def _mind_silence(self, silent_s: float) -> None:
        if self._in_run and silent_s > self._patience_s:
            state = self.state
            self._halt("stopped")
            self._closed_while = state
            self.conditions[Code.ABANDONED] = (
                f"the run was closed after {self._patience_s:g} s of silence; "
                "if its controller goes on, a new one begins"
            )
        elif not self._in_run and silent_s > ABANDONED_S:
            self._host.release()
            if silent_s > self._patience_s + LONGEST_PAUSE_S:  # by now another driver may be at it
                self._closed_while = None

    def _act(self, command: Command, now_s: float) -> None:
        action, mode = command.action, command.mode.type if command.mode else None
        wanted_id = command.mode.playback_id if command.mode else None
        if action == "stop":
            self._leave("error" if self.state == "error" else "stopped")
        elif mode == "playback" and not (
            self.cursor and wanted_id in (None, "", self.cursor.record_id)
        ):
            if not wanted_id:
                raise RefusedError(Code.PLAYBACK, "playback mode needs mode.playbackId")
            self._opening = command
            self._begin_loading()
            self._host.load_playback(wanted_id)
        elif self.cursor and (mode in (None, "playback") or action in ("pause", "resume")):
            self._steer_playback(self.cursor, command, now_s)
        elif action == "reset":
            self._need_scene("reset")
            self._halt("ready")
            self.conditions.pop(Code.EMERGENCY_STOP, None)
            self._respawn()
        elif mode == "standby" or (self.cursor and action is None):
            if self._in_run or self.cursor or self._closed_while:
                self._leave("ready" if self._car else "stopped")
        elif action == "start" or (action == "resume" and self._closed_while):
            self._start(now_s)
        elif action == "pause" and self._closed_while:
            self._closed_while = "paused"
        elif action is not None:
            if not self._in_run:
                raise self._out_of_state(action)
            if action == "pause":
                self._pause()
            else:
                self._admit(action)
                self._resume(now_s)
        elif mode is None and command.playback and command.playback.action:
            raise self._out_of_state(f"playback.{command.playback.action}")

    def _start(self, now_s: float) -> None:
        self._need_scene("start")
        self._admit("start")
        if not self._in_run:
            self._leave("ready")
            self.conditions.pop(Code.EMERGENCY_STOP, None)
            self.sequencer, self._in_run = Sequencer(), True
            self._host.begin_run()
        self._resume(now_s)

    def _pause(self) -> None:
        self.state, self._patience_s = "paused", LONGEST_PAUSE_S
        self.conditions.pop(Code.SILENT_LINK, None)
        self._host.hold()

    def _resume(self, now_s: float) -> None:
        if self.state != "running":
            self.sequencer.resume()
            self.state, self._heard_s, self._patience_s = "running", now_s, ABANDONED_S

    def _steer_playback(self, cursor: Cursor, command: Command, now_s: float) -> None:
        """The main action outranks `playback.action`, but for `start`, which yields to it."""
        control, action = command.playback, command.action
        if action == "reset":
            cursor.pause(now_s)
            cursor.rewind(now_s)
        elif control and control.action:
            outranked = (action, control.action) in (("pause", "play"), ("resume", "pause"))
            if not outranked and (index := cursor.control(control, now_s)) is not None:
                self._show(cursor, index)
        elif action == "start":
            cursor.play(now_s)
        if action == "pause":
            cursor.pause(now_s)
        elif action == "resume":
            cursor.play(now_s)
        self._follow(cursor)

    def _show(self, cursor: Cursor, index: int) -> None:
        self._host.emit(cursor.frames.drive(index), cursor.frames.frame(index), False)

    def _follow(self, cursor: Cursor) -> None:
        self.state = "playback" if cursor.playing else "paused"
        if not cursor.playing:
            self._host.hold()

    def _begin_loading(self) -> None:
        self._before_loading, self.state = self.state, "loading"
        self._asked = None
        self._host.hold()

    def _halt(self, state: State) -> None:
        if self._in_run:
            self._host.end_run()
        self.state, self.cursor, self._in_run = state, None, False
        self._closed_while = None
        for code in (Code.SILENT_LINK, Code.SENSORS, Code.ABANDONED):
            self.conditions.pop(code, None)
        self._host.hold()

    def _leave(self, state: State) -> None:
        """After a playback, the live car returns to the world."""
        played = self.cursor is not None
        self._halt(state)
        if played and self._car and self._last:
            self._host.place(*self._last)

    def _respawn(self) -> None:
        if self._new_car:
            self._car = self._new_car()
            self.conditions.pop(Code.OTHER_SCENE, None)
            parked = DriveData(ts=0, seq=0, speed=0, steer=0)
            self._last = parked, self._car.advance(parked, 0.0, 0.0)
            self._host.place(*self._last)

    def _admit(self, what: str) -> None:
        if self._ownership:
            self._ownership.admit(self._controller, what, self._in_run or bool(self._closed_while))

    def _need_scene(self, what: str) -> None:
        if self._car is None:
            raise self._out_of_state(what)

    def _out_of_state(self, what: str) -> RefusedError:
        if what.startswith("playback"):
            cure = "set mode.type to playback"
        elif self._car is None:
            cure = "send init"
        else:
            cure = "send resume" if self._in_run else "send start"
        return RefusedError(
            Code.OUT_OF_STATE, f"{what} is ignored in state {self.state}; {cure} first"
        )
