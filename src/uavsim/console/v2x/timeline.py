"""The traffic and the radio over time, under a band for each attack."""

from collections.abc import Sequence

from nicegui import ui

from uavsim.behavior.attacks.schema import ACTIVE
from uavsim.behavior.picture import AttackStatus, V2xPicture
from uavsim.console.theme import SERIES
from uavsim.console.v2x.history import HISTORY, SPAN_S
from uavsim.console.widgets import LivePlot, box
from uavsim.sim.records import TICKS_PER_S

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


class Timeline:
    def __init__(self) -> None:
        self._episode, self._shown_s = 0, -1.0
        with box("stack").style("position: relative"):
            self._overlay = ui.element("div").style(_OVER_THE_PLOTS)
            self._cars = LivePlot(["With a reservation", "Standing or waiting"], "", SPAN_S, 90)
            self._delay = LivePlot(["Recent mean delay"], "s", SPAN_S, 80)
            self._radio = LivePlot(["Delivered", "Lost", "Attacked"], "/s", SPAN_S, 90)
        # Beneath the plots, since a short attack's band has no room for its name.
        self._names = ui.label().classes("whitespace-pre-line text-xs").style("color: var(--bad)")
        self._radio.props["colours"] = [SERIES[0], SERIES[1], SERIES[6]]  # an attack is red
        self._bands: list[ui.element] = []

    def show(self, seen: V2xPicture) -> None:
        if HISTORY.episode != self._episode:
            self._episode, self._shown_s = HISTORY.episode, -1.0
            for plot in (self._cars, self._delay, self._radio):
                plot.wipe()
        for sample in HISTORY.samples:
            if sample.time_s > self._shown_s:
                self._shown_s = sample.time_s
                self._cars.add(sample.time_s, sample.reserved, sample.halted)
                self._delay.add(sample.time_s, sample.delay_s)
                self._radio.add(sample.time_s, *sample.rates)
        self._show_bands(seen.attacks, seen.tick / TICKS_PER_S)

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
