"""Turning one drive slowly, for as long as a key repeats."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from uavsim.chassis import cia
from uavsim.chassis.devices import Drive
from uavsim.chassis.frames import CanFrame
from uavsim.chassis.profile import ChassisProfile, Clamp, Steering, Traction
from uavsim.chassis.sdo import Transfer
from uavsim.commissioning.link import DriveBus
from uavsim.commissioning.objects import drive_labels, transfer
from uavsim.errors import InputError, UnavailableError, quoted

# The caps. They are as true as the profile's scaling.
MOST_TRACTION_MPS, MOST_STEERING_DEGPS, MOST_CLAMP_TRAVEL_PER_S = 0.1, 10.0, 0.1
HOLD_S = 0.15  # spans the gaps of a key that repeats at 7 Hz or more
KEY_SHARES = {"+": 1.0, "=": 1.0, "-": -1.0, ".": 0.2, ",": -0.2}
END_KEYS = frozenset("\r\nq\x04")
KEY_HELP = "Hold + or - to turn (counts up or down), . or , to creep. Enter ends."

_COMMAND_PERIOD_S = 0.02
_LEAD_S = 0.3  # at the cap: a target is never further ahead of a drive, even a blocked one
_READY_WITHIN_S, _STANDS_WITHIN_S = 3.0, 1.0
_RUNAWAY_FACTOR, _RUNAWAY_WINDOW_S = 3.0, 0.25
_TURNS_TO_WRITE = 10  # for the outputs to reach the MCU before the port is closed

Keys = Callable[[], str]  # what was typed since the last call; never waits


def find_drive(profile: ChassisProfile, name_or_node: str) -> int:
    for name, part in profile.drives:
        if name_or_node in (name, str(part.node)):
            return part.node
    names = ", ".join(name for name, _ in profile.drives)
    raise InputError(f"no drive {quoted(name_or_node)}: give a node from 1 to 10 or one of {names}")


def check_speed(speed_share: float) -> None:
    if not 0.01 <= speed_share <= 1:
        raise InputError(f"--speed is a share of the cap, from 0.01 to 1, not {speed_share}")


def cap_counts_per_s(profile: ChassisProfile, part: Traction | Steering | Clamp) -> float:
    if isinstance(part, Traction):
        cap = part.counts_per_m * MOST_TRACTION_MPS
    elif isinstance(part, Steering):
        cap = part.counts_per_turn * MOST_STEERING_DEGPS / 360
    else:
        cap = part.travel_counts * MOST_CLAMP_TRAVEL_PER_S
    return min(cap, profile.top_velocity(part) / profile.motion.velocity_scale)


def disable_all(link: DriveBus, profile: ChassisProfile) -> None:
    """The enable output powers every drive, so each must be known to be off before it is set."""
    labels = drive_labels(profile)
    link.turn([cia.nmt(cia.ENTER_PRE_OPERATIONAL)])  # in which no drive takes a command PDO
    steps = Transfer(cia.CONTROLWORD, cia.QUICK_STOP), Transfer(cia.STATUSWORD)
    for node, values in transfer(link, labels, steps).items():
        if cia.drive_state(values[cia.STATUSWORD]) == cia.ENABLED:
            raise UnavailableError(f"{labels[node]} stays enabled: is another program driving it?")


class Jog:
    """One use of one drive: `with jog.enabled(): jog.follow(keys)`."""

    def __init__(
        self, link: DriveBus, profile: ChassisProfile, node: int, speed_share: float
    ) -> None:
        check_speed(speed_share)
        self._link, self._profile = link, profile
        part = next(part for _, part in profile.drives if part.node == node)
        self._cap_counts_per_s = cap_counts_per_s(profile, part)
        self._counts_per_s = speed_share * self._cap_counts_per_s
        velocity = self._counts_per_s * profile.motion.velocity_scale
        self.drive = Drive(profile, node, velocity / profile.top_velocity(part))
        self.travelled_counts = 0  # there and back both count
        self.reported_travel = 0.0  # the same, summed from the velocity in the drive's units
        self._guard_s = self._command_s = -math.inf
        self._trail: deque[tuple[float, int]] = deque()  # recent times and positions

    @contextmanager
    def enabled(self, reset_fault: bool = False) -> Iterator[None]:
        """Enables the drive once its guarding is read back, and stops it on any way out."""
        link, drive = self._link, self.drive
        disable_all(link, self._profile)
        self._set_up(reset_fault)
        try:
            link.write_outputs(self._profile.digital.enable_mask)
            end_s = link.now_s() + _READY_WITHIN_S
            while drive.state != cia.ENABLED:
                if link.now_s() > end_s:
                    raise UnavailableError(f"{drive.label} does not enable: it is '{drive.state}'")
                self._turn(drive.power_up)
                self._require_health()
            yield
        finally:
            self._stop()

    def follow(self, keys: Keys) -> None:
        """Until an end key. Any key that is not a move stops the drive at once."""
        link, drive = self._link, self.drive
        share, held_until_s, ahead_counts = 0.0, -math.inf, 0.0
        last_s, last_counts = link.now_s(), drive.position
        lead_counts = _LEAD_S * self._cap_counts_per_s
        while not END_KEYS.intersection(typed := keys()):
            now_s, earlier_share = link.now_s(), share
            if typed:
                share, held_until_s = KEY_SHARES.get(typed[-1], 0.0), now_s + HOLD_S
            elif now_s >= held_until_s:
                share = 0.0
            step_s, moved_counts = now_s - last_s, cia.wrapped(drive.position - last_counts)
            last_s, last_counts = now_s, drive.position
            self.travelled_counts += abs(moved_counts)
            self.reported_travel += abs(drive.velocity) * step_s
            if share == earlier_share:
                ahead_counts += share * self._counts_per_s * step_s - moved_counts
                ahead_counts = min(max(ahead_counts, -lead_counts), lead_counts)
            else:
                ahead_counts, self._command_s = 0.0, -math.inf
            self._turn(partial(self._motion, share, ahead_counts))
            self._require_health()
            if drive.state != cia.ENABLED:
                raise UnavailableError(f"{drive.label} stopped by itself: it is '{drive.state}'")
            self._require_slow(now_s)

    def _motion(self, share: float, ahead_counts: float) -> CanFrame:
        drive = self.drive
        if not share:
            return drive.halt()
        if drive.layouts.mode == cia.POSITION_MODE:
            return drive.run(drive.position + round(ahead_counts))
        return drive.run(round(share * self._counts_per_s * self._profile.motion.velocity_scale))

    def _set_up(self, reset_fault: bool) -> None:
        link, drive = self._link, self.drive
        end_s = link.now_s() + _READY_WITHIN_S
        while problem := drive.problem(link.now_s()):
            if link.now_s() > end_s:
                hint = ": `rusim chassis jog --reset-fault` clears it" * drive.faulted
                raise UnavailableError(problem if reset_fault else problem + hint)
            if drive.set_up:
                self._turn(drive.reset_fault if reset_fault and drive.faulted else None)
            else:
                frame = drive.setup_frame(link.now_s())
                self._exchange([frame] if frame else [])

    def _turn(self, command: Callable[[], CanFrame] | None) -> None:
        frames, now_s = [], self._link.now_s()
        if command and now_s - self._command_s >= _COMMAND_PERIOD_S:
            self._command_s = now_s
            frames.append(command())
        if now_s - self._guard_s >= self._profile.guarding.period_ms / 1000:
            self._guard_s = now_s
            frames.append(self.drive.guard_request(now_s))
        self._exchange(frames)

    def _exchange(self, frames: list[CanFrame]) -> None:
        for frame in self._link.turn(frames):
            if frame.id & cia.NODE_MASK == self.drive.node:
                self.drive.receive(frame, self._link.now_s())

    def _require_health(self) -> None:
        if problem := self.drive.problem(self._link.now_s()):
            raise UnavailableError(problem)

    def _require_slow(self, now_s: float) -> None:
        """By position, which a wrong velocity unit cannot falsify."""
        trail, position = self._trail, self.drive.position
        trail.append((now_s, position))
        while len(trail) > 1 and now_s - trail[1][0] >= _RUNAWAY_WINDOW_S:
            trail.popleft()
        since_s, since_counts = trail[0]
        counts_per_s = cia.wrapped(position - since_counts) / max(
            now_s - since_s, _RUNAWAY_WINDOW_S
        )
        if abs(counts_per_s) > _RUNAWAY_FACTOR * self._cap_counts_per_s:
            raise UnavailableError(
                f"{self.drive.label} ran far faster than asked: check motion.velocity_scale"
            )

    def _stop(self) -> None:
        link, drive = self._link, self.drive
        link.send_stop(drive.quick_stop())
        try:
            with suppress(UnavailableError):  # the guarding then stops it
                self._await_standstill()
        finally:
            link.write_outputs(0)
            with suppress(UnavailableError):
                for _ in range(_TURNS_TO_WRITE):
                    link.turn()

    def _await_standstill(self) -> None:
        link, drive = self._link, self.drive
        end_s = link.now_s() + _STANDS_WITHIN_S
        while link.now_s() < end_s:
            if drive.state == cia.ENABLED:
                self._exchange([])  # unguarded, so that it stops even if our stop was lost
            else:
                self._turn(None)
            if drive.state == cia.DISABLED:
                # Left armed, the guarding would expire now, which many drives hold as a fault.
                steps = Transfer(cia.CONTROLWORD, cia.QUICK_STOP), Transfer(cia.LIFE_FACTOR, 0)
                transfer(link, {drive.node: drive.label}, steps)
                return
