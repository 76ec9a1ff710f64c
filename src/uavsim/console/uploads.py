"""Receiving files from the console's forms, and adding some to the user's folder."""

import asyncio
import shutil
from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import Request
from fastapi.responses import JSONResponse
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException

from uavsim.errors import InputError, UavsimError
from uavsim.operator import user_files

LARGEST_UPLOAD_BYTES = 2**30
MOST_FILES = 200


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


def copy_upload(upload: UploadFile, file: Path) -> None:
    with file.open("wb") as stored:
        shutil.copyfileobj(upload.file, stored)


async def add_own_files(form: FormData) -> None:
    """If a name is refused, none is stored."""
    uploads = [one for one in form.getlist("file") if isinstance(one, UploadFile)]
    files = [user_files.named(one.filename or "") for one in uploads]
    if not is_ticked(form) and (taken := [file.name for file in files if file.exists()]):
        raise InputError(f"Your folder has {', '.join(taken[:5])} already. Nothing was added.")
    for upload, file in zip(uploads, files, strict=True):
        await asyncio.to_thread(_store, upload, file)


def _store(upload: UploadFile, file: Path) -> None:
    with user_files.receiving(file, overwrite=True) as draft:
        copy_upload(upload, draft)
