"""The traffic and the radio over time, under a band for each attack."""

from collections.abc import Sequence

from nicegui import ui

from uavsim.behavior.attacks.schema import ACTIVE
from uavsim.behavior.operations import TrafficFigures
from uavsim.behavior.picture import AttackStatus, V2xPicture
from uavsim.console.theme import SERIES
from uavsim.console.widgets import LivePlot, box
from uavsim.sim.records import TICKS_PER_S

SPAN_S = 120
_SAMPLE_S = 1.0  # shorter, and the rates would jump with each tick's messages
_UNTOUCHED = ("seen", "paths_missed")
_OVER_THE_PLOTS = "position: absolute; inset: 0 2px 0 38px; pointer-events: none"
_BAND = (
    "position: absolute; top: 0; bottom: 0; min-width: 2px; border-radius: 4px;"
    "background: color-mix(in srgb, var(--bad) 11%, transparent)"
)


def active_spans_s(attack: AttackStatus, now_s: float) -> list[tuple[float, float]]:
    events = [event for event in attack.history if not event.stage_name]
    ends_s = [*(event.time_s for event in events[1:]), now_s]
    pairs = zip(events, ends_s, strict=False)
    return [(event.time_s, end_s) for event, end_s in pairs if event.status == ACTIVE]


def affected_count(attack: AttackStatus) -> int:
    return sum(int(count) for act, count in attack.effect.items() if act not in _UNTOUCHED)


class Timeline:
    def __init__(self) -> None:
        self._episode = 0
        self._last: tuple[float, list[float]] | None = None  # a time, and the counts by then
        with box("stack").style("position: relative"):
            self._overlay = ui.element("div").style(_OVER_THE_PLOTS)
            self._cars = LivePlot(["With a reservation", "Standing or waiting"], "", SPAN_S, 90)
            self._delay = LivePlot(["Recent mean delay"], "s", SPAN_S, 80)
            self._radio = LivePlot(["Delivered", "Lost", "Attacked"], "/s", SPAN_S, 90)
        # Beneath the plots, since a short attack's band has no room for its name.
        self._names = ui.label().classes("whitespace-pre-line text-xs").style("color: var(--bad)")
        self._radio.props["colours"] = [SERIES[0], SERIES[1], SERIES[6]]  # an attack is red
        self._bands: list[ui.element] = []

    def show(self, seen: V2xPicture, traffic: TrafficFigures) -> None:
        if seen.episode != self._episode:
            self._episode, self._last = seen.episode, None
            for plot in (self._cars, self._delay, self._radio):
                plot.wipe()
        now_s, rates = seen.tick / TICKS_PER_S, []
        counts = [float(seen.messages[fate]) for fate in ("delivered", "lost")]
        counts.append(sum(map(affected_count, seen.attacks)))
        if self._last:
            last_s, before = self._last
            if now_s - last_s < _SAMPLE_S:
                return
            rates = [(n - was) / (now_s - last_s) for n, was in zip(counts, before, strict=True)]
        self._last = (now_s, counts)
        reserved = sum(path.is_confirmed for path in seen.reservations)
        self._cars.add(now_s, reserved, traffic.standing + traffic.waiting)
        self._delay.add(now_s, traffic.recent_delay_s)
        self._radio.add(now_s, *rates)
        self._show_bands(seen.attacks, now_s)

    def _show_bands(self, attacks: Sequence[AttackStatus], now_s: float) -> None:
        first_s = now_s - SPAN_S
        spans = [
            (attack.name, max(start_s, first_s), end_s)
            for attack in attacks
            for start_s, end_s in active_spans_s(attack, now_s)
            if end_s > first_s
        ]
        while len(self._bands) > len(spans):
            self._bands.pop().delete()
        with self._overlay:
            self._bands += [ui.element("div").style(_BAND) for _ in spans[len(self._bands) :]]
        self._names.text = "\n".join(
            f"{name}: shaded from {now_s - start_s:.0f} s ago until "
            + (f"{now_s - end_s:.0f} s ago" if end_s < now_s else "now")
            for name, start_s, end_s in spans
        )
        for band, (_, start_s, end_s) in zip(self._bands, spans, strict=True):
            band.style(
                f"right: {(now_s - end_s) / SPAN_S:.2%}; width: {(end_s - start_s) / SPAN_S:.2%}"
            )
