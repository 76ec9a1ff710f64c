"""The Fleet page's list of fleets: what each is doing, and why it is not."""

import math
import re

from nicegui import ui

from uavsim.console.fleet.plan import fleet_colour
from uavsim.console.fleet.results import Truth, result_of
from uavsim.console.subsystem_page import PlayButton
from uavsim.console.tab import Tab
from uavsim.console.taken_vehicles import taken_in_own_runtime
from uavsim.console.widgets import Badge, Card, Tone, box, button, row, sentence, sentences
from uavsim.control.fleet.mission import ROUTED, MissionStep
from uavsim.control.fleet.picture import FleetPicture
from uavsim.control.fleet.status import COMPLETED, FAILED, MOVING, RUNNING
from uavsim.operator import parking
from uavsim.parking import jobs
from uavsim.parking.operations import cancel_mission
from uavsim.parking.pictures import GaragePicture
from uavsim.scenario.runtime import operations

PHASE_TONES: dict[str, Tone] = {
    **dict.fromkeys((*RUNNING, jobs.RUNNING), "info"),
    COMPLETED: "good",
    FAILED: "bad",
}
_END_M = 0.05
_STEP_KEY = re.compile(r"mission\[(\d+)\]")


def describe_step(step: MissionStep) -> str:
    if step.kind == "move":
        return f"move the car from bay {step.from_bay} to bay {step.to_bay}"
    if step.kind == "goto":
        place = f"east {step.to_pose.x_m:z.1f} m, north {step.to_pose.y_m:z.1f} m"
        return f"go to bay {step.to_bay}" if step.to_bay else f"go to {place}"
    if step.kind == "spin":
        return f"spin {math.degrees(step.turn_rad):.4g}°"
    if step.kind != "drive":
        return step.kind.replace("_", " ")
    verb = "crab" if step.beta_rad else "reverse" if step.speed_mps < 0 else "drive"
    if step.radius_m:
        return f"{verb} {math.degrees(step.turn_rad):.4g}° on a radius of {step.radius_m:.3g} m"
    return f"{verb} {step.length_m:.3g} m"


def _progress(fleet: FleetPicture) -> float:
    """From 0 to 1. A routed step counts once it is done, since its tracking is one leg's."""
    phase, _, step, count, *_, at = fleet.status
    # Between two steps, the tracking is still that of the one that has ended.
    is_under_way = at.length_m and (phase == MOVING or at.arc_length_m < at.length_m - _END_M)
    is_routed = any(one.kind in ROUTED for one in fleet.steps[step : step + 1])
    share = at.arc_length_m / at.length_m if is_under_way and not is_routed else 0.0
    return min(round((step + share) / count, 3), 1.0) if count else 0.0


class _FleetRow:
    def __init__(self, tab: Tab, name: str, colour: str) -> None:
        self._tab = tab
        with box("fleet-row").style(f"--colour: {colour}").props("role=group") as whole:
            whole.props["aria-label"] = name
            with row():
                ui.label(name).classes("text-weight-bold")
                self._phase = Badge().props("role=status")
                self._paused, self._load, self._service = Badge(), Badge(), Badge()
            self._step = ui.label()
            self._reason = ui.label().classes("reason")
            self._progress = ui.linear_progress(0, show_value=False, size="6px")
            self._progress.props('rounded instant-feedback aria-label="Progress of the mission"')
            self._result = ui.label()

    def show(self, fleet: FleetPicture, truth: Truth, job_id: int, takes_jobs: bool) -> None:
        phase, reason, step, count = fleet.status[:4]
        out_of_service = fleet.out_of_service * takes_jobs
        self._phase.set(sentence(phase), PHASE_TONES.get(phase, "plain"))
        self._paused.set("The scene is paused" * (phase in RUNNING and self._tab.is_paused), "warn")
        self._load.set("Carries a car" * fleet.loaded)
        self._service.set("Out of service" * bool(out_of_service), "bad")
        if step < len(fleet.steps):
            title = f"Job {job_id}: " if job_id else f"Step {step + 1} of {count}: " * (count > 1)
            self._step.text = sentence(f"{title}{describe_step(fleet.steps[step])}.")
        else:
            done = [f"Done: {describe_step(last)}." for last in fleet.steps[-1:]]
            self._step.text = done[0] if done else "There is no mission yet."
        cause = "" if out_of_service == reason else f" The cause was: {out_of_service}"
        disabled = [
            one.agent_id for one in fleet.members if one.state and one.state.chassis.disabled
        ]
        reasons = sentences(
            reason,
            out_of_service and f"It takes no job until you press Resume.{cause}",
            f"Press Enable for {', '.join(disabled)}, below" * bool(disabled),
        )
        self._reason.text = _STEP_KEY.sub(lambda key: f"step {int(key[1]) + 1}", reasons)
        self._result.text = result_of(fleet, truth)
        self._progress.value = _progress(fleet)
        self._progress.visible = count > 1 or any(one.kind not in ROUTED for one in fleet.steps)


class MissionsCard:
    def __init__(self, tab: Tab, picture: GaragePicture, takes_jobs: bool) -> None:
        self._tab, self._takes_jobs = tab, takes_jobs
        are_several = len(picture.fleets) > 1
        with Card("Missions" if are_several else "Mission", "flag") as card:
            with card.header:
                self._play = PlayButton(tab)
            with row():
                cancel = tab.action(tab.link.call, cancel_mission)
                self._cancel = button("Cancel all" if are_several else "Cancel", cancel, "close")
                resume = tab.action(parking.resume_jobs, tab.link)
                self._resume = button("Resume", resume, "play_circle")
                self._resume.visible = takes_jobs
                button("Restart the scene", tab.action(self._restart), "replay")
            self._rows = [
                _FleetRow(tab, fleet.name, fleet_colour(n))
                for n, fleet in enumerate(picture.fleets)
            ]
            taken_in_own_runtime(tab)

    async def _restart(self) -> None:
        await self._tab.link.call(operations.restart)
        await self._tab.link.call(operations.play)

    def show(self, picture: GaragePicture, truth: Truth) -> None:
        fleets = picture.fleets
        self._play.refresh()
        self._cancel.enabled = any(fleet.status.phase in RUNNING for fleet in fleets)
        self._resume.enabled = any(fleet.out_of_service for fleet in fleets)
        in_hand = {job.fleet: job.id for job in picture.jobs if job.phase == jobs.RUNNING}
        for fleet_row, fleet in zip(self._rows, fleets, strict=True):
            fleet_row.show(fleet, truth, in_hand.get(fleet.name, 0), self._takes_jobs)
