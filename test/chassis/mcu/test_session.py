import random

import pytest

from chassis.mcu.bench import GUARDS, MOTION, STOP, Bench
from uavsim.chassis.frames import CanFrame
from uavsim.chassis.mcu import protocol
from uavsim.chassis.mcu.packets import Parser, encode
from uavsim.chassis.mcu.protocol import CONFIGURE, RESET, START, STATE, WRITE_PORT, Error
from uavsim.errors import InputError

steps = pytest.mark.parametrize("step_ms", [2, 5, 7, 10])
firmwares = pytest.mark.parametrize("old_firmware", [False, True])
FIRST_SIGNS = {
    "silence": "silence",
    "reboot": "silence",
    "bus_off": "bus-off",
    "queue_full": "MCU's CAN queue is full",
}


def lose_one(index):
    """A line that loses the burst with this index, empty ones apart."""
    seen = []

    def line(data):
        seen.extend([data] if data else [])
        return b"" if len(seen) == index + 1 else data

    return line


def rewrite(command, **fields):
    def line(data):
        packets = Parser().feed(data)
        return b"".join(
            encode(*(p._replace(**fields) if p.command == command | 0x80 else p)) for p in packets
        )

    return line


@firmwares
def test_start_up_resets_waits_configures_and_starts(old_firmware):
    bench = Bench(old_firmware=old_firmware)
    bench.until(lambda: bench.session.ready)
    assert bench.commands()[:5] == [RESET, STATE, CONFIGURE, START, STATE]
    assert bench.written[1][0] - bench.written[0][0] >= 500
    assert [Parser().feed(data)[0].sequence for _, data in bench.written[:3]] == [1, 2, 3]
    assert bench.session.counters.failures == 0


@firmwares
@pytest.mark.parametrize("direction", ["to_mcu", "to_host"])
@pytest.mark.parametrize("index", range(5))
def test_start_up_survives_the_loss_of_any_packet(old_firmware, direction, index):
    bench = Bench(old_firmware=old_firmware)
    setattr(bench, direction, lose_one(index))
    counters = bench.start().session.counters
    assert (counters.failures, counters.resets) == (0, 1)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (lambda data: b"", "silence"),
        (rewrite(STATE, body=b"\x00\x00\x01\x80"), "program of its own"),
        (rewrite(STATE, body=b"\xff\x00\x00\x00"), "fatal"),
        (rewrite(STATE, body=b""), "malformed"),
        (rewrite(RESET, error=0x1234), "refused to reset: error 00001234"),
    ],
)
def test_a_start_up_that_fails_says_why(line, cause):
    bench = Bench()
    bench.to_host = line
    assert not bench.run(2000).session.ready
    assert cause in bench.session.failure


@steps
def test_a_full_schedule_arrives_whole_and_in_order(step_ms):
    bench = Bench(step_ms).start(loaded=True).run(4000)
    bench.loaded = False
    bench.run(100)
    heard = bench.devices.heard
    assert len(heard) > 1850
    assert [frame for frame in heard if not frame.remote] == MOTION * heard.count(MOTION[0])
    assert [frame for frame in heard if frame.remote] == GUARDS * heard.count(GUARDS[0])
    assert [frame.id - 0x80 for frame in bench.received] == [frame.id for frame in heard]
    counters = bench.session.counters
    assert (counters.failures, counters.timeouts, counters.dropped_frames) == (0, 0, 0)


@steps
def test_no_second_holds_500_packets_even_under_a_flood_of_stops(step_ms):
    bench = Bench(step_ms).start()
    for _ in range(2500 // step_ms):
        bench.session.send(STOP, bench.now_s, urgent=True)
        bench.step()
    times_ms = [time_ms for time_ms, _ in bench.written]
    assert min(b - a for a, b in zip(times_ms, times_ms[499:], strict=False)) > 1000
    heard = bench.devices.heard
    assert len(heard) > 1200
    assert all(set(heard[start : start + 15]) == set(STOP) for start in range(len(heard) - 15))


def test_no_more_frames_are_in_flight_than_the_mcu_has_slots():
    bench = Bench(2).start()
    bench.mcu.inject("queue_full", bench.now_s)
    bench.session.send(MOTION + GUARDS, bench.now_s)
    assert bench.run(20).commands().count(WRITE_PORT) == 12
    bench.session.send(STOP, bench.now_s, urgent=True)
    assert bench.run(20).commands().count(WRITE_PORT) == 16


def test_a_stop_overtakes_and_discards_the_queue():
    bench = Bench().start()
    bench.session.send(MOTION * 3, bench.now_s)
    bench.session.send(STOP, bench.now_s, urgent=True)
    assert bench.run(20).devices.heard == STOP
    assert bench.run(300).devices.heard == STOP
    assert bench.session.counters.dropped_frames == 30


@pytest.mark.parametrize("urgent", [False, True])
def test_only_a_stop_is_repeated_when_lost(urgent):
    bench = Bench().start()
    bench.to_mcu = lambda data: b"" if Parser().feed(data)[0].command == WRITE_PORT else data
    bench.session.send(STOP[:1], bench.now_s, urgent)
    bench.step()
    bench.to_mcu = lambda data: data
    assert bench.run(300).devices.heard == STOP[:1] * urgent
    assert bench.session.counters.failures == 0


def test_overload_is_a_failure_and_not_a_delay():
    bench = Bench().start(loaded=True)
    for _ in range(30):
        bench.session.send(MOTION[:3], bench.now_s)
        bench.step()
    assert "host's CAN queue is full" in bench.session.failure
    assert bench.session.queued == 0


def test_frames_are_not_sent_stale_after_the_host_pauses():
    bench = Bench().start()
    bench.session.send(MOTION, bench.now_s)
    bench.now_ms += 500
    assert bench.run(500).devices.heard == []


def test_the_hosts_own_pause_is_not_the_mcus_silence():
    bench = Bench().start()
    bench.now_ms += 500
    assert bench.run(100).session.counters.failures == 0


@steps
@pytest.mark.parametrize("loaded", [False, True])
@pytest.mark.parametrize("fault", ["corrupt", "split"])
def test_isolated_damage_is_counted_and_fails_nothing(step_ms, loaded, fault):
    bench = Bench(step_ms).start(loaded)
    for index in range(20):
        bench.mcu.inject(fault, bench.now_s)
        bench.run(200 + index * step_ms)
    counters = bench.session.counters
    assert counters.failures == 0
    assert counters.timeouts >= 20
    assert counters.corrupt_frames == (20 if fault == "corrupt" else 0)
    assert bench.mcu.corrupt_frames >= 20


@steps
@pytest.mark.parametrize("fault", FIRST_SIGNS)
def test_a_failure_is_named_within_80_ms_whenever_it_begins(step_ms, fault):
    for phase_ms in range(0, 200, 10):
        bench = Bench(step_ms).start(loaded=True).run(phase_ms)
        bench.mcu.inject(fault, bench.now_s)
        assert bench.until(lambda session=bench.session: session.failure) <= 80
        assert FIRST_SIGNS[fault] in bench.session.failure
        assert not bench.session.ready


@firmwares
@pytest.mark.parametrize("fault", FIRST_SIGNS)
def test_it_reconnects_without_a_reset_and_delivers_the_stop_first(old_firmware, fault):
    bench = Bench(old_firmware=old_firmware).start(loaded=True)
    bench.mcu.inject(fault, bench.now_s, 1.0)
    bench.devices.heard.clear()
    bench.until(lambda: bench.session.failure)
    bench.session.send(STOP, bench.now_s, urgent=True)
    causes = set()
    assert bench.until(lambda: causes.add(bench.session.failure) or bench.session.ready) > 900
    assert set(bench.devices.heard[:10]) == set(STOP)
    assert ("the MCU rebooted" in causes) == (fault == "reboot")
    assert len(causes) == (3 if fault == "reboot" else 2)
    counters = bench.run(300).session.counters
    assert (counters.failures, counters.restarts, counters.resets) == (1, 1, 1)
    assert MOTION[0] in bench.devices.heard


@pytest.mark.parametrize("reopened", [False, True])
def test_a_stop_is_tried_though_the_mcu_cannot_be_heard(reopened):
    bench = Bench().start()
    bench.to_host = lambda data: b""
    assert bench.until(lambda: bench.session.failure) <= 80
    if reopened:
        bench.session.restart(bench.now_s)
    bench.session.send(STOP, bench.now_s, urgent=True)
    assert bench.run(30).devices.heard == STOP


def test_an_mcu_that_talks_but_cannot_hear_is_a_failure():
    bench = Bench().start(loaded=True)
    bench.to_mcu = lambda data: b""
    assert bench.until(lambda: bench.devices.unasked.extend(STOP) or bench.session.failure) <= 80


def test_a_stop_before_start_up_is_no_failure():
    bench = Bench()
    bench.session.send(STOP, 0.0, urgent=True)
    assert set(bench.start().devices.heard) == set(STOP)
    assert bench.session.counters.failures == 0


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (Error.CAN_QUEUE_FULL, "queue is full"),
        (Error.NOT_RUNNING, "rebooted"),
        (Error.BAD_CAN_DATA, "bad CAN data"),
    ],
)
def test_a_refused_frame_names_its_cause(error, cause):
    bench = Bench().start(loaded=True)
    bench.to_host = rewrite(WRITE_PORT, error=error)
    bench.until(lambda: bench.session.failure, limit_ms=80)
    assert cause in bench.session.failure


def test_a_fatal_error_is_cured_by_a_reset():
    bench = Bench().start()
    bench.session.receive(encode(protocol.FATAL, 0, body=bytes(256)), bench.now_s)
    assert "fatal" in bench.session.failure
    assert bench.start().session.counters.resets == 2


def test_a_reopened_port_does_not_reset_a_running_mcu():
    bench = Bench().start(loaded=True)
    bench.session.restart(bench.now_s)
    assert not bench.session.ready
    counters = bench.start().session.counters
    assert (counters.restarts, counters.resets) == (1, 1)


def test_replies_with_another_sequence_do_not_count():
    bench = Bench().start()
    bench.to_host = rewrite(STATE, sequence=999_999)
    assert "silence" in bench.run(150).session.failure
    assert bench.session.counters.unmatched_replies > 0


def test_echoes_are_not_taken_for_received_data():
    bench = Bench().start()
    for body in protocol.encode_can(STOP[0], 0x80), protocol.encode_port_data(0x83, b"a"):
        assert bench.session.receive(encode(protocol.PORT_DATA, 0, body=body), bench.now_s) == []
    assert bench.session.take_serial(3) == b""


def test_serial_writes_take_turns_beside_a_full_schedule():
    bench = Bench().start(loaded=True)
    assert bench.session.write_serial(3, b"a" * 200)
    assert bench.session.write_serial(3, b"b")
    assert bench.run(300).session.take_serial(3) == b"A" * 200 + b"B"
    assert bench.session.take_serial(3) == b""
    assert (bench.session.counters.timeouts, bench.session.counters.refusals) == (0, 0)


def test_digital_io_works_and_outputs_stay_off_after_a_reboot():
    bench = Bench().start()
    bench.mcu.inputs = 0x80000001
    bench.to_mcu = lose_one(0)
    bench.session.write_outputs(0b101)
    assert (bench.run(300).session.inputs, bench.mcu.outputs) == (0x80000001, 0b101)
    bench.mcu.inject("reboot", bench.now_s)
    bench.session.write_outputs(0b111)
    assert bench.run(1000).session.ready
    assert bench.mcu.outputs == 0


@steps
def test_outputs_can_be_cleared_while_a_dead_bus_refuses_the_stop(step_ms):
    bench = Bench(step_ms).start()
    bench.mcu.outputs = 1
    bench.mcu.inject("bus_off", bench.now_s)
    bench.session.send(STOP, bench.now_s, urgent=True)
    bench.run(100).session.write_outputs(0)
    assert bench.run(20).mcu.outputs == 0


@pytest.mark.parametrize(
    "call",
    [
        lambda session: session.send([CanFrame(0x800)], 0.0),
        lambda session: session.send([CanFrame(1, bytes(9))], 0.0),
        lambda session: session.write_serial(0, b"a"),
        lambda session: session.write_serial(3, bytes(1025)),
        lambda session: session.take_serial(4),
        lambda session: session.write_outputs(1 << 32),
    ],
)
def test_what_the_bridge_cannot_carry_is_refused(call):
    with pytest.raises(InputError, match=r"(carries|holds|are) .*, not "):
        call(Bench().session)


def test_both_ends_recover_from_well_framed_nonsense(seed):
    draw = random.Random(seed)

    def line(data):
        command = draw.choice([1, 2, 3, 0x0F, 0x10, 0x20, 0x30, 0x40, 0x7F]) | draw.choice([0, 128])
        sequence = max(bench.session.counters.packets_sent - draw.randrange(3), 0)
        body = bytes(draw.choices([0, 1, 3, 0x0F, 0xFF], k=draw.randrange(8)))
        return encode(command, sequence, 0, draw.choice([0, 0, *Error]), body) + data

    bench = Bench().start(loaded=True)
    bench.to_mcu = bench.to_host = line
    bench.run(1000)
    bench.to_mcu = bench.to_host = lambda data: data
    bench.run(2000).devices.heard.clear()
    assert MOTION[0] in bench.run(100).devices.heard
