"""The multipart form of a model upload, whose file goes straight to disk.

Starlette's form parser would store the whole file in the temporary folder before any check.
"""

import asyncio
from typing import BinaryIO

from fastapi import Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from uavsim.autopilot.onnx_file import LARGEST_MODEL_BYTES
from uavsim.autopilot.registry import checked_label
from uavsim.errors import InputError, quoted

TEXT_FIELDS = ("name", "version", "source", "metadata", "metrics")
LONGEST_FIELD_BYTES = 2**20
_MOST_PARTS = 32
SILENCE_S = 60


class UploadForm:
    """Takes the body in pieces, cut anywhere."""

    def __init__(self, content_type: str, file: BinaryIO) -> None:
        kind, options = parse_options_header(content_type)
        if kind != b"multipart/form-data" or not options.get(b"boundary"):
            raise InputError("An upload should be multipart/form-data, with the model as `file`.")
        self._file = file
        self._parts: dict[str, bytearray] = {}
        self._part = ""
        self._headers = bytearray()
        self._ended = False
        self._size_bytes = 0
        try:
            self._parser = MultipartParser(
                options[b"boundary"],
                {
                    "on_part_begin": self._headers.clear,
                    "on_header_field": self._on_header,
                    "on_header_value": self._on_header,
                    "on_header_end": lambda: self._headers.extend(b"\n"),
                    "on_headers_finished": self._on_headers,
                    "on_part_data": self._on_data,
                    "on_part_end": self._on_part_end,
                    "on_end": self._on_end,
                },
            )
        except FormParserError as error:
            raise InputError(f"The multipart form is broken: {error}") from None

    def feed(self, data: bytes) -> None:
        self._size_bytes += len(data)
        refuse_large(self._size_bytes)
        try:
            self._parser.write(data)
        except FormParserError as error:
            raise InputError(f"The multipart form is broken: {error}") from None

    def finish(self) -> dict[str, str]:
        """The text fields, blank where they are absent."""
        if not self._ended:
            raise InputError("The upload was cut short.")
        if "file" not in self._parts:
            raise InputError("The form has no `file`.")
        return {name: self._text(name) for name in TEXT_FIELDS}

    def _text(self, name: str) -> str:
        try:
            return self._parts.get(name, b"").decode("utf-8-sig")
        except UnicodeDecodeError:
            raise InputError(f"{name} should be text in UTF-8.") from None

    def _on_header(self, data: bytes, start: int, end: int) -> None:
        self._headers += data[start:end]  # the parser limits their number and size

    def _on_headers(self) -> None:
        wanted, lines = b"content-disposition", bytes(self._headers).split(b"\n")
        value = next(
            (line[len(wanted) :] for line in lines if line.lower().startswith(wanted)), b""
        )
        options = parse_options_header(value)[1]
        self._part = options.get(b"name", b"").decode(errors="replace").lower()
        if self._part in self._parts:
            raise InputError(f"The form has {quoted(self._part)} twice.")
        if len(self._parts) == _MOST_PARTS:
            raise InputError(f"The form has more than the limit of {_MOST_PARTS} parts.")
        self._parts[self._part] = bytearray()
        if self._part == "file":
            file_name = options.get(b"filename", b"").decode(errors="replace")
            # The parser drops the folders of a Windows path, so the header is searched as well.
            if b"\\" in value.replace(b'\\"', b""):
                raise InputError("The file's name should hold no path separator.")
            if not checked_label(file_name, "The file's name").lower().endswith(".onnx"):
                raise InputError(f"`file` should be an .onnx file, not {quoted(file_name)}.")

    def _on_data(self, data: bytes, start: int, end: int) -> None:
        if self._part == "file":
            self._file.write(memoryview(data)[start:end])
            return
        self._parts[self._part] += data[start:end]
        if len(self._parts[self._part]) > LONGEST_FIELD_BYTES:
            raise InputError(f"{quoted(self._part)} is larger than the limit of 1 MiB.")

    def _on_part_end(self) -> None:
        if self._part in ("name", "version"):  # now, and not after gigabytes
            checked_label(self._text(self._part), self._part)

    def _on_end(self) -> None:
        self._ended = True


def refuse_large(size_bytes: int) -> None:
    if size_bytes > LARGEST_MODEL_BYTES:
        message = "The upload is larger than the limit of 2 GiB."
        raise HTTPException(413, message, {"connection": "close"})


async def receive_form(request: Request, file: BinaryIO) -> dict[str, str]:
    form = UploadForm(request.headers.get("content-type", ""), file)
    chunks = request.stream()
    try:
        while (chunk := await asyncio.wait_for(anext(chunks, None), SILENCE_S)) is not None:
            await asyncio.to_thread(form.feed, chunk)
    except ClientDisconnect:
        raise InputError("The upload was cut short.") from None
    except TimeoutError:
        message = f"The upload was silent for {SILENCE_S} s."
        raise HTTPException(408, message, {"connection": "close"}) from None
    return form.finish()
