"""Carrying a simulated fleet's mission over the outage of a node, and over its controller's end."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from uavsim.control.fleet.coordinator import FAILED, IDLE, RUNNING, WAITING, Coordinator
from uavsim.control.messages import OUTAGE_S, ChassisCommand, MemberState

_STRIDE = 0.1  # metres or radians from one bookmark to the next


class Bookmark(NamedTuple):
    episode: int = 0
    is_own: bool = False  # the scene's mission, and no goal
    phase: str = IDLE
    reason: str = ""
    step: int = 0
    step_count: int = 0
    rounds: int = 0
    amount: float | None = None  # of the step, once it has begun


class MissionKeeper:
    """Runs a coordinator's cycles. `earlier` is the last bookmark of the controller before it.

    Only the scene's own mission is taken up again, and it waits out an outage of any length.
    """

    def __init__(self, coordinator: Coordinator, episode: int, earlier: Bookmark | None) -> None:
        self.coordinator, self._episode = coordinator, episode
        self._own_plan = coordinator.plan
        self._cycled_s: float | None = None
        self._is_unchecked = coordinator.running
        if earlier and earlier.episode == episode:
            self._is_unchecked = False
            self._take_over(earlier)

    @property
    def is_own(self) -> bool:
        return bool(self._own_plan) and self.coordinator.plan is self._own_plan

    @property
    def bookmark(self) -> Bookmark:
        coordinator, status = self.coordinator, self.coordinator.status
        amount = coordinator.amount
        return Bookmark(
            0 if self._is_unchecked and coordinator.running else self._episode,
            self.is_own,
            *((WAITING, "") if coordinator.running else status[:2]),
            status.step,
            status.step_count,
            coordinator.rounds,
            None if amount is None else int(amount / _STRIDE) * _STRIDE,
        )

    def _take_over(self, earlier: Bookmark) -> None:
        coordinator = self.coordinator
        if earlier.phase in RUNNING and earlier.is_own and coordinator.running:
            coordinator.go_on_from(earlier.step, earlier.rounds, earlier.amount)
            return
        if not earlier.is_own:
            coordinator.plan = ()
        ending = (FAILED, "its controller ended") if earlier.phase in RUNNING else earlier[2:4]
        coordinator.end(*ending, step=earlier.step, step_count=earlier.step_count)

    def check(self, echoes: Sequence[int]) -> None:
        """Before `update`, with the motion number that each chassis echoes, heard or not.

        Only until our first command do they show whether another controller has moved the fleet.
        """
        if self._is_unchecked and echoes:
            self._is_unchecked = False
            if any(echoes) and self.is_own and self.coordinator.running:
                self.coordinator.end(FAILED, "another controller began it, and left no bookmark")

    def update(
        self,
        now_s: float,
        arrived: Mapping[str, MemberState],
        *,
        emergency_stop: bool = False,
        automation_held: bool = False,
        silence_is_outage: bool = False,
    ) -> dict[str, ChassisCommand]:
        """`silence_is_outage` where no simulated radio can be why a member is not heard."""
        coordinator = self.coordinator
        before_s, self._cycled_s = self._cycled_s, now_s
        if self._is_unchecked and coordinator.running:
            return {}
        if coordinator.running and self.is_own:
            was_away = before_s is not None and abs(now_s - before_s) > OUTAGE_S
            if was_away or (silence_is_outage and not coordinator.hears_all):
                coordinator.interrupt()
        return coordinator.update(now_s, arrived, emergency_stop, automation_held)
