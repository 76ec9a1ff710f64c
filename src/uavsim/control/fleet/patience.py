"""How long a fleet waits for an obstacle or for another fleet."""

import math

from uavsim.control.fleet.garage.reservations import Reservations
from uavsim.control.fleet.valet import Wait

_ONWARD = 0.5  # metres or radians, after which a stop is a new one
_FOR_FLEETS = 2.5  # times the patience, since the other may itself be waiting for an obstacle


class Patience:
    """A wait that is broken by a few centimetres of travel counts as one."""

    unsaved = ("_limit_s", "_replan_after_s", "_reservations")

    def __init__(self, limit_s: float, replan_after_s: float, reservations: Reservations) -> None:
        self._limit_s, self._replan_after_s, self._reservations = (
            limit_s,
            replan_after_s,
            reservations,
        )
        self.renew()

    def renew(self) -> None:
        self._for_obstacle_s = self._for_fleet_s = self._replanned_s = 0.0
        self._amount = math.nan

    def moved_to(self, amount: float) -> None:
        if abs(amount - self._amount) > _ONWARD:
            self.renew()

    def wait(self, wait: Wait, amount: float, now_s: float, dt_s: float) -> str:
        """Why the fleet gives up, if it does."""
        if math.isnan(self._amount):
            self._amount = amount
        self._for_obstacle_s += dt_s * wait.for_obstacle
        self._for_fleet_s += dt_s * wait.for_fleet
        if self._for_obstacle_s > self._limit_s:
            return f"blocked: waited {self._limit_s:g} s for {wait.reason}"
        still_s = min(self._for_fleet_s, now_s - self._reservations.moved_s)
        if wait.for_fleet and still_s > (limit_s := _FOR_FLEETS * self._limit_s):
            return f"blocked: waited {limit_s:g} s for {wait.reason}"
        return ""

    @property
    def _waited_s(self) -> float:
        return self._for_obstacle_s + self._for_fleet_s

    @property
    def is_detour_due(self) -> bool:
        return self._waited_s - self._replanned_s > self._replan_after_s

    def note_no_detour(self) -> None:
        self._replanned_s = self._waited_s
