"""The Fleet page's queue of jobs, with the form that adds one."""

from collections import Counter

from nicegui import ui

from uavsim.console.fleet.forms import BayChoice
from uavsim.console.fleet.missions import PHASE_TONES
from uavsim.console.library_widgets import Pages
from uavsim.console.subsystem_page import sentence
from uavsim.console.tab import Tab
from uavsim.console.widgets import Badge, Card, box, button, columns, icon_button, row
from uavsim.control.planning.garage import Bay
from uavsim.operator import parking
from uavsim.operator.events import Json
from uavsim.parking.jobs import RUNNING, JobStatus
from uavsim.parking.operations import book_bay, cancel_job
from uavsim.parking.pictures import GaragePicture


class _JobRow(ui.element):
    def __init__(self, tab: Tab, job: JobStatus) -> None:
        super().__init__("div")
        with self.classes("entry job").props(f'role=group aria-label="Job {job.id}"'):
            with box("entry-text"):
                ui.label(f"Bay {job.from_bay} → bay {job.to_bay}")
                self._facts = ui.label().classes("muted")
            self._phase = Badge()
            cancel = tab.action(tab.link.call, cancel_job, job.id)
            self._cancel = icon_button("close", f"Cancel job {job.id}", cancel)
        self.show(job)

    def show(self, job: JobStatus) -> None:
        # A running job's reason is its fleet's, and would make the list jump at every leg.
        reason = "" if job.phase == RUNNING else sentence(job.reason)
        self._facts.text = " · ".join(filter(None, (f"Job {job.id}", job.fleet, reason)))
        self._phase.set(sentence(job.phase), PHASE_TONES.get(job.phase, "plain"))
        self._cancel.visible = job.is_open


class JobsCard:
    """Open jobs come first, in their order, and then the ended ones, newest first."""

    def __init__(self, tab: Tab) -> None:
        self._tab = tab
        self._jobs: dict[int, JobStatus] = {}
        self._rows: dict[int, _JobRow] = {}
        with Card("Jobs", "local_parking") as card:
            with card.header:
                self._counts = ui.label().classes("muted")
            with columns(130):
                self._from, self._to = BayChoice("From bay"), BayChoice("To bay")
            with row():
                button("Move the car", tab.action(self._submit), "add", main=True)
                button("Free the From bay", tab.action(self._book_free), "logout")
                ui.label("A click on the plan also picks a bay.").classes("muted")
            self._pages = Pages(self._draw, ui.label("There is no job yet.").classes("muted"))

    @property
    def chosen(self) -> list[str]:
        return [field.value for field in (self._from, self._to) if field.value]

    def choose(self, bay: Bay) -> None:
        (self._from if bay.occupied else self._to).value = bay.id

    async def _submit(self) -> None:
        job = await parking.submit_job(self._tab.link, self._from.bay_id, self._to.bay_id)
        self._from.value = self._to.value = None
        self._tab.tell(f"Job {job.id} is queued.")

    async def _book_free(self) -> None:
        bay = await self._tab.link.call(book_bay, self._from.bay_id, False)
        self._from.value = None
        self._tab.tell(f"Bay {bay.id} is booked as free.")

    def _draw(self, item: Json) -> None:
        self._rows[item["id"]] = _JobRow(self._tab, self._jobs[item["id"]])

    def show(self, picture: GaragePicture) -> None:
        for field in (self._from, self._to):
            field.show(picture.garage.bays)
        self._jobs = {job.id: job for job in picture.jobs}
        in_order = sorted(
            picture.jobs, key=lambda job: (0, job.id) if job.is_open else (1, -job.id)
        )
        # A row stays through its job's changes, so that no click on its button is lost.
        self._pages.show([{"episode": picture.episode, "id": job.id} for job in in_order])
        self._rows = {key: one for key, one in self._rows.items() if not one.is_deleted}
        for job_id, job_row in self._rows.items():
            job_row.show(self._jobs[job_id])
        counts = Counter(job.phase for job in in_order)
        self._counts.text = ", ".join(f"{count} {phase}" for phase, count in counts.items())
