import math

import pytest

from commissioning.bench import SimulatedLink
from support.profiles import WIRED, changed_profile
from uavsim.chassis import cia, sdo
from uavsim.commissioning.jog import Jog
from uavsim.errors import InputError, UnavailableError

# A node, its place in the pose, and its cap in the pose's units.
KINDS = [(1, 0, 0.1), (5, 4, math.radians(10)), (9, 8, 0.1)]


def hold(link, key, held_s, then_s=0.0, during=lambda: None):
    start_s = link.time_s

    def keys():
        during()
        passed_s = link.time_s - start_s
        return key if passed_s < held_s else "" if passed_s < held_s + then_s else "\n"

    return keys


def jogged(link, keys=None, node=1, speed=1.0, **options):
    jog = Jog(link, WIRED, node, speed)
    with jog.enabled(**options):
        jog.follow(keys() if keys else hold(link, "+", 1.0))


@pytest.mark.parametrize(("node", "place", "cap"), KINDS)
@pytest.mark.parametrize(("key", "speed", "share"), [("+", 1, 1), ("+", 0.5, 0.5), (".", 1, 0.2)])
def test_one_drive_turns_at_its_share_of_the_cap(node, place, cap, key, speed, share):
    link = SimulatedLink()
    jogged(link, lambda: hold(link, key, 5.0), node, speed)
    moved = list(link.chassis.pose)
    assert 0.9 <= moved.pop(place) / (5.0 * share * cap) <= 1.01
    assert not any(moved)
    assert link.chassis.commanded_nodes == {node}
    assert [each for each in range(1, 11) if link.chassis.is_stopped(each)] == [node]
    assert link.outputs == 0


@pytest.mark.parametrize("node", [1, 5, 9])
def test_it_stands_within_200_ms_of_the_last_repeat(node):
    link, poses = SimulatedLink(), []
    jogged(link, lambda: hold(link, "+", 1.0, 1.0, lambda: poses.append(link.chassis.pose)), node)
    after_200_ms = poses[round(len(poses) * 1.2 / 2.0)]
    assert poses[0] != after_200_ms == link.chassis.pose


@pytest.mark.parametrize("key", ["", "x", "\x1b[C"])
def test_no_other_key_moves(key):
    link = SimulatedLink()
    jogged(link, lambda: hold(link, key, 1.0))
    assert not any(link.chassis.pose)


@pytest.mark.parametrize("speed", [1.01, 0, -0.5, math.nan, math.inf])
def test_a_speed_beyond_the_cap_is_refused(speed):
    with pytest.raises(InputError, match="--speed"):
        Jog(SimulatedLink(), WIRED, 1, speed)


@pytest.mark.parametrize("loses_the_stop", [False, True])
def test_an_interrupt_stops_the_drive(loses_the_stop):
    link = SimulatedLink()

    def interrupt():
        if link.chassis.rolled_m[0] > 0.02:
            link.passes = lambda frame: not loses_the_stop or frame.id != cia.COMMAND + 1
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        jogged(link, lambda: hold(link, "+", 9, during=interrupt))
    assert link.chassis.is_stopped(1)
    assert link.chassis.rolled_m[0] < (0.04 if loses_the_stop else 0.022)
    assert link.outputs == 0


def test_without_a_link_the_guarding_stops_the_drive():
    link = SimulatedLink()

    def cut():
        link.failure = "cut" * (link.chassis.rolled_m[0] > 0.02)

    with pytest.raises(UnavailableError, match="cut"):
        jogged(link, lambda: hold(link, "+", 9, during=cut))
    link.wait(1.0)
    assert link.chassis.is_stopped(1)
    assert link.chassis.rolled_m[0] < 0.04


def test_a_drive_whose_guarding_is_not_read_back_is_never_commanded():
    link = SimulatedLink()
    link.passes = lambda frame: frame.data != sdo.SDO_DATA.pack(sdo.READ, 0x100D, 0, b"")
    with pytest.raises(UnavailableError, match=r"\(node 1\) does not answer for object 100D"):
        jogged(link)
    assert not link.chassis.commanded_nodes


@pytest.mark.parametrize("missing", [1, 8])
def test_any_missing_drive_keeps_all_still(missing):
    link = SimulatedLink()
    link.chassis.drives.inject("drive_silent", missing, 0.0)
    with pytest.raises(UnavailableError, match=rf"\(node {missing}\) does not answer"):
        jogged(link)
    assert not link.chassis.commanded_nodes


def test_a_drive_left_enabled_is_stopped_first():
    link = SimulatedLink()
    for word in (cia.SHUT_DOWN, cia.ENABLE_OPERATION):
        link.turn([sdo.SdoClient(4, [sdo.Transfer(cia.CONTROLWORD, word)]).request(0.0)])
    with Jog(link, WIRED, 1, 1.0).enabled():
        assert link.chassis.is_stopped(4)
        assert link.outputs == 1


def test_a_fault_is_cleared_only_on_request():
    link = SimulatedLink()
    link.chassis.drives.inject("drive_fault", 1, 0.0)
    with pytest.raises(UnavailableError, match=r"has a fault.*--reset-fault"):
        jogged(link)
    assert not any(link.chassis.pose)
    jogged(link, reset_fault=True)
    assert link.chassis.rolled_m[0] > 0


def test_a_wrong_velocity_unit_is_caught_by_position():
    link = SimulatedLink(changed_profile({"motion.velocity_scale": 0.1}))
    with pytest.raises(UnavailableError, match="velocity_scale"):
        jogged(link)
    assert link.chassis.rolled_m[0] < 0.1
