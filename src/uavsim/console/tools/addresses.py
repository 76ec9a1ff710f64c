"""Where the parts of the Tools page are."""

from pathlib import Path
from urllib.parse import quote, urlencode

from uavsim.operator.tools.records import Run

TOOLS_PAGE, FILES_PAGE = "/tools", "/tools?files=all"


def of_tool(name: str) -> str:
    return f"{TOOLS_PAGE}?tool={name}"


def of_run(run_id: str) -> str:
    return f"{TOOLS_PAGE}?run={run_id}"


def of_editor(name: str) -> str:
    return f"{TOOLS_PAGE}?{urlencode({'edit': name})}"


def of_result(run: Run, file: Path) -> str:
    return f"/console/runs/{run.id}/{quote(file.name, safe='')}"


def of_own_file(file: Path) -> str:
    return f"/console/files/{quote(file.name, safe='')}"
