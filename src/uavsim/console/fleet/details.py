"""One fleet on the Fleet page: its forms, its wheels and tracking, and its members' health."""

import math
from collections.abc import Mapping

from nicegui import ui

from uavsim.console.fleet.drawing import GCP_COLOUR, WHEEL_COLOUR, Size, drawing
from uavsim.console.fleet.forms import StepForm, fault_form
from uavsim.console.subsystem_page import Facts, legend, sentence
from uavsim.console.tab import Tab
from uavsim.console.widgets import Badge, Card, LivePlot, Stat, Tone, box, button, columns, row
from uavsim.control.fleet.picture import FleetPicture
from uavsim.control.fleet.status import MOVING
from uavsim.control.messages import MemberState
from uavsim.control.planning.garage import Bay
from uavsim.parking.operations import clear_fault, enable_drives, reinitialise
from uavsim.sim.records import TICKS_PER_S

_WHEELS = ("Front left", "Front right", "Rear left", "Rear right")


class FleetDetails:
    def __init__(self, tab: Tab, fleet: FleetPicture) -> None:
        self.name, self._episode, self._plotted_tick = fleet.name, fleet.episode, -1
        with columns(440):
            with box("stack"):
                self._form = StepForm(tab, fleet.name)
                fault_form(tab, fleet)
            with box("stack"):
                self._tracking_card()
                with columns(250):
                    self._members = [
                        _Member(tab, member.agent_id, fleet.has_drives) for member in fleet.members
                    ]

    def _tracking_card(self) -> None:
        with Card("Wheels and tracking", "track_changes"):
            self._drawing = ui.html(sanitize=False)
            legend([("Wheels, as measured", WHEEL_COLOUR), ("GCP command", GCP_COLOUR)])
            with columns(130):
                self._stats = [
                    Stat("Speed", "m/s"),
                    Stat("Front GCP", "°"),
                    Stat("Rear GCP", "°"),
                    Stat("Heading error", "°"),
                ]
            self._errors = LivePlot(["Lateral error", "Formation error"], "mm", 30)

    def show(
        self, fleet: FleetPicture, bays: tuple[Bay, ...], tick: int, sizes_m: Mapping[str, Size]
    ) -> None:
        status = fleet.status
        if fleet.episode != self._episode:
            self._episode = fleet.episode
            self._errors.wipe()
        self._form.show(bays)
        self._drawing.content = drawing(fleet, sizes_m)
        at, is_tracking = status.tracking, status.phase == MOVING and status.tracking.length_m > 0
        self._stats[0].set(status.twist_in_fleet.speed_mps if status.state_valid else None)
        angles_rad = (at.front_angle_rad, at.rear_angle_rad, at.heading_error_rad)
        for stat, angle_rad in zip(self._stats[1:], angles_rad, strict=True):
            stat.set(math.degrees(angle_rad) if is_tracking else None)
        if tick != self._plotted_tick:
            self._plotted_tick = tick
            self._errors.add(
                tick / TICKS_PER_S,
                1000 * at.lateral_error_m if is_tracking else None,
                1000 * status.formation_error_m if status.state_valid else None,
            )
        for card, member in zip(self._members, fleet.members, strict=True):
            card.show(member.state)


class _Member:
    def __init__(self, tab: Tab, agent_id: str, has_drives: bool) -> None:
        with Card(agent_id, "smart_toy"):
            with row():
                self._estimator, self._drives = Badge(), Badge()
            self._facts = Facts()
            self._problem = ui.label().style("color: var(--bad)")
            self._trust = button(
                "Trust Detour again", tab.action(tab.link.call, reinitialise), "my_location"
            )
            with row() as self._recovery:
                if has_drives:
                    button("Clear the fault", tab.action(tab.link.call, clear_fault, agent_id))
                    button("Enable", tab.action(tab.link.call, enable_drives, agent_id))

    def show(self, state: MemberState | None) -> None:
        self._trust.visible = bool(state and state.diagnostics.status == "unavailable")
        self._recovery.visible = bool(state and state.chassis.disabled)
        if state is None:
            self._estimator.set("Not heard yet")
            self._drives.set("")
            self._facts.set({})
            self._problem.visible = False
            return
        chassis, seen = state.chassis, state.diagnostics
        tone: Tone = "good" if state.pose_valid and seen.status != "candidate" else "warn"
        self._estimator.set(
            f"Estimator: {seen.status.replace('_', ' ')}",
            "bad" if seen.status == "unavailable" else tone,
        )
        drives = "disabled" if chassis.disabled else "refusing" if chassis.refusal else ""
        self._drives.set(
            f"Drives: {drives or ('aligned' if chassis.aligned else 'ready')}",
            "bad" if drives else "good",
        )
        wheels = zip(_WHEELS, chassis.wheel_angles_rad, chassis.wheel_speeds_mps, strict=False)
        self._facts.set(
            {
                **{
                    name: f"{math.degrees(angle_rad):z.1f}°, {speed_mps:z.2f} m/s"
                    for name, angle_rad, speed_mps in wheels
                },
                "Arms": f"{chassis.clamp_position:.0%} closed",
                "Innovation": f"{1000 * seen.position_innovation_m:.0f} of "
                f"{1000 * seen.allowed_position_innovation_m:.0f} mm",
                "Jumps absorbed": f"{1000 * math.hypot(*seen.control_from_detour[:2]):.0f} mm",
                "Wheel scale": f"{seen.wheel_scale:.4f}",
            }
        )
        lost = seen.unavailable_reason if seen.status == "unavailable" else ""
        problems = [f"{sentence(problem)}." for problem in (lost, chassis.refusal) if problem]
        self._problem.text, self._problem.visible = " ".join(problems), bool(problems)
