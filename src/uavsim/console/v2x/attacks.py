"""The V2X page's attacks: one to choose and start, and those that the episode has."""

import functools
from collections.abc import Sequence

from nicegui import ui

from uavsim.behavior.attacks.files import load_attack, shipped_attacks
from uavsim.behavior.attacks.schema import ACTIVE, FAIL, read_attacks
from uavsim.behavior.operations import start_attack, stop_attack
from uavsim.behavior.picture import AttackStatus
from uavsim.console.subsystem_page import choice
from uavsim.console.tab import Tab
from uavsim.console.widgets import Badge, Card, Tone, box, button, row, sentence, sentences

_FIRST_CHOICE = "aim_server_response_jamming"  # its effect is plain within seconds
_CHOICE_KEY = "attack"
_TONES: dict[str, Tone] = {ACTIVE: "bad", FAIL: "warn"}


@functools.cache
def _description(name: str) -> str:
    (spec,) = read_attacks([load_attack(str(shipped_attacks()[name]))])
    return spec.description


class AttackCard:
    def __init__(self, tab: Tab, attacks: Sequence[AttackStatus]) -> None:
        self._tab, self._shipped = tab, list(shipped_attacks())
        self._rows: dict[str, _Row] = {}
        with Card("Attacks", "gpp_maybe"):
            with row().style("flex-wrap: nowrap"):
                self._choice = choice("Attack", {}).classes("grow").style("overflow: hidden")
                start = button("Start", tab.action(self._start), "bolt", main=True)
                start.classes("shrink-0")
            self._about = ui.label().classes("muted")
            self._list = box("stack").style("gap: 8px")
        self._choice.on_value_change(self._describe)
        self.show(attacks)

    def _describe(self) -> None:
        self._tab.memory.put(_CHOICE_KEY, name := self._choice.value)
        about = _description(name) if name in self._shipped else ""
        self._about.text = f"{about} It runs until you stop it, whatever its triggers say.".strip()

    async def _start(self) -> None:
        await self._tab.link.call(start_attack, self._choice.value)

    def show(self, attacks: Sequence[AttackStatus]) -> None:
        names = [attack.name for attack in attacks]
        options = [*(name for name in names if name not in self._shipped), *self._shipped]
        if options != list(self._choice.options):
            chosen = self._choice.value or self._tab.memory.get(_CHOICE_KEY)
            usual = names[0] if names else _FIRST_CHOICE
            self._choice.set_options(options, value=chosen if chosen in options else usual)
        for name in self._rows.keys() - names:
            self._rows.pop(name).delete()
        self._list.visible = bool(attacks)
        for attack in attacks:
            if attack.name not in self._rows:
                with self._list:
                    self._rows[attack.name] = _Row(self._tab, attack.name)
            self._rows[attack.name].show(attack)


class _Row(ui.element):
    def __init__(self, tab: Tab, name: str) -> None:
        super().__init__("div")
        self._tab = tab
        self.classes("stat").props.update({"role": "group", "aria-label": name})
        with self:
            with row():
                ui.label(name).classes("grow").style("font-weight: 600")
                self._status = Badge()
                self._stop = button("Stop the attack", tab.action(tab.link.call, stop_attack, name))
                self._stop.props("dense").style("padding-inline: 10px")
            self._effect = ui.label().classes("muted")

    def show(self, attack: AttackStatus) -> None:
        if attack.status == ACTIVE and self._tab.is_paused:
            self._status.set("Active when the scene plays", "warn")
        elif attack.status == ACTIVE and not attack.targets:
            self._status.set("No target in this scene now", "warn")
        else:
            self._status.set(sentence(attack.status), _TONES.get(attack.status, "plain"))
        self._stop.visible = attack.status == ACTIVE
        acts = ", ".join(f"{int(n):,} {act.replace('_', ' ')}" for act, n in attack.effect.items())
        parts = [sentences(attack.reason)]
        parts += [f"Targets: {len(attack.targets)}."] if attack.status == ACTIVE else []
        parts += [f"Messages: {acts}."] if acts else []
        self._effect.text = " ".join(parts)
