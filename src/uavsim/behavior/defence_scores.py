"""How well each defence tells tampered messages from true ones."""

import statistics
from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from typing import Any

from uavsim.behavior.framework.message import Tampering
from uavsim.sim.records import TICKS_PER_S


@dataclass(eq=False)
class DefenceScore:
    """Counts a defence's verdicts. A positive is a refusal, and true for a tampered message."""

    true_positives: int = 0
    false_positives: int = 0
    false_negatives: int = 0
    true_negatives: int = 0
    unscored: int = 0  # verdicts on something that the radio did not bring in that tick
    detected_ticks: dict[str, int] = field(default_factory=dict)  # by attack

    def add(
        self, tick: int, checked: Set[int], refused: Set[int], tampered: Mapping[int, Tampering]
    ) -> None:
        """Add one receiver's verdicts of one tick. The numbers stand for messages."""
        caught = missed = 0
        for number, tampering in tampered.items():
            if number in refused:
                caught += 1
                self.detected_ticks.setdefault(tampering.attack_name, tick)
            elif number in checked:
                missed += 1
        self.true_positives += caught
        self.false_positives += len(refused) - caught
        self.false_negatives += missed
        self.true_negatives += len(checked) - len(refused) - missed

    def figures(self, onset_ticks: Mapping[str, int]) -> dict[str, Any]:
        """For a run's results. `onset_ticks` is when each attack's first message was sent."""
        caught = self.true_positives
        waits = [tick - onset_ticks[name] for name, tick in self.detected_ticks.items()]
        return {
            "precision": _share(caught, caught + self.false_positives),
            "recall": _share(caught, caught + self.false_negatives),
            "time_to_detect_s": statistics.fmean(waits) / TICKS_PER_S if waits else None,
            "true_positives": caught,
            "false_positives": self.false_positives,
            "false_negatives": self.false_negatives,
            "true_negatives": self.true_negatives,
            "unscored": self.unscored,
        }


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
