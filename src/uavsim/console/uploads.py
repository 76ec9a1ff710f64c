"""Receiving files from the console's forms, and adding some to the user's scenario folder."""

import asyncio
import re
import shutil
from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import Request
from fastapi.responses import JSONResponse
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException

from uavsim.errors import InputError, UavsimError, UnavailableError, file_errors, quoted
from uavsim.files.storage import drafting
from uavsim.paths import user_folder

LARGEST_UPLOAD_BYTES = 2**30
MOST_FILES = 200
_PLAIN_NAME = re.compile(r"\w[\w .+(),-]{0,79}")


def receiver(
    take: Callable[[FormData], Awaitable[None]], check: Callable[[], object] = lambda: None
) -> Callable[[Request], Awaitable[JSONResponse]]:
    """A route's handler. `check` may refuse before a long upload."""
    turn = asyncio.Lock()

    async def receive(request: Request) -> JSONResponse:
        try:
            if not 0 < int(request.headers.get("content-length", 0)) <= LARGEST_UPLOAD_BYTES:
                raise InputError("The files may have 1 GiB together.")
            check()
            async with request.form(max_files=MOST_FILES) as form, turn:
                await take(form)
        except UavsimError as error:
            return JSONResponse({"error": str(error)}, 400)
        except HTTPException as error:
            return JSONResponse({"error": error.detail}, 400)
        return JSONResponse({})

    return receive


def is_ticked(form: FormData) -> bool:
    return form.get("option") == "true"


def store(upload: UploadFile, file: Path) -> None:
    with file_errors(f"cannot store {file.name}", UnavailableError):
        file.parent.mkdir(parents=True, exist_ok=True)
        with drafting(file) as draft, draft.open("wb") as stored:
            shutil.copyfileobj(upload.file, stored)


async def add_scenario_files(form: FormData) -> None:
    """If a name is refused, none is stored."""
    uploads = [one for one in form.getlist("file") if isinstance(one, UploadFile)]
    files = [user_folder() / _plain(one.filename or "") for one in uploads]
    if not is_ticked(form) and (taken := [file.name for file in files if file.exists()]):
        raise InputError(f"Your folder has {', '.join(taken[:5])} already. Nothing was added.")
    for upload, file in zip(uploads, files, strict=True):
        await asyncio.to_thread(store, upload, file)


def _plain(name: str) -> str:
    if not _PLAIN_NAME.fullmatch(name):
        raise InputError(f"Rename {quoted(name)}, to 1 to 80 letters, digits, spaces or _-.,+()")
    return name
