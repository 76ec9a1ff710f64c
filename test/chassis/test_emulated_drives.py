import itertools
import threading

import can
import canopen
import pytest

from uavsim.chassis.emulated_drives import EmulatedDrives
from uavsim.chassis.frames import CanFrame
from uavsim.errors import InputError

GUARD = CanFrame(0x701, b"\0", True)


def send(drives, can_id, text, now_s=0.0):
    replies = drives.receive(CanFrame(can_id, bytes.fromhex(text)), now_s)
    return [reply.data.hex(" ") for reply in replies]


def command_nodes(drives, *texts):
    """Within one cycle, which then runs."""
    for text in texts:
        send(drives, 0, text)
    drives.update(0.0)


def state_bits(drives):
    return int(send(drives, 0x601, "40 41 60 00 00 00 00 00")[0].split()[4], 16)


@pytest.fixture
def drives(profile):
    drives = EmulatedDrives(profile)
    assert sorted(drives.update(0.0)) == [CanFrame(0x700 + node, b"\0") for node in range(1, 15)]
    return drives


@pytest.fixture
def network(drives, request):
    """The `canopen` package as the master, with the drives on a thread of their own."""
    channel, done = request.node.name, threading.Event()

    def serve(bus):
        for tick in itertools.count():
            if done.is_set():
                return
            frames = drives.update(tick / 100)
            if message := bus.recv(0.002):
                frame = CanFrame(
                    message.arbitration_id, bytes(message.data), message.is_remote_frame
                )
                frames += drives.receive(frame, tick / 100)
            for frame in frames:
                bus.send(
                    can.Message(arbitration_id=frame.id, data=frame.data, is_extended_id=False)
                )

    with can.Bus(interface="virtual", channel=channel) as bus, canopen.Network() as network:
        network.NOTIFIER_CYCLE = 0.02
        network.connect(interface="virtual", channel=channel)
        thread = threading.Thread(target=serve, args=(bus,))
        thread.start()
        yield network
        done.set()
        thread.join()


def test_an_independent_master_reads_and_enables_a_drive(network, drives):
    types = canopen.objectdictionary
    dictionary = canopen.ObjectDictionary()
    for index, data_type in {
        0x1000: types.UNSIGNED32,
        0x6040: types.UNSIGNED16,
        0x6041: types.UNSIGNED16,
        0x6060: types.INTEGER8,
        0x6061: types.INTEGER8,
        0x6502: types.UNSIGNED32,
        0x60FF: types.INTEGER32,
    }.items():
        variable = types.ODVariable(f"{index:X}", index)
        variable.data_type = data_type
        dictionary.add_object(variable)
    node = network.add_node(canopen.BaseNode402(2, dictionary))
    node.sdo.RESPONSE_TIMEOUT = node.TIMEOUT_SWITCH_OP_MODE = 30
    node.TIMEOUT_SWITCH_STATE_SINGLE = node.TIMEOUT_SWITCH_STATE_FINAL = 30
    node.nmt.state = "OPERATIONAL"
    assert (node.sdo[0x1000].raw & 0xFFFF, node.state) == (402, "SWITCH ON DISABLED")
    node.op_mode = "PROFILED VELOCITY"
    node.sdo[0x60FF].raw = -250_000
    assert drives.wheel_speeds_mps == (0, 0, 0, 0)
    node.state = "OPERATION ENABLED"
    assert (node.state, node.op_mode) == ("OPERATION ENABLED", "PROFILED VELOCITY")
    assert drives.wheel_speeds_mps == (0, 0.5, 0, 0)
    with pytest.raises(canopen.SdoAbortedError, match="does not exist"):
        node.sdo.upload(0x2345, 0)


def test_guarding_toggles_and_tells_the_state(drives):
    replies = []
    for command in ("", "01 01", "02 00", "80 01", "01 02", "82 01"):
        command_nodes(drives, command)
        replies.append(drives.receive(GUARD, 0.0)[0].data.hex())
    assert replies == ["7f", "85", "04", "ff", "7f", "7f"]


def test_only_the_last_nmt_command_of_a_cycle_counts(rig):
    drives = rig.drive().drives
    for command in ("02 00", "01 00", "02 03"):
        send(drives, 0, command, rig.now_s)
    drives.update(rig.now_s)
    assert [node for node, since_s in drives.stopping_since_s().items() if since_s] == [3]


@pytest.mark.parametrize("enabled", [True, False])
@pytest.mark.parametrize("after_ms", [149, 150, 151])
def test_the_lifetime(drives, after_ms, enabled):
    for request in ("2b 0c 10 00 32", "2f 0d 10 00 03", "2b 07 60 00 03", "2f 60 60 00 03"):
        send(drives, 0x601, request + " 00 00 00")
    command_nodes(drives, "01 01")
    for controlword in ("06", "07", "0f")[: 2 + enabled]:
        send(drives, 0x201, controlword + " 00 90 d0 03 00")
    drives.receive(GUARD, 1.0)
    frames, expired = drives.update(1.0 + after_ms / 1000), after_ms >= 150
    assert (CanFrame(0x081, bytes.fromhex("3081010000000000")) in frames) == expired
    assert drives.wheel_speeds_mps[0] == (0.5 if enabled and not expired else 0)


def test_the_state_machine(drives):
    send(drives, 0x201, "06 00 00 00 00 00")
    assert state_bits(drives) == 0x40, "PDOs count only when operational"
    command_nodes(drives, "01 00")
    steps = "0f:40 06:21 07:23 0f:27 07:23 0f:27 02:07 0f:07 06:07 00:40"
    for controlword, bits in (step.split(":") for step in steps.split()):
        send(drives, 0x201, controlword + " 00 00 00 00 00")
        assert state_bits(drives) == int(bits, 16)


def test_a_fault_resets_on_a_rising_edge_once_its_cause_is_gone(drives):
    command_nodes(drives, "01 00")
    drives.inject("drive_fault", 1, 0.0, 1.0)
    drives.update(0.01)
    for controlword, now_s, bits in (("80", 0.5, 8), ("80", 1.5, 8), ("00", 2, 8), ("80", 2, 0x40)):
        send(drives, 0x201, controlword + " 00 00 00 00 00", now_s)
        assert state_bits(drives) == bits


@pytest.mark.parametrize(
    ("request_text", "code"),
    [
        ("2b 41 60 00", "02 00 01 06"),
        ("40 41 60 01", "11 00 09 06"),
        ("23 40 60 00", "10 00 07 06"),
        ("2f 60 60 00", "30 00 09 06"),
        ("21 40 60 00", "01 00 04 05"),
    ],
)
def test_sdo_aborts(drives, request_text, code):
    assert send(drives, 0x601, request_text + " 09 00 00 00") == [f"80 {request_text[3:]} {code}"]


@pytest.mark.parametrize(
    ("fault", "node"), [("fire", 1), ("drive_fault", 11), ("encoder_silent", 1)]
)
def test_a_fault_that_cannot_be_is_refused(drives, fault, node):
    with pytest.raises(InputError, match=fault):
        drives.inject(fault, node, 0.0)


def test_a_run_repeats(make_rig):
    assert make_rig().drive().heard == make_rig().drive().heard != []
