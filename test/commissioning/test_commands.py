"""The commands over real pseudo-terminals, in real time."""

import signal
import sys
import termios

import can
import pytest
from typer.testing import CliRunner

from commissioning.bench import WatchedChassis, repeating, served
from support.profiles import WIRED
from support.terminals import seated
from transport.emulated_mcu import eventually, forgive_stalls
from uavsim.chassis import cia, sdo
from uavsim.chassis.frames import CanFrame
from uavsim.chassis.profile_files import load_profile, save_profile
from uavsim.cli.parking.chassis import app
from uavsim.commissioning.record import FORMATS
from uavsim.errors import UavsimError
from uavsim.paths import config_dir
from uavsim.transport.can_messages import to_frame, to_message
from uavsim.transport.emulator_port import PtyPort
from uavsim.transport.serial_port import SerialPort

PROGRAM = [sys.executable, "-c", "from uavsim.cli.parking.chassis import app; app()"]


@pytest.fixture(autouse=True)
def _patient_bridge(monkeypatch):
    forgive_stalls(monkeypatch)


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def refusal(*arguments):
    error = invoke(*arguments).exception
    assert isinstance(error, UavsimError)
    return str(error)


def test_probe_lists_everything_and_sends_only_reads():
    chassis = WatchedChassis()
    with served(chassis) as (port, mcu):
        mcu.inputs = 0x12
        result = invoke("probe", port)
    assert result.exit_code == 0, result.exception
    for text in ("uavsim emulator", "idle", "51.2 V", "0x00000012", "Nothing is missing"):
        assert text in result.output
    assert result.output.count("switch-on disabled, guarding off, PDOs match") == 10
    assert result.output.count("of 65536 counts") == 4
    assert {(frame.id & cia.SERVICE_MASK, frame.data[0]) for frame in chassis.received} == {
        (cia.SDO_REQUEST, sdo.READ)
    }
    assert mcu.outputs == 0


def test_probe_works_through_an_adapter_and_says_what_is_missing():
    chassis = WatchedChassis()
    chassis.drives.inject("drive_silent", 6, 0.0)

    def answer():
        if message := bus.recv(0.01):
            for reply in chassis.receive(to_frame(message), 1.0):
                bus.send(to_message(reply))

    with can.Bus("probe", "virtual") as bus, repeating(answer):
        message = refusal("probe", "probe", "--interface", "virtual")
    assert message.splitlines()[1:] == ["  front_right_steering (node 6) does not answer"]


@pytest.mark.parametrize("suffix", FORMATS)
def test_record_sends_nothing_and_python_can_reads_the_file(suffix, tmp_path):
    chassis, file = WatchedChassis(), tmp_path / f"bus{suffix}"
    frame, asked = CanFrame(0x181, b"\x40\x02"), []
    chassis.update = lambda now_s: [frame] if file.exists() and not asked.append(now_s) else []
    with served(chassis) as (port, mcu), seated(*PROGRAM, "record", port, "--out", file) as user:
        eventually(lambda: len(asked) > 200)
        user.process.terminate()
        user.wait_for("front_left_traction")
        assert user.process.wait() == 0
    with can.LogReader(file) as reader:
        assert set(map(to_frame, reader)) - {None} == {frame}
    assert (chassis.received, mcu.outputs) == ([], 0)


@pytest.mark.parametrize("command", ["record", "calibrate"])
def test_no_file_is_overwritten(command, tmp_path):
    file = tmp_path / "mine.log"
    file.write_text("mine")
    assert "not overwritten" in refusal(command, tmp_path / "port", "--out", file)
    assert file.read_text() == "mine"


def test_bad_arguments_are_refused_before_the_port_is_opened(tmp_path):
    port = tmp_path / "port"
    assert "shipped" in refusal("calibrate", port, "--out", config_dir() / "chassis/new.yaml")
    assert "not a folder" in refusal("calibrate", port, "--out", tmp_path / "none/new.yaml")
    assert "should end in" in refusal("record", port, "--out", tmp_path / "bus.txt")
    assert "front_left_traction" in refusal("jog", port, "11")
    assert "needs a terminal" in refusal("jog", port, "1")
    assert "cannot open" in refusal("probe", port, "--interface", "no_such_interface")
    assert invoke("probe").exit_code == 2


@pytest.mark.parametrize("command", ["probe", "record"])
def test_a_missing_busy_or_silent_port_is_one_message(command, tmp_path):
    file = tmp_path / "bus.log"
    options = ["--out", file] * (command == "record")
    assert "cannot be opened" in refusal(command, tmp_path / "port", *options)
    with PtyPort() as port:
        with SerialPort(port.name):
            assert "another program is using it" in refusal(command, port.name, *options)
        assert "does not answer" in refusal(command, port.name, *options)
    assert not file.exists()


@pytest.mark.parametrize("ending", ["\n", signal.SIGINT, signal.SIGHUP, signal.SIGKILL])
def test_jog_follows_a_held_key_and_stops_on_any_ending(ending, tmp_path):
    chassis, options = WatchedChassis(), ("front_left_traction", "--profile", tmp_path / "a.yaml")
    save_profile(WIRED, tmp_path / "a.yaml")
    with served(chassis) as (port, mcu), seated(*PROGRAM, "jog", port, *options) as user:
        user.type("+++")  # typed ahead
        user.wait_for("Enter ends.")
        with user.holding("-"):
            assert eventually(lambda: chassis.drives.wheel_speeds_mps[0]) == -0.01
        eventually(lambda: not chassis.drives.wheel_speeds_mps[0])
        assert not chassis.is_stopped(1), user.screen
        assert mcu.outputs == 1
        with user.holding("+"):
            eventually(lambda: chassis.drives.wheel_speeds_mps[0] > 0)
            user.type(ending) if ending == "\n" else user.process.send_signal(ending)
            eventually(lambda: chassis.is_stopped(1))
        user.process.wait()
        assert not any(chassis.drives.wheel_speeds_mps)
        assert chassis.commanded_nodes == {1}
        assert not user.shows("Traceback"), user.screen
        if ending != signal.SIGKILL:
            assert mcu.outputs == 0
            assert termios.tcgetattr(user.keyboard)[3] & termios.ECHO


def test_calibrate_without_results_writes_an_unverified_profile(tmp_path):
    chassis, file = WatchedChassis(), tmp_path / "robot.yaml"
    answers = {"Enter ends.": "\n", "left is +)?": "90\n", "backwards)?": "1\n", "verified.": "n\n"}
    with served(chassis) as (port, _), seated(*PROGRAM, "calibrate", port, "--out", file) as user:
        user.wait_for("clear of it?")
        user.type("y\n")
        while prompt := eventually(lambda: next(filter(user.shows, [*answers, "Wrote"]), "")):
            if prompt == "Wrote":
                break
            user.wait_for(prompt)
            user.type(answers[prompt])
    assert load_profile(file) == load_profile()
    assert not any(chassis.pose)


@pytest.mark.parametrize("options", [[], ["--loopback"]])
def test_emulate_serves_one_command_after_another(options):
    with seated(*PROGRAM, "emulate", *options) as user:
        port = user.wait_for("Ctrl-C").strip()
        for state in ("idle", "running"):
            result = invoke("probe", port)
            assert (result.exception, f"{state}, a bridge" in result.output) == (None, True)
        user.process.terminate()
        assert user.process.wait() == 0
