"""How a run is described, wherever it is shown."""

from datetime import UTC, datetime, timedelta

from uavsim.console.library_widgets import when
from uavsim.console.widgets import Tone
from uavsim.operator.tools.catalog import TOOLS
from uavsim.operator.tools.records import Run
from uavsim.operator.tools.runner import ACTIVE, Phase

_STATES: dict[Phase, tuple[str, Tone]] = {
    "running": ("Running", "info"),
    "stopping": ("Stopping", "warn"),
    "elsewhere": ("Running in another server", "info"),
    "done": ("Done", "good"),
    "flawed": ("Done, with failures", "warn"),
    "failed": ("Failed", "bad"),
}


def title_of(run: Run) -> str:
    return TOOLS[run.tool].title if run.tool in TOOLS else run.tool


def state_of(run: Run, phase: Phase) -> tuple[str, Tone]:
    return _STATES.get(phase, (run.stop_reason, "plain"))


def facts_of(run: Run, phase: Phase) -> tuple[str, str, str]:
    end = datetime.now(UTC) if phase in ACTIVE else run.ended
    length = timedelta(seconds=max(round((end - run.started).total_seconds()), 0)) if end else ""
    return run.subject, when(run.started.isoformat()), str(length)
