"""The mistakes and the score of one drive, from its samples in order."""

import bisect
import math
from collections import defaultdict

from uavsim.twin.lesson.ground import Ground
from uavsim.twin.lesson.rules import Rules
from uavsim.twin.lesson.signals import Signals
from uavsim.twin.lesson.watchers import Contact, Finding, Sample, watchers_for
from uavsim.twin.lesson.wording import Wording
from uavsim.twin.messages import DriveData, FrameRecord, LessonStatus, Mistake, VehicleParams
from uavsim.twin.sequence import LONGEST_GAP_S

MOST_LIVE_MISTAKES = 10


class Judge:
    """Attributes:
    mistakes: In the order of their times.
    driven_s: For how long the car has moved.
    """

    def __init__(self, rules: Rules, vehicle: VehicleParams) -> None:
        self.rules, self.wording = rules, Wording(rules.language)
        self.mistakes: list[Mistake] = []
        self.driven_s = 0.0
        self._vehicle, self._watchers = vehicle, watchers_for(rules, vehicle)
        self._lost_points, self._is_elsewhere = 0, False
        self._unseen_s: defaultdict[str, float] = defaultdict(float)
        self._time_s = self._best_accuracy_m = math.inf

    def observe(
        self, time_s: float, drive: DriveData, frame: FrameRecord, ground: Ground, signals: Signals
    ) -> None:
        step_s, self._time_s = time_s - self._time_s, time_s
        step_s = step_s if 0 < step_s <= LONGEST_GAP_S else 0.0
        sample = Sample(time_s, step_s, drive, frame, ground, signals)
        driven_s = step_s * bool(frame.vel.speed)
        self.driven_s += driven_s
        self._is_elsewhere = ground.is_elsewhere
        self._best_accuracy_m = min(self._best_accuracy_m, frame.gps.accuracy or math.inf)
        for kind, watcher in self._watchers.items():
            if not watcher.can_see(sample):
                self._unseen_s[kind] += driven_s
            elif found := watcher.see(sample):
                self._note(kind, found)

    def _note(self, kind: str, found: Finding) -> None:
        start, points = found.start, self.rules.by_kind[kind].points
        mistake = Mistake(
            elapsed=round(start.time_s, 3),
            kind=kind,
            text=self.wording.mistake(kind, found.detail),
            points=points,
            x=round(start.frame.pos.x, 2),
            z=round(start.frame.pos.z, 2),
        )
        bisect.insort(self.mistakes, mistake, key=lambda one: one.elapsed)
        self._lost_points += points

    @property
    def score(self) -> int:
        return max(self.rules.full_marks - self._lost_points, 0)

    def not_judged(self) -> dict[str, str]:
        """By kind of mistake, a sentence on why it may have gone unseen while the car moved."""
        unseen = {
            kind: (self._cause(kind), self._unseen_s[kind])
            for kind in self._watchers
            if self._unseen_s[kind] > 0
        }
        lines = self._watchers.get("lineTouched")
        if isinstance(lines, Contact) and lines.keeps_away and self.driven_s:
            unseen.setdefault("lineTouched", ("keptAway", self.driven_s))  # as a wrong anchor does
        return {
            kind: self.wording.unseen(kind, *why, self.driven_s) for kind, why in unseen.items()
        }

    def _cause(self, kind: str) -> str:
        if kind not in ("lineTouched", "wallPassed"):
            return "sparse" if kind == "hardBraking" else "noSignal"
        if self._is_elsewhere:
            return "elsewhere"
        if math.isinf(self._best_accuracy_m):
            return "noFixes"
        is_all_that_lacks = self._vehicle.gps_forward is None and self._best_accuracy_m < 1.1
        return "noAntenna" if is_all_that_lacks else "coarse"

    def status(self) -> LessonStatus:
        return LessonStatus(
            score=self.score,
            mistake_count=len(self.mistakes),
            mistakes=tuple(self.mistakes[-MOST_LIVE_MISTAKES:]),
            not_judged=tuple(self.not_judged().values()),
        )
