import math
import random
from collections import deque

import pytest

from support.profiles import WIRED
from uavsim.chassis import cia
from uavsim.chassis.auto_enable import AutoEnabler
from uavsim.chassis.frames import CanFrame
from uavsim.control.messages import ALIGN, MOVE, ChassisCommand
from uavsim.geometry.planar import Twist2D


def inject(fault, node):
    return lambda rig: rig.drives.inject(fault, node, rig.now_s, 0.5)


def setting(name, value):
    return lambda rig: setattr(rig, name, value)


def losing(is_lost):
    return setting("passes", lambda frame, to_drives: None if is_lost(frame, to_drives) else frame)


def stuck_toggle(frame, to_drives):
    return CanFrame(0x706, b"\x05") if frame.id == 0x706 and not to_drives else frame


def link_lost(rig):
    rig.link_failure, rig.passes = "bus-off", lambda frame, to_drives: None


FAULTS = {
    "stale command": (setting("command", None), "command is stale"),
    "drive fault": (inject("drive_fault", 3), "(node 3) has a fault (emergency 2310)"),
    "silent wheel": (inject("drive_silent", 1), "(node 1) is silent"),
    "silent arm": (inject("drive_silent", 10), "(node 10) is silent"),
    "steering reboots": (inject("drive_reboot", 6), "(node 6) is silent"),
    "quick reboot": (
        lambda rig: rig.drives.inject("drive_reboot", 2, rig.now_s, 0.01),
        "(node 2) has rebooted",
    ),
    "silent encoder": (inject("encoder_silent", 14), "(node 14) is silent"),
    "stale speed": (losing(lambda frame, _: frame.id == 0x282), "feedback is stale"),
    "stale status": (losing(lambda frame, _: frame.id == 0x189), "status is stale"),
    "stuck toggle": (setting("passes", stuck_toggle), "(node 6) is silent: it does not answer"),
    "deaf drives": (losing(lambda _, to_drives: to_drives), "does not answer guarding"),
    "deaf host": (losing(lambda _, to_drives: not to_drives), "is silent"),
    "lost link": (link_lost, "bus-off"),
}


def stop_delay_s(rig, begin):
    onset_s = rig.now_s
    assert set(rig.drives.stopping_since_s().values()) == {None}
    begin(rig)
    since_s = rig.run(0.3).drives.stopping_since_s().values()
    assert None not in since_s
    return round(max(since_s) - onset_s, 9)  # whole ticks, without the error of the subtraction


@pytest.mark.parametrize("fault", FAULTS)
def test_every_drive_stops_within_200_ms_at_any_phase(make_rig, fault, seed):
    begin, cause = FAULTS[fault]
    for phase in (seed % 10, (seed + 3) % 10, (seed + 7) % 10):
        rig = make_rig().drive().run(phase / 100)
        assert stop_delay_s(rig, begin) <= 0.2
        assert rig.run(0.5).speeds_mps == [0] * 4
        status = rig.driver.status()
        assert cause in status.fault
        assert (status.state, status.enabled, rig.feedback().refusal) == (
            "fault",
            False,
            status.fault,
        )


@pytest.mark.parametrize(("period_ms", "silence_ms"), [(50, 130), (60, 150)])
@pytest.mark.parametrize("begin", [setting("host_alive", False), inject("drive_silent", 4)])
def test_guarding_alone_stops_in_time(make_rig, changed, begin, period_ms, silence_ms, seed):
    profile = changed({"guarding.period_ms": period_ms, "guarding.silence_ms": silence_ms})
    for phase in range(seed % 2, 6, 2):
        assert stop_delay_s(make_rig(profile).drive().run(phase / 100), begin) <= 0.2


@pytest.mark.parametrize("fault", FAULTS)
def test_it_reconnects_but_moves_only_after_an_enable_and_an_align(rig, fault):
    moving = rig.drive(Twist2D(0.5, 0.0, 0.2)).command
    FAULTS[fault][0](rig)
    cause = rig.run(0.6).driver.status().fault
    rig.passes, rig.link_failure, rig.command = lambda frame, _: frame, "", moving
    assert rig.run(2.0).speeds_mps == [0] * 4
    assert rig.driver.status().fault == cause
    if fault == "drive fault":
        assert rig.driver.enable(rig.now_s) == cause
        rig.driver.clear_fault(rig.now_s)
    angles_rad = rig.angles_rad
    assert rig.enable().run(0.5).speeds_mps == [0] * 4
    assert rig.angles_rad == pytest.approx(angles_rad, abs=1e-4)
    assert (rig.driver.status().fault, rig.feedback().refusal) == ("", "motion 1 was not aligned")
    assert rig.drive(number=2).speeds_mps == pytest.approx([0.8] * 4)
    assert rig.angles_rad == pytest.approx([0] * 4, abs=1e-3)
    assert stop_delay_s(rig, setting("host_alive", False)) <= 0.2


def test_a_stop_is_one_urgent_frame_and_a_late_command_undoes_nothing(rig):
    queued = [frame for _, frame in rig.drive().sent[-30:]]
    rig.driver.stop("shutting down", rig.now_s)
    frames, urgent = rig.driver.update(rig.now_s)
    assert (frames, urgent) == ([CanFrame(0, b"\x02\x00")], True)
    for frame in frames + queued:
        rig.drives.receive(frame, rig.now_s)
    rig.drives.update(rig.now_s)
    assert set(rig.drives.stopping_since_s().values()) == {rig.now_s}
    assert rig.drives.wheel_speeds_mps == (0, 0, 0, 0)
    assert (rig.feedback().refusal, rig.driver.status().fault) == ("shutting down", "")


def test_drives_that_miss_the_broadcast_are_stopped_one_by_one(rig):
    losing(lambda frame, _: frame.id == cia.NMT)(rig.drive())
    assert stop_delay_s(rig, lambda rig: rig.driver.stop("stop", rig.now_s)) <= 0.07


@pytest.mark.parametrize("step_ms", [2, 5, 10])
def test_the_broadcast_alone_stops_the_drives_and_their_feedback_returns(make_rig, step_ms):
    rig = make_rig(step_ms=step_ms).drive()
    losing(lambda frame, _: frame.id & cia.SERVICE_MASK == cia.COMMAND)(rig)
    assert stop_delay_s(rig, lambda rig: rig.driver.stop("stop", rig.now_s)) <= 0.021
    assert rig.run(0.3).driver.status()[:4] == ("disabled", False, True, "")


@pytest.mark.parametrize("held_ms", [20, 30, 40, 60])
def test_a_stop_holds_when_the_link_delivers_it_together_with_the_start(rig, held_ms):
    held = []
    rig.drive().passes = lambda frame, to_drives: held.append(frame) if to_drives else frame
    rig.driver.stop("stop", rig.now_s)
    rig.run(held_ms / 1000).host_alive = False
    for frame in held:
        rig.drives.receive(frame, rig.now_s)
    assert None not in rig.run(0.01).drives.stopping_since_s().values()


def delay_feedback(rig, delay_ms):
    """From now on, as a queue that the host cannot see. Nothing is lost."""
    queue, receive = deque(), rig.driver.receive
    rig.driver.receive = lambda frame, _now_s: queue.append((rig.now_ms, frame))
    update, began_ms = rig.driver.update, rig.now_ms

    def deliver(now_s):
        lag_ms = min(delay_ms, (rig.now_ms - began_ms) / 4)  # slowly, so that nothing falls silent
        while queue and queue[0][0] <= rig.now_ms - lag_ms:
            receive(queue.popleft()[1], now_s)
        return update(now_s)

    rig.driver.update = deliver


@pytest.mark.parametrize("delay_ms", [20, 70, 160, 4000])
def test_a_backlog_is_not_news(rig, delay_ms):
    delay_feedback(rig.drive(), delay_ms)
    status = rig.run(0.8).driver.status()
    if delay_ms < 100:
        assert status.state == "enabled"
        assert delay_ms - 40 <= 1000 * (rig.now_s - rig.feedback().time_s) <= delay_ms
        return
    assert "has a backlog" in status.fault
    assert None not in rig.drives.stopping_since_s().values()
    assert all(rig.run(0.01).driver.enable(rig.now_s) for _ in range(1000))


def test_what_waited_during_a_stall_of_the_host_keeps_its_age(rig):
    rig.drive().heard.clear()
    stalled_s, rig.host_alive = rig.now_s, False
    rig.run(1.0)
    for frame in rig.heard[:150]:  # one read's worth, from when the wheels still turned
        rig.driver.receive(frame, rig.now_s)
    assert rig.feedback().twist_in_body == Twist2D()
    rig.driver.update(rig.now_s)
    assert f"is heard {rig.now_s - stalled_s:.2f} s late" in rig.driver.status().obstacle


def test_lost_guarding_requests_do_not_add_up_to_a_backlog(rig):
    rig.drive()
    for node in [*range(1, 11)] * 4:
        doomed = {cia.GUARD + node}
        rig.passes = lambda frame, _, ids=doomed: ids.clear() if frame.id in ids else frame
        assert rig.run(0.1).feedback().time_s == pytest.approx(rig.now_s)


def test_a_held_stop_is_sent_once(rig):
    rig.drive().urgent.clear()
    for _ in range(100):
        rig.driver.stop("emergency stop", rig.now_s)
        rig.step()
    assert len(rig.urgent) == 1


@pytest.mark.parametrize("step_ms", [2, 10])
def test_one_lost_frame_of_any_kind_stops_nothing(make_rig, step_ms):
    rig = make_rig(step_ms=step_ms).drive()
    rig.sent, rig.heard, doomed = [], [], set()
    rig.run(0.1)
    kinds = {(frame.id, True) for _, frame in rig.sent} | {(frame.id, False) for frame in rig.heard}
    rig.passes = lambda frame, way: doomed.clear() if (frame.id, way) in doomed else frame
    assert len(kinds) == 54
    for kind in sorted(kinds):
        doomed.add(kind)
        assert rig.run(0.25).driver.status().state == "enabled", kind
        assert not doomed
        assert rig.speeds_mps == pytest.approx([0.8] * 4)


def test_set_up_and_enabling_survive_lost_frames(rig):
    draws = random.Random(1)
    services = (cia.NMT, cia.SDO_REQUEST, cia.SDO_REPLY, cia.COMMAND)
    losing(lambda frame, _: frame.id & cia.SERVICE_MASK in services and draws.random() < 0.05)(rig)
    assert rig.drive().speeds_mps == pytest.approx([0.8] * 4)


@pytest.mark.parametrize("gap_ms", [90, 100, 110])
@pytest.mark.parametrize("doing", ["rolling", "steering", "clamping", "standing", "disabled"])
def test_the_command_timeout(rig, doing, gap_ms):
    rig.connect() if doing == "disabled" else rig.drive(Twist2D(0.1))
    command = {
        "steering": ChassisCommand(ALIGN, 1.0),
        "clamping": ChassisCommand(clamp=True),
        "standing": ChassisCommand(),
    }.get(doing, ChassisCommand(MOVE, 0.0, Twist2D(0.1), number=1))
    rig.command = None
    rig.driver.command(command, rig.now_s)
    stale = gap_ms > 100 and doing not in ("standing", "disabled")
    assert ("stale" in rig.run(gap_ms / 1000).driver.status().fault) == stale


@pytest.mark.parametrize("enabled", [True, False])
@pytest.mark.parametrize("gap_ms", [120, 130, 140])
def test_the_feedback_timeout(rig, gap_ms, enabled):
    rig.drive() if enabled else rig.connect()
    losing(lambda frame, _: frame.id == 0x18B)(rig)
    status = rig.run(gap_ms / 1000).driver.status()
    fresh = gap_ms <= 130
    assert (status.ready, status.enabled, not status.fault) == (fresh, fresh and enabled, fresh)


@pytest.mark.parametrize("enabled", [True, False])
@pytest.mark.parametrize(("off_deg", "agrees"), [(21.6, True), (21.8, False), (-21.8, False)])
def test_the_limit_between_motor_and_encoder(rig, profile, off_deg, agrees, enabled):
    rig.drive() if enabled else rig.connect()
    data = profile.wheels[0].encoder.counts(math.radians(off_deg)).to_bytes(4, "little")
    rig.passes = lambda frame, _: CanFrame(0x18B, data) if frame.id == 0x18B else frame
    fault = rig.run(0.05).driver.status().fault
    assert ("disagrees with its encoder" in fault) == (enabled and not agrees)


@pytest.mark.parametrize("speed_mps", [0.019, 0.02, 0.021, -0.021])
def test_a_rolling_robot_is_not_enabled(rig, speed_mps):
    data = round(speed_mps * 500_000).to_bytes(4, "little", signed=True) + bytes(4)
    rig.connect().driver.receive(CanFrame(0x281, data), rig.now_s)
    assert bool(rig.driver.enable(rig.now_s)) == (abs(speed_mps) > 0.02)


def test_nothing_moves_before_an_enable(make_rig):
    rig = make_rig(WIRED)
    assert "not open" in rig.driver.enable(0.0)
    rig.command = ChassisCommand(ALIGN, 1.0, clamp=True, number=4)
    status = rig.run(2.0).driver.status()
    assert (status.state, status.ready, status.fault, rig.driver.outputs) == (
        "disabled",
        True,
        "",
        0,
    )
    assert {drive.state for drive in status.drives} == {cia.DISABLED}
    assert (rig.feedback().number, rig.feedback().refusal) == (4, "the drives are not enabled")
    rig.command = None
    assert rig.enable().run(2.0).driver.status().state == "enabled"
    assert (rig.angles_rad, rig.clamp) == ([0] * 4, 0)


@pytest.mark.parametrize("emulated", [True, False])
@pytest.mark.parametrize("verified", [True, False])
def test_hardware_needs_a_verified_profile(make_rig, changed, verified, emulated):
    rig = make_rig(changed({"verified": verified}), emulated=emulated).run(1.5)
    assert rig.driver.status().ready == (verified or emulated)
    assert ("verified" in rig.driver.enable(rig.now_s)) != (verified or emulated)


@pytest.mark.parametrize("address", [b"\x0c\x10", b"\x0d\x10"])
def test_guarding_must_read_back_from_every_drive(make_rig, changed, address):
    def forgets(frame, to_drives):
        is_it = frame.id == 0x58A and frame.data[1:3] == address
        return frame._replace(data=frame.data[:4] + bytes(4)) if is_it else frame

    rig = make_rig(changed({"verified": True}), emulated=False)
    rig.passes = forgets
    assert "(node 10) holds 0x0 in object 100" in rig.run(3.0).driver.enable(rig.now_s)


def test_a_drive_with_another_layout_gets_no_pdo(make_rig, changed):
    rig = make_rig(real_profile=changed({"pdos.command": ["target", "controlword"]})).run(2.0)
    assert "object 1600:01" in rig.driver.enable(rig.now_s)
    assert not [frame for _, frame in rig.sent if frame.id & cia.SERVICE_MASK == cia.COMMAND]


def test_a_drive_that_does_not_enable_is_named(rig):
    losing(lambda frame, _: frame.id == 0x207)(rig.connect())
    rig.driver.enable(rig.now_s)
    assert "(node 7) does not enable" in rig.run(1.2).driver.status().fault
    assert cia.ENABLED not in {drive.state for drive in rig.driver.status().drives}


def test_a_fault_that_persists_is_not_cleared(rig):
    rig.connect().drives.inject("drive_fault", 9, rig.now_s, 60.0)
    rig.run(0.1).driver.clear_fault(rig.now_s)
    assert "(node 9) has a fault" in rig.run(1.0).driver.status().fault


def test_no_output_is_set_that_the_profile_does_not_name(rig):
    assert rig.enable().driver.outputs == 0


def test_the_enable_output_outlasts_the_braking(make_rig):
    rig = make_rig(WIRED)
    assert rig.drive().driver.outputs == 1
    rig.driver.stop("stop", rig.now_s)
    assert (rig.run(0.99).driver.outputs, rig.run(0.02).driver.outputs) == (1, 0)


def noise(draws):
    service = draws.choice([0x080, 0x180, 0x200, 0x280, 0x580, 0x600, 0x700])
    data = draws.randbytes(draws.choice([*range(9), 8, 8, 8]))
    if draws.random() < 0.03:
        return CanFrame(
            0, bytes((draws.choice([1, 1, 1, 2, 0x80, 0x81, 0x82]), draws.randrange(16)))
        )
    if len(data) == 8 and draws.random() < 0.8:
        entry = draws.choice([each for each in vars(cia).values() if isinstance(each, cia.Entry)])
        command = draws.choice([0x22, 0x23, 0x2B, 0x2F, 0x40, 0x43, 0x60, 0x80])
        data = bytes((command, *entry.address.to_bytes(2, "little"), entry.subindex)) + data[4:]
    return CanFrame(service + draws.randrange(16), data, draws.random() < 0.1)


@pytest.mark.parametrize("stream", range(6))
def test_noise_breaks_neither_side(rig, stream):
    draws = random.Random(stream)
    if stream % 2:
        rig.drive()
    for _ in range(300):
        for _ in range(10):
            rig.driver.receive(noise(draws), rig.now_s)
            rig.drives.receive(noise(draws), rig.now_s)
        feedback = rig.run(0.01).feedback()
        assert all(map(math.isfinite, (*feedback.twist_in_body, *rig.driver.joints().positions)))
        assert max(map(abs, rig.drives.wheel_speeds_mps)) <= 1.2
    assert not rig.driver.status().enabled
    rig.drives.receive(cia.nmt(cia.RESET_NODE), rig.now_s)
    assert rig.run(1.0).drive(number=2).speeds_mps == pytest.approx([0.8] * 4)


def test_a_standing_robot_is_disabled_once_its_coordinator_is_gone(rig):
    assert rig.enable().run(5.1).driver.status().enabled, "none has been heard yet"
    rig.driver.command(ChassisCommand(), rig.now_s)
    assert rig.run(4.99).driver.status().enabled
    assert "the coordinator is gone" in rig.run(0.03).driver.status().fault
    assert None not in rig.run(0.05).drives.stopping_since_s().values()


@pytest.mark.parametrize("also", ["", "held before", "held since", "fault", "in no fleet"])
def test_play_enables_an_emulated_robot_that_only_the_emergency_stop_held(rig, also):
    auto_enabler = AutoEnabler({"ego": rig.enable().driver})
    if also == "held before":
        auto_enabler.hold("ego")
    auto_enabler.hold_for_emergency_stop()
    rig.driver.stop("emergency stop", rig.now_s)
    if also == "held since":
        auto_enabler.hold("ego")
    if also == "fault":
        rig.drives.inject("drive_silent", 1, rig.now_s, 0.2)
    auto_enabler.hold_for_emergency_stop()
    rig.run(0.3).connect()
    auto_enabler.undo_emergency_stop(
        [] if also == "in no fleet" else ["ego"], {"ego": "drive_silent"}
    )
    auto_enabler.update(rig.now_s, {})
    assert rig.driver.status().enabled == (not also)


def test_nothing_enables_a_real_robot_by_itself(make_rig, changed):
    with pytest.raises(ValueError, match="only a person may enable a real robot: ego"):
        AutoEnabler({"ego": make_rig(changed({"verified": True}), emulated=False).driver})
