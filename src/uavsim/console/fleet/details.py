"""One fleet on the Fleet page: its forms, its wheels and tracking, and its members' health."""

import math
from collections.abc import Mapping

from nicegui import ui

from uavsim.console.fleet.drawing import GCP_COLOUR, WHEEL_COLOUR, Size, drawing
from uavsim.console.fleet.forms import StepForm, fault_form, undo_button
from uavsim.console.library_widgets import Remark
from uavsim.console.subsystem_page import Facts, legend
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
    row,
    sentences,
)
from uavsim.control.fleet.picture import FleetPicture
from uavsim.control.fleet.status import MOVING
from uavsim.control.messages import EstimatorDiagnostics, MemberState
from uavsim.control.planning.garage import Bay
from uavsim.parking.operations import clear_fault, enable_drives, reinitialise
from uavsim.scenario.runtime.declaration import Operation
from uavsim.sim.records import TICKS_PER_S

_WHEELS = ("Front left", "Front right", "Rear left", "Rear right")
_NO_JUMP_M, _NO_JUMP_DEG = 0.01, 0.2
_STATES = {
    "initialising": "It is waiting for Detour's first poses.",
    "standstill": "It stands still, and knows where.",
    "tracking": "It moves, and Detour agrees with its wheels.",
    "candidate": "Detour may have jumped. It follows its wheels until that is clear.",
    "recovering": "It is confirming its position after a spin.",
    "wheels_only": "It spins by its wheels alone, without Detour.",
    "unavailable": "It has no pose that it trusts, so the fleet stands still.",
}
_TERMS = (
    "Detour is a robot's laser localiser. Its estimator joins Detour's poses with what the wheels "
    "measure. The innovation is how far Detour's last pose lay from the estimate, beside the most "
    "that is accepted. A small jump of Detour is absorbed: the estimate goes on smoothly, and "
    "differs from Detour by that much. GCPs are the two points by which the fleet is steered."
)


def absorbed_jump(seen: EstimatorDiagnostics) -> tuple[float, float]:
    """Metres and degrees, at the robot. At the map's origin, a turn would read as a shift."""
    shift, pose = seen.control_from_detour, seen.pose_in_detour
    return shift.compose(pose).distance_m(pose), -math.degrees(shift.yaw_rad)


class FleetDetails:
    def __init__(self, tab: Tab, fleet: FleetPicture) -> None:
        self.name, self._episode, self._plotted_tick = fleet.name, fleet.episode, -1
        with columns(440):
            with box("stack"):
                self._form = StepForm(tab, fleet.name)
                with Card("The robots disagree", "report") as self._disagreement:
                    self._cause = Remark()
                    with row():
                        undo_button(tab, fleet)
                self._disagreement.visible = False
                fault_form(tab, fleet)
            with box("stack"):
                self._tracking_card()
                with columns(250):
                    self._members = [
                        _Member(tab, member.agent_id, fleet.has_drives) for member in fleet.members
                    ]
                ui.label(_TERMS).classes("muted")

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
        self._form.show(bays, status.state_valid)
        self._show_disagreement(fleet)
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

    def _show_disagreement(self, fleet: FleetPicture) -> None:
        off_m, limit_m = fleet.status.formation_error_m, fleet.formation_limit_m
        self._disagreement.visible = fleet.status.state_valid and off_m > limit_m
        self._cause.say(
            f"By their estimates a robot is {off_m:.2f} m from its place. The limit is "
            f"{limit_m:g} m, so every step will fail. If one robot's Detour has jumped, undo the "
            "jumps, and then trust Detour again. If a robot was moved, drive it back on Live and "
            "hand it back, or restart the scene."
        )


class _Member:
    def __init__(self, tab: Tab, agent_id: str, has_drives: bool) -> None:
        async def trust() -> None:
            await tab.link.call(reinitialise)
            outcome = "every robot's estimator restarts from Detour's pose"
            tab.tell_done(sentences(outcome), outcome)

        async def order(operation: Operation[[str], None], done: str) -> None:
            await tab.link.call(operation, agent_id)
            tab.tell_done(sentences(done), done)

        with Card(agent_id, "smart_toy"):
            with row():
                self._estimator, self._drives = Badge(), Badge()
            self._meaning = ui.label().classes("muted text-xs reason")
            self._facts = Facts()
            self._problem = ui.label().style("color: var(--bad)")
            self._trust = button("Trust Detour again", tab.action(trust), "my_location")
            with row() as self._recovery:
                if has_drives:
                    button("Clear the fault", tab.action(order, clear_fault, "the fault is reset"))
                    button("Enable", tab.action(order, enable_drives, "the drives are enabled"))

    def show(self, state: MemberState | None) -> None:
        jump_m, jump_deg = absorbed_jump(state.diagnostics) if state else (0.0, 0.0)
        is_lost = bool(state and state.diagnostics.status == "unavailable")
        self._trust.visible = is_lost or jump_m > _NO_JUMP_M or abs(jump_deg) > _NO_JUMP_DEG
        self._meaning.text = _STATES.get(state.diagnostics.status, "") if state else ""
        self._recovery.visible = bool(state and state.chassis.disabled)
        if state is None:
            self._estimator.set("Not heard yet")
            self._drives.set("")
            self._facts.set({})
            self._problem.visible = False
            return
        chassis, seen = state.chassis, state.diagnostics
        is_routine = seen.status in ("initialising", "recovering", "wheels_only")
        tone: Tone = "info" if is_routine else "warn" if seen.status == "candidate" else "good"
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
                "Jumps absorbed": f"{1000 * jump_m:.0f} mm, {jump_deg:z.1f}°",
                "Wheel scale": f"{seen.wheel_scale:.4f}",
            }
        )
        lost = seen.unavailable_reason if seen.status == "unavailable" else ""
        self._problem.text = sentences(lost, chassis.refusal)
        self._problem.visible = bool(self._problem.text)
