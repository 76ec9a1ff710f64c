"""How well the defences tell tampered messages from true ones."""

from collections.abc import Sequence

from nicegui import ui

from uavsim.behavior.picture import DetectionScore
from uavsim.console.subsystem_page import Facts
from uavsim.console.widgets import Card

_MOST_SHOWN = 20
_TERMS = (
    "Precision is the share of refused messages that were tampered with. Recall is the share of "
    "tampered messages that were refused, among those that the defence checked. "
    "Both count since the scene began."
)


def _has_scored(score: DetectionScore) -> bool:
    return bool(score.true_positives or score.false_positives or score.false_negatives)


def describe(score: DetectionScore) -> str:
    shares = {"precision": score.precision, "recall": score.recall}
    parts = [f"{name} {share:.1%}" for name, share in shares.items() if share >= 0]
    parts += [f"first after {score.time_to_detect_s:.2f} s"] * (score.time_to_detect_s >= 0)
    counts = f"{score.true_positives:,} caught, {score.false_negatives:,} missed"
    return f"{', '.join(parts)}; {counts}, {score.false_positives:,} wrongly refused"


class DetectionCard:
    def __init__(self) -> None:
        with Card("Detection", "verified_user"):
            self._scores = Facts().style("grid-template-columns: 1fr")
            self._idle = ui.label("No defence has refused a message, or passed a tampered one.")
            ui.label(_TERMS).classes("muted")

    def show(self, scores: Sequence[DetectionScore]) -> None:
        scores = sorted(filter(_has_scored, scores), key=lambda score: not score.true_positives)
        self._idle.visible = not scores
        facts = {score.defence: describe(score) for score in scores[:_MOST_SHOWN]}
        if more := len(scores[_MOST_SHOWN:]):
            facts["and more"] = f"{more} defences, which `rusim run` lists"
        self._scores.set(facts)
