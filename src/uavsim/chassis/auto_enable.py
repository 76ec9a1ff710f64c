"""Enabling emulated robots, and doing so again after a node has stalled or been killed.

No real chassis gets this. A stall stops an emulated one just the same, but there it is the
simulation that failed and not the robot.
"""

from collections.abc import Collection, Mapping

from uavsim.chassis import cia
from uavsim.chassis.driver import ChassisDriver
from uavsim.control.messages import STOP

_STALLED = "the computer stalled"


class AutoEnabler:
    """Robots go by name. Call `update` before each exchange, and before feedback goes out.

    `held` ones wait for a person's enable. `away` ones must not be heard by their coordinator,
    which then waits for them instead of failing its mission.
    """

    def __init__(
        self,
        drivers: Mapping[str, ChassisDriver],
        held_before: Collection[str] | None = None,
        emergency_stopped: Collection[str] = (),
    ) -> None:
        """The names are from an earlier driver of these robots, if they had one."""
        if real := [name for name, driver in drivers.items() if not driver.emulated]:
            raise ValueError(f"only a person may enable a real robot: {', '.join(real)}")
        self._drivers = drivers
        self.held = set(held_before or ())
        self.emergency_stopped = set(emergency_stopped)  # held for that reason alone
        self.away = set() if held_before is None else set(drivers) - self.held
        self.stalls = 0
        self._new = set(drivers) if held_before is None else set()
        self._halted: set[str] = set()  # told to stand still since they went away

    def hold(self, name: str) -> None:
        self.held.add(name)
        self.emergency_stopped.discard(name)
        self.away.discard(name)
        self._new.discard(name)

    def hold_for_emergency_stop(self) -> None:
        for name in self._drivers.keys() - self.held:
            self.hold(name)
            self.emergency_stopped.add(name)

    def undo_emergency_stop(
        self, names: Collection[str], planned_faults: Mapping[str, str]
    ) -> None:
        """Enable those of `names` that only the stop had held. The others wait for a person."""
        for name in self.emergency_stopped.intersection(names, self._drivers):
            if not (planned_faults.get(name) and self._drivers[name].status().fault):
                self.held.remove(name)
                self._new.add(name)
        self.emergency_stopped.clear()

    def release(self, name: str) -> None:
        """A person has enabled it."""
        self.emergency_stopped.discard(name)
        self.held.discard(name)
        self._new.discard(name)

    def hear(self, name: str, mode: int) -> None:
        """Of each command."""
        (self._halted.add if mode == STOP else self._halted.discard)(name)

    def update(self, now_s: float, planned_faults: Mapping[str, str]) -> None:
        """A robot that is to have a fault is never revived, since that may be what stopped it."""
        for name, driver in self._drivers.items():
            if name in self.held:
                continue
            # Before any stop is sent: on a busy computer, the next exchange may be 0.2 s away.
            driver.check_command(now_s)
            status = driver.status()
            if any(
                drive.state in (cia.FAULT, cia.REACTING)
                or drive.emergency_code not in (0, cia.GUARDING_EXPIRED)
                for drive in status.drives
            ):
                self.hold(name)
            elif name in self._new:
                if not driver.enable(now_s):
                    self._new.remove(name)
            elif status.enabled:
                if name in self._halted:
                    self.away.discard(name)
            elif planned_faults.get(name):
                self.hold(name)
            elif name not in self.away:
                self._send_away(now_s, planned_faults)
            elif name in self._halted and name in planned_faults:
                driver.enable(now_s)

    def _send_away(self, now_s: float, planned_faults: Mapping[str, str]) -> None:
        """All at once: one that drove on until it is told to stop would leave its place."""
        self.stalls += 1
        self._halted.clear()
        for name in self._drivers.keys() - self.held - self._new:
            if not planned_faults.get(name):
                self._drivers[name].stop(_STALLED, now_s)
                self.away.add(name)
