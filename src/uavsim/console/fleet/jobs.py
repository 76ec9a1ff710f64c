"""The Fleet page's queue of jobs, with the form that adds one."""

from collections import Counter

from nicegui import ui

from uavsim.console.fleet.forms import BayChoice
from uavsim.console.fleet.missions import PHASE_TONES
from uavsim.console.fleet.results import Truth, parked_cars
from uavsim.console.library_widgets import Entry, Pages
from uavsim.console.tab import Tab
from uavsim.console.widgets import (
    Badge,
    Card,
    button,
    columns,
    icon_button,
    row,
    sentence,
    set_prop,
)
from uavsim.control.planning.garage import Bay
from uavsim.operator import parking
from uavsim.parking.jobs import RUNNING, JobStatus
from uavsim.parking.operations import book_bay, cancel_job
from uavsim.parking.pictures import GaragePicture

# The card above grows and shrinks with its text, which would slide another job under the pointer.
_HOLD_CARD_ABOVE = """e => {
  const above = e.currentTarget.previousElementSibling, holds = e.type === "pointerenter";
  above.style.height = holds ? `${above.offsetHeight}px` : "";
  above.style.overflowY = holds ? "auto" : "";
}"""


class _JobRow(Entry):
    def __init__(self, tab: Tab, job: JobStatus) -> None:
        super().__init__(f"Job {job.id}")
        self.title.text = f"Bay {job.from_bay} → bay {job.to_bay}"
        self._is_open = job.is_open
        with self.classes("job"):
            self._phase = Badge()
            cancel = tab.action(self._end, tab, job.id)
            self._cancel = icon_button("close", f"Cancel job {job.id}", cancel)

    def show(self, item: tuple[JobStatus, str]) -> None:
        """The job, and how its car is parked."""
        job, parked = item
        # A running job's reason is its fleet's, and would make the list jump at every leg.
        reason = "" if job.phase == RUNNING else sentence(job.reason)
        self.set_facts(f"Job {job.id}", job.fleet, reason, parked)
        self._phase.set(sentence(job.phase), PHASE_TONES.get(job.phase, "plain"))
        # Not disabled, which would drop the keyboard's focus.
        self._is_open = job.is_open
        set_prop(self._cancel, "aria-disabled", str(not job.is_open).lower())

    async def _end(self, tab: Tab, job_id: int) -> None:
        if self._is_open:
            await tab.link.call(cancel_job, job_id)


class JobForm:
    """It goes beneath the plan, on which its bays are clicked."""

    def __init__(self, tab: Tab) -> None:
        self._tab = tab
        with columns(130):
            self._from = BayChoice(tab, "From bay", "job")
            self._to = BayChoice(tab, "To bay", "job")
        with row():
            button("Move the car", tab.action(self._submit), "add", main=True)
            button("Free the From bay", tab.action(self._book_free), "logout")
            ui.label("Click a car's bay and a free one on the plan, or use the lists.").classes(
                "muted"
            )

    @property
    def chosen(self) -> list[str]:
        return [field.value for field in (self._from, self._to) if field.value]

    def choose(self, bay: Bay) -> None:
        (self._from if bay.occupied else self._to).value = bay.id

    def show(self, bays: tuple[Bay, ...]) -> None:
        for field in (self._from, self._to):
            field.show(bays)

    async def _submit(self) -> None:
        job = await parking.submit_job(self._tab.link, self._from.bay_id, self._to.bay_id)
        self._from.value = self._to.value = None
        self._tab.tell(f"Job {job.id} is queued, from bay {job.from_bay} to bay {job.to_bay}.")

    async def _book_free(self) -> None:
        bay = await self._tab.link.call(book_bay, self._from.bay_id, False)
        self._from.value = None
        self._tab.tell(f"Bay {bay.id} is booked as free.")


class JobsCard:
    """Open jobs come first, in their order, and then the ended ones, newest first."""

    def __init__(self, tab: Tab) -> None:
        with Card("Jobs", "local_parking") as card:
            for event in ("pointerenter", "pointerleave"):
                card.on(event, js_handler=_HOLD_CARD_ABOVE)
            with card.header:
                self._counts = ui.label().classes("muted")
            nothing = ui.label("There is no job yet.").classes("muted")
            self._pages = Pages(lambda item: _JobRow(tab, item[0]), nothing)

    def show(self, picture: GaragePicture, truth: Truth) -> None:
        in_order = sorted(
            picture.jobs, key=lambda job: (0, job.id) if job.is_open else (1, -job.id)
        )
        parked = parked_cars(picture, truth)
        self._pages.show({(picture.episode, j.id): (j, parked.get(j.id, "")) for j in in_order})
        counts = Counter(job.phase for job in in_order)
        self._counts.text = ", ".join(f"{count} {phase}" for phase, count in counts.items())
