"""The Fleet page: a garage's plan, its fleets and their jobs, and one fleet in detail."""

from nicegui import ui

from uavsim.console.fleet.details import FleetDetails
from uavsim.console.fleet.jobs import JobForm, JobsCard
from uavsim.console.fleet.missions import MissionsCard
from uavsim.console.fleet.plan import GaragePlan
from uavsim.console.fleet.results import Truth
from uavsim.console.subsystem_page import Absence, SubsystemBody, choice, play_scenario
from uavsim.console.tab import Tab
from uavsim.console.widgets import Card, box, button, heading, row
from uavsim.control.planning.garage import Bay
from uavsim.parking.operations import look_at_garage
from uavsim.parking.pictures import GaragePicture
from uavsim.scenario.runtime import operations
from uavsim.sim.scenery import Scenery

_WITH_JOBS = "parking-valet"
_NO_FLEET = Absence(
    "hub",
    "This scene has no fleet",
    "A fleet is one or more parking robots that move as one, to carry a car into its bay.",
    _WITH_JOBS,
)


def build(tab: Tab) -> None:
    heading("Fleet", "Parking robots that move as one, as their coordinator sees them.")
    SubsystemBody(
        tab,
        _NO_FLEET,
        lambda: tab.link.call(look_at_garage),
        _layout,
        lambda picture: _View(tab, picture).show,
    )


def _layout(picture: GaragePicture) -> tuple[object, ...]:
    fleets = tuple(
        (fleet.name, fleet.has_drives, *(member.agent_id for member in fleet.members))
        for fleet in picture.fleets
    )
    return (fleets, bool(picture.garage.bays)) if fleets else ()


def _why_no_jobs(picture: GaragePicture) -> str:
    if not picture.garage.bays:
        return "A job moves a car between two bays, and this world has none."
    if all(len(fleet.members) < 2 for fleet in picture.fleets):
        return "A job moves a car, which takes a fleet of at least two robots."
    return ""


class _View:
    def __init__(self, tab: Tab, picture: GaragePicture) -> None:
        self._tab = tab
        self._scenery: Scenery | None = None
        self._details: FleetDetails | None = None
        no_jobs = _why_no_jobs(picture)
        with box("garage"):
            self._plan = GaragePlan(picture, self._choose_bay)
            with self._plan.card:
                self._job_form = None if no_jobs else JobForm(tab)
            self._missions = MissionsCard(tab, picture, takes_jobs=not no_jobs)
            self._jobs = None if no_jobs else JobsCard(tab)
            if no_jobs:
                with Card("Jobs", "local_parking"), row():
                    ui.label(no_jobs).classes("muted")
                    button(f"Load {_WITH_JOBS}", tab.action(play_scenario, tab, _WITH_JOBS))
        names = {fleet.name: fleet.name for fleet in picture.fleets}
        with row() as chooser:
            ui.label("Work with one fleet").classes("card-title").style("flex: none")
            self._fleet = tab.memory.keep(choice("Fleet", names), "fleet").style("min-width: 160px")
        chooser.visible = len(names) > 1
        self._place = box("stack")

    def _choose_bay(self, bay: Bay) -> None:
        if self._job_form:
            self._job_form.choose(bay)

    async def show(self, picture: GaragePicture) -> None:
        link = self._tab.link
        seen, scenery = await link.call(operations.world_state, ""), self._scenery
        if not scenery or (scenery.episode, len(scenery.figures)) != (
            seen.episode,
            len(seen.collisions),
        ):
            self._scenery = await link.call(operations.scenery)
            return  # the next turn has both
        if seen.episode != picture.episode or self._place.is_deleted:  # a reset came between
            return
        sizes_m = {figure.agent_id: figure.size_m[:2] for figure in scenery.figures}
        self._missions.show(picture, truth := Truth.of(scenery, seen))
        if self._jobs and self._job_form:
            self._jobs.show(picture, truth)
            self._job_form.show(picture.garage.bays)
        self._plan.show(picture, self._job_form.chosen if self._job_form else ())
        fleet = next(one for one in picture.fleets if one.name == self._fleet.value)
        if self._details is None or self._details.name != fleet.name:
            with self._place.clear():
                self._details = FleetDetails(self._tab, fleet)
        self._details.show(fleet, picture.garage.bays, seen.tick, sizes_m)
