"""Driving by hand, or handing over to the autopilot."""

import math
import time

from nicegui import ui

from uavsim.console.live.demo import DemoBar
from uavsim.console.live.landing import Landing
from uavsim.console.live.vehicle import number_in
from uavsim.console.stop_reasons import in_plain_words
from uavsim.console.tab import Tab
from uavsim.console.taken_vehicles import TakenVehicles
from uavsim.console.widgets import Badge, Card, box, button, row, set_prop
from uavsim.errors import InputError, UavsimError
from uavsim.operator import autopilot
from uavsim.operator.backends.base import STOP_COMMAND
from uavsim.operator.backends.simulator import Handling, Simulator
from uavsim.operator.sticks import Sticks

_USUAL_POWER_PERCENT = 80
_REFRESH_S = 0.5
_OUTCOME_S = 20.0  # so long it tells why a run ended
_SECOND_CLICK_S = 1.0  # so soon after a run, a click was still meant to end it
_HOLD_ENDS_S = 1.0  # of silence, since a lost socket loses the release too
_LATE_S = 1.5  # a key that a stalled link delivers later than this moves nothing
_HINT = "Hold W, A, S, D, the arrow keys or the stick. Let go to stop."
_ROBOT_HINT = f"{_HINT} It drives straight or turns on the spot, at the power below."
_PASSIVE_HINT = "This vehicle has no controls: something else moves it."


class _Pad(ui.element, component="../static/pad.js"):
    pass


class DriveCard(Card):
    def __init__(self, tab: Tab) -> None:
        super().__init__("Drive", "sports_esports")
        self._tab, self._backend = tab, tab.session.backend
        self._driven: str | None = None  # the agent that was picked when the hold began
        self._stops, self._heard_percent = 0, self._power_percent()
        self._is_refused = self._is_piloted = False
        self._landing: Landing | None = None
        self._held_s = self._piloted_s = self._running_s = -math.inf
        with self.header:
            if tab.on_robot:
                Badge("Real robot", "warn")
            self._pilot = button("Autopilot", tab.action(self._toggle_pilot), "smart_toy").props(
                "dense padding='2px 10px'"
            )
            self._pilot.classes("gives-away")
        with self:
            with box("stack gap-2"):
                self._pad = _Pad().on("hold", lambda event: self._hold(**event.args))
                self._hint = ui.label().classes("muted text-xs")
                with row().classes("unbroken gap-4"):
                    power_label = ui.label().classes("text-xs shrink-0 w-20")
                    self._power = ui.slider(min=10, max=100, step=5, value=self._power_percent())
                    self._power.props("dense aria-label=Power")
                    self._power.on(
                        "change", lambda event: tab.action(self._set_power, event.args)()
                    )
                    power_label.bind_text_from(self._power, "value", "Power {:.0f}%".format)
            self._outcome = ui.label().classes("muted text-xs")
            self._outcome.bind_visibility_from(self._outcome, "text", bool)
            self._taken = TakenVehicles(tab, self._hand_back)
            DemoBar(tab)
            tab.every(_REFRESH_S, self._refresh)

    @property
    def _is_stale(self) -> bool:
        """A key that was pressed for a simulator must not move the robot that took its place."""
        return self._tab.session.backend is not self._backend

    async def _hold(self, axes: list[float], landing: bool, sent_s: float) -> None:
        """`sent_s` is the browser's guess at this clock, which is never ahead of it."""
        is_late = time.monotonic() - sent_s > _LATE_S
        if self._is_stale or (is_late and (any(axes) or landing)):
            return
        self._landing = (self._landing or Landing()) if landing else None
        if not (any(axes) or landing):
            driven, self._driven, self._is_refused = self._driven, None, False
            self._stops += 1
            if driven is not None:
                with self._tab.showing_errors():
                    await self._tab.session.command(STOP_COMMAND, driven)
            return
        before_s, self._held_s = self._held_s, time.monotonic()
        if self._held_s - before_s > _HOLD_ENDS_S:
            # The key may be down still, and its vehicle gone: it must not move another.
            self._is_refused = self._driven not in (None, self._tab.agent_id)
            if self._is_refused:
                self._pad.run_method("release")
        if self._is_refused:  # until the key is let go, so that a cleared stop starts nothing
            return
        if self._driven is None:
            self._driven = self._tab.agent_id
        stops, sticks = self._stops, Sticks(axes[0], axes[1], axes[2], axes[3])
        if self._landing:
            flat = self._tab.flat if self._driven == self._tab.agent_id else {}
            if (descent := self._landing.sticks(flat)) is None:
                self._pad.run_method("release")
                return
            sticks = descent
        try:
            await self._tab.session.steer(sticks, self._driven)
        except UavsimError as error:
            if stops == self._stops and not self._is_refused:
                self._is_refused = True
                self._pad.run_method("release")
                self._tab.complain(error)

    async def _hand_back(self, agent_id: str) -> None:
        if isinstance(self._backend, Simulator):
            await self._backend.hand_back(agent_id)
            await self._refresh()

    async def _show_handling(self) -> None:
        handling, hint = Handling(), _ROBOT_HINT
        if isinstance(backend := self._backend, Simulator):
            session = self._tab.session
            vehicle = await autopilot.vehicle_of(session, await session.agent())
            handling, hint = await backend.handling_of(vehicle.vehicle_id), _HINT
            self._taken.show((await backend.runtime_health()).get("takenAgentIds", ()))
        if handling.climbs:
            strafing = "Q and E strafe. " * handling.strafes
            hint = (
                f"W, A, S and D fly and turn. R climbs and F descends. {strafing}Let go to hover."
            )
        self._hint.text = _PASSIVE_HINT if handling.is_passive else hint
        set_prop(self._pad, "climbs", handling.climbs)
        set_prop(self._pad, "strafes", handling.strafes)

    def _power_percent(self) -> float:
        known = number_in(self._tab.flat, "config.drive_speed_percent")
        return _USUAL_POWER_PERCENT if known is None else known

    async def _set_power(self, percent: float) -> None:
        await self._tab.addon("/api/config", drive_speed_percent=int(percent))

    async def _toggle_pilot(self) -> None:
        session, agent_id = self._tab.session, self._tab.agent_id
        if self._is_stale:
            return
        self._piloted_s = now_s = time.monotonic()
        if self._is_piloted:
            self._running_s = now_s
            await autopilot.stop([session], agent_id)
        elif now_s > self._running_s + _SECOND_CLICK_S:
            await autopilot.start(session, agent_id)
        await self._refresh()

    async def _why_no_model(self) -> str:
        try:
            await autopilot.chosen_model(self._tab.session, self._tab.agent_id)
        except InputError as error:
            return str(error)
        except UavsimError:  # such as a damaged registry, of which a click will tell
            pass
        return ""

    async def _refresh(self) -> None:
        if (percent := self._power_percent()) != self._heard_percent:
            self._power.value = self._heard_percent = percent
        await self._show_handling()
        session = self._tab.session
        run = await session.require_backend().autopilot_run(await session.agent())
        self._is_piloted = bool(run and run.status.is_running)
        self._pilot.text = "End autopilot" if self._is_piloted else "Autopilot"
        if self._is_piloted:
            self._piloted_s = self._running_s = time.monotonic()
        refusal = "" if self._is_piloted else await self._why_no_model()
        self._pilot.enabled = not refusal
        set_prop(self._pilot, "title", refusal)
        reason = run and in_plain_words(run.status.last_error or run.status.stop_reason or "")
        is_news = not self._is_piloted and time.monotonic() < self._piloted_s + _OUTCOME_S
        self._outcome.text = f"The autopilot ended: {reason}" if reason and is_news else ""
