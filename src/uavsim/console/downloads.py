"""Handing out the user's files, and what the tools have made."""

from pathlib import Path

from fastapi import APIRouter, HTTPException
from fastapi.responses import FileResponse

from uavsim.errors import UavsimError
from uavsim.operator import user_files
from uavsim.operator.tools.records import Run

# A report is shown, but nothing in it may act in the console's name.
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "sandbox; default-src data: 'unsafe-inline'",
}

router = APIRouter(prefix="/console")


def _response(file: Path, disposition: str) -> FileResponse:
    return FileResponse(
        file, headers=_HEADERS, filename=file.name, content_disposition_type=disposition
    )


@router.get("/files/{name}")
def own_file(name: str) -> FileResponse:
    try:
        return _response(user_files.find(name), "attachment")
    except UavsimError as error:
        raise HTTPException(404, str(error)) from None


@router.get("/runs/{run_id}/{name}")
def result(run_id: str, name: str) -> FileResponse:
    try:
        run = Run.read(run_id)
    except UavsimError as error:
        raise HTTPException(404, str(error)) from None
    for file in (run.output, *run.results()):
        if file.name == name:
            return _response(file, "inline")
    raise HTTPException(404, "The run has no such file.")
