import bisect

import pytest

from support.twin_samples import COMMAND, command, drive
from uavsim.geometry.pose import Pose
from uavsim.twin.codec import from_json
from uavsim.twin.faults import Code, RefusedError
from uavsim.twin.machine import Machine
from uavsim.twin.messages import FrameRecord, VehicleParams, View
from uavsim.twin.motion import Car
from uavsim.twin.ownership import ControllerId
from uavsim.twin.playback import Cursor

PLAYBACK = {"type": "playback", "playbackId": "a"}


class Frames(list):
    duration_s = 1.98

    def __init__(self):
        super().__init__(index / 50 for index in range(100))

    def frame(self, index):
        return FrameRecord(ts=0, seq=index)

    def drive(self, index):
        return from_json(drive(index))

    def time_s(self, index):
        return self[index]

    def index_at(self, seconds):
        return bisect.bisect(self, seconds) - 1


class Bench:
    """The machine's host, with loads that take no time."""

    def __init__(self, state):
        self.machine, self.frames, self.runs, self.now_s = Machine(self), [], 0, 0.0
        if state != "new":
            self.machine.scene_loaded(lambda: Car(VehicleParams(), Pose(), None))
        if state == "error":
            self.machine.fail("no world")
        if state == "playback":
            self.do("start", mode=PLAYBACK)
        for action in {"running": ["start"], "paused": ["start", "pause"], "stopped": ["stop"]}.get(
            state, []
        ):
            self.do(action)

    def do(self, action=None, **fields):
        self.machine.command(from_json(command(action, **fields)), self.now_s)
        if self.machine.state == "loading":
            self.machine.playback_loaded("a", Frames(), self.now_s)
        return self.machine.state

    def drive(self, index):
        self.machine.drive(from_json(drive(index, steer=0)), self.now_s)
        return self.frames[-1]

    def wait(self, seconds):
        self.now_s += seconds
        self.machine.tick(self.now_s)
        sent, self.frames = self.frames, []
        return [frame.seq for frame in sent]

    def emit(self, drive, frame, live):
        self.frames.append(frame)

    def begin_run(self):
        self.runs += 1

    def end_run(self):
        self.runs -= 1

    def hold(self, *_arguments):
        pass

    place = load_playback = release = hold


TABLE = """
         start    stop    pause  resume   reset  emergency_stop
new      -        stopped -      -        -      stopped
ready    running  stopped -      -        ready  stopped
running  running  stopped paused running  ready  stopped
paused   running  stopped paused running  ready  stopped
stopped  running  stopped -      -        ready  stopped
playback playback stopped paused playback paused stopped
error    -        error   -      -        -      error
"""
ACTIONS, *ROWS = (line.split() for line in TABLE.strip().splitlines())


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row[0])
def test_the_state_table(row):
    for action, after in zip(ACTIONS, row[1:], strict=True):
        bench = Bench(row[0])
        before = bench.machine.state
        if after == "-":
            with pytest.raises(RefusedError, match=f"{action} is ignored in state {before}"):
                bench.do(action)
            assert bench.machine.state == before
        else:
            assert bench.do(action) == after
        assert bench.runs == (bench.machine.state in ("running", "paused") and row[0] != "playback")
    if row[0] != "running":
        with pytest.raises(RefusedError, match="drive is ignored"):
            Bench(row[0]).drive(0)


@pytest.mark.parametrize("state", ["ready", "running", "paused", "playback"])
def test_standby_ends_what_goes_on(state):
    bench = Bench(state)
    assert (bench.do("start", mode={"type": "standby"}), bench.runs) == ("ready", 0)


def test_a_seq_id_acts_once_but_an_emergency_stop_always():
    bench = Bench("ready")
    bench.do("start", seqId=5)
    assert bench.do("emergency_stop", seqId=5) == "stopped"
    for seq_id in (5, 4):
        with pytest.raises(RefusedError, match="dropped"):
            bench.do("start", seqId=seq_id)
    bench.machine.reconnect(ControllerId())
    assert bench.do("start", seqId=1) == "running"


def test_what_passes_in_a_pause_is_neither_driven_nor_lost_and_reset_returns():
    bench = Bench("running")
    bench.drive(0), bench.drive(1), bench.do("pause"), bench.do("resume")
    assert bench.drive(30).pos.x == pytest.approx(0.2)
    assert bench.machine.sequencer.connection().data_loss_count == 0
    bench.machine.reconnect(ControllerId())
    assert (bench.drive(0).pos.x, bench.drive(1).pos.x) == pytest.approx((0.2, 0.4))
    bench.do("reset"), bench.do("start")
    assert (bench.drive(0).pos.x, bench.frames[-1].elapsed) == (0, 0)


def test_silence_is_reported_and_changes_no_pose():
    bench = Bench("running")
    bench.drive(0)
    assert bench.wait(29) == [0]
    assert list(bench.machine.conditions) == [Code.SILENT_LINK]
    assert bench.drive(1).pos.x == pytest.approx(0.2)
    assert not bench.machine.conditions


def test_the_view_keeps_what_a_command_leaves_out():
    bench = Bench("ready")
    bench.do(camera={"viewMode": "driver"}, ui={"showMinimap": False})
    assert bench.do(camera={"fov": 80}) == "ready"
    assert bench.machine.view == View("driver", 80, show_minimap=False)


def test_the_view_outlasts_an_init_or_a_reconnection_but_not_both():
    bench = Bench("ready")
    machine = bench.machine
    machine.reconnect(ControllerId())
    bench.do(camera={"viewMode": "driver"})
    machine.scene_loaded(lambda: Car(VehicleParams(), Pose(), None))
    machine.reconnect(ControllerId())
    assert machine.view.view_mode == "driver"
    machine.scene_loaded(lambda: Car(VehicleParams(), Pose(), None))
    assert machine.view == View()


def test_playback_keeps_time_with_commands_that_fill_in_every_field():
    bench = Bench("playback")

    def control(main="start", **fields):
        return bench.do(main, mode=PLAYBACK, playback=COMMAND["playback"] | fields)

    assert bench.wait(0.1) == [0, 1, 2, 3, 4, 5]
    assert (control("pause"), bench.wait(5)) == ("paused", [])
    assert (control(action="seek", seekTime=1.0), bench.wait(5)) == ("paused", [50])
    assert (control(action="seek", seekFrame=10), bench.wait(5)) == ("paused", [10])
    assert (control(), bench.wait(0.04)) == ("playback", [11, 12])
    assert (control(action="setSpeed", playSpeed=2), bench.wait(0.04)) == (
        "playback",
        [13, 14, 15, 16],
    )
    assert (bench.wait(9), bench.machine.state) == (list(range(17, 100)), "paused")
    assert (control(), bench.wait(0)) == ("playback", [0])
    for wrong in (
        {"seekFrame": 100},
        {"seekFrame": -1},
        {"seekTime": 2},
        {"action": "setSpeed", "playSpeed": 0},
    ):
        with pytest.raises(RefusedError, match="should be from"):
            control(**{"action": "seek"} | wrong)
    assert bench.wait(0.02) == [1]


def test_a_silent_run_is_closed_and_a_late_sample_begins_another():
    bench = Bench("running")
    before = bench.drive(0)
    bench.machine.tick(29.9)
    assert bench.machine.state == "running"
    bench.machine.tick(30.1)
    assert (bench.machine.state, list(bench.machine.conditions)) == ("stopped", [Code.ABANDONED])
    assert bench.runs == 0
    assert bench.drive(5000).pos == before.pos
    assert (bench.machine.state, bench.runs, bench.machine.conditions) == ("running", 1, {})


@pytest.mark.parametrize(("has_left", "patience_s"), [(False, 3600), (True, 30)])
def test_a_pause_is_closed_soon_only_if_its_controller_has_left(has_left, patience_s):
    bench = Bench("paused")
    if has_left:
        bench.machine.controller_left(0.0)
    bench.machine.tick(patience_s - 1)
    assert bench.machine.state == "paused"
    bench.machine.tick(patience_s + 1)
    with pytest.raises(RefusedError, match="state stopped"):
        bench.drive(1)
    assert (bench.do("resume"), bench.runs) == ("running", 1)


def test_a_run_that_was_closed_and_then_stopped_stays_stopped():
    bench = Bench("running")
    bench.machine.tick(31)
    assert (bench.do("finish", seqId=0), bench.machine.conditions) == ("stopped", {})
    with pytest.raises(RefusedError, match="send start"):
        bench.drive(1)


def test_a_controller_that_only_asks_for_the_status_keeps_its_run():
    bench = Bench("running")
    bench.machine.hear(25)
    bench.machine.tick(50)
    assert bench.machine.state == "running"


@pytest.mark.parametrize("then", ["pause", "standby", "hours"])
def test_a_sample_reopens_no_run_that_was_put_aside(then):
    bench = Bench("running")
    bench.machine.tick(31)
    if then == "hours":
        bench.machine.tick(4000)
    else:
        bench.do("pause") if then == "pause" else bench.do(mode={"type": then})
    with pytest.raises(RefusedError, match="send start"):
        bench.drive(1)


def test_a_playback_skips_a_pause_and_no_frame():
    frames = Frames()
    frames[50:] = [600 + time_s for time_s in frames[50:]]
    cursor = Cursor("a", frames)
    cursor.play(0.0)
    shown = [(index, tick / 100) for tick in range(250) for index in cursor.due(tick / 100)]
    assert [index for index, _ in shown] == list(range(100))
    assert [time_s for _, time_s in shown] == pytest.approx(list(Frames()), abs=0.021)
