"""The Fleet page: a parking fleet's mission, its wheels and its members' health."""

import math

from nicegui import ui

from uavsim.console import world_map
from uavsim.console.fleet.drawing import GCP_COLOUR, WHEEL_COLOUR, Size, drawing
from uavsim.console.fleet.forms import StepForm, describe_step, fault_form
from uavsim.console.subsystem_page import (
    Absence,
    Facts,
    PlayButton,
    SubsystemBody,
    legend,
    sentence,
)
from uavsim.console.tab import Tab
from uavsim.console.widgets import (
    Badge,
    Card,
    LivePlot,
    Stat,
    Tone,
    box,
    button,
    columns,
    heading,
    row,
)
from uavsim.control.fleet.picture import FleetPicture
from uavsim.control.fleet.status import COMPLETED, FAILED, MOVING, RUNNING, WAITING
from uavsim.control.messages import MemberState
from uavsim.parking.operations import (
    cancel_mission,
    clear_fault,
    enable_drives,
    look_at_fleet,
    reinitialise,
)
from uavsim.scenario.runtime import operations
from uavsim.sim.records import TICKS_PER_S

_NO_FLEET = Absence(
    "hub",
    "This scene has no fleet",
    "A fleet is one or more parking robots that move as one, to carry a car into its bay.",
    "parking-fleet",
)
_PHASE_TONES: dict[str, Tone] = {
    **dict.fromkeys(RUNNING, "info"),
    WAITING: "warn",
    COMPLETED: "good",
    FAILED: "bad",
}
_WHEELS = ("Front left", "Front right", "Rear left", "Rear right")
_MAP_MARGIN_M, _END_M = 3.0, 0.05


def build(tab: Tab) -> None:
    heading("Fleet", "Parking robots that move as one, as their coordinator sees them.")
    SubsystemBody(
        tab,
        _NO_FLEET,
        lambda: tab.link.call(look_at_fleet),
        _layout,
        lambda fleet: _View(tab, fleet).show,
    )


def _layout(fleet: FleetPicture) -> tuple[object, ...]:
    names = tuple(member.agent_id for member in fleet.members)
    return (names, fleet.has_drives, fleet.has_own_mission) if names else ()


class _View:
    def __init__(self, tab: Tab, fleet: FleetPicture) -> None:
        self._tab, self._episode, self._plotted_tick = tab, 0, -1
        self._sizes_m: dict[str, Size] = {}
        with columns(440):
            with box("stack"):
                self._mission_card(fleet)
                StepForm(tab)
                fault_form(tab, fleet)
            with box("stack"):
                self._tracking_card()
                with columns(250):
                    self._members = [
                        _Member(tab, member.agent_id, fleet.has_drives) for member in fleet.members
                    ]

    def _mission_card(self, fleet: FleetPicture) -> None:
        tab = self._tab
        with Card("Mission", "flag") as card:
            with card.header:
                self._phase = Badge().props("role=status")
                self._play = PlayButton(tab)
            self._map = world_map.WorldMap("300px", hidden=("routes", "lidar", "names"))
            self._progress = ui.linear_progress(0, show_value=False, size="6px")
            self._progress.props('rounded instant-feedback aria-label="Progress of the mission"')
            self._step = ui.label().style("min-height: 21px")
            with row():
                if fleet.has_own_mission:
                    button("Restart the scene's mission", tab.action(self._restart), "replay")
                self._cancel = button("Cancel", tab.action(tab.link.call, cancel_mission), "close")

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

    async def _restart(self) -> None:
        """It begins at the scene's start, wherever the fleet has got to."""
        await self._tab.link.call(operations.restart)
        await self._tab.link.call(operations.play)

    async def show(self, fleet: FleetPicture) -> None:
        link, status = self._tab.link, fleet.status
        tick, is_new = (await link.call(operations.status)).tick, fleet.episode != self._episode
        if is_new:
            figures = (await link.call(operations.scenery)).figures
            self._sizes_m = {figure.agent_id: figure.size_m[:2] for figure in figures}
            self._episode = fleet.episode
        if self._map.is_deleted:
            return
        if is_new:
            self._errors.wipe()
        self._play.refresh()
        self._show_mission(fleet)
        self._drawing.content = drawing(fleet, self._sizes_m)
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

    def _show_mission(self, fleet: FleetPicture) -> None:
        phase, reason, step, count, *_, at = fleet.status
        self._phase.set(sentence(phase), _PHASE_TONES.get(phase, "plain"))
        self._cancel.enabled = phase in RUNNING
        # Between two steps, the tracking is still that of the one that has ended.
        is_under_way = at.length_m and (phase == MOVING or at.arc_length_m < at.length_m - _END_M)
        share = at.arc_length_m / at.length_m if is_under_way else 0.0
        self._progress.value = round((step + share) / count, 3) if count else 0.0
        if step < len(fleet.steps):
            words = f"Step {step + 1} of {count}: {describe_step(fleet.steps[step])}."
        else:
            words = "Every step is done." if count else "There is no mission yet."
        self._step.text = f"{words} {sentence(phase)}: {reason}." if reason else words
        path = list(zip(fleet.east_m, fleet.north_m, strict=True))
        self._map.set_layer("plan", [world_map.line(path, "good", dashed=True)])
        if path:
            self._map.fit_to(fleet.east_m, fleet.north_m, _MAP_MARGIN_M)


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
