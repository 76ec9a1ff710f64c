"""The frames of a CAN log, through python-can's readers."""

import contextlib
import gzip
import io
import re
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import IO, Any

import can
from can.io import MESSAGE_READERS

from uavsim.errors import InputError
from uavsim.scenario.tables import LONGEST_LINE
from uavsim.twin_service.controller.drive_files import LARGEST_FILE_BYTES

LOG_SUFFIXES = (".asc", ".blf", ".csv", ".log", ".mf4", ".trc")
_BINARY = (".blf", ".mf4")
_CHANNELS_FROM_1 = (".asc", ".blf")  # in the file and in Vector's tools; python-can subtracts 1
_DELTA_TIMES = re.compile(r"base\s+\w+\s+timestamps\s+relative", re.I)
_ASC_BEGINS = re.compile(r"\s*(base\s|\d+\.\d+\s)", re.I)
_TOO_LARGE = f"it is over the limit of {LARGEST_FILE_BYTES // 2**20} MiB"


def log_suffix(file: Path) -> str:
    return Path(file.name.lower().removesuffix(".gz")).suffix


def _lines(stream: IO[bytes], suffix: str) -> Generator[str, None, None]:
    """Only comments and dates hold letters that a code page could change."""
    size, has_begun = 0, suffix != ".asc"
    with io.TextIOWrapper(stream, "utf-8-sig", errors="replace") as text:
        while line := text.readline(LONGEST_LINE + 1):
            if len(line) > LONGEST_LINE:
                raise ValueError(f"a line is longer than the limit of {LONGEST_LINE} characters")
            if (size := size + len(line)) > LARGEST_FILE_BYTES:
                raise ValueError(_TOO_LARGE)
            if _DELTA_TIMES.match(line):  # python-can would take them for absolute ones
                raise ValueError("its timestamps are relative; save it with absolute ones")
            # A title, an empty line or a date in Chinese would end the header before its `base`.
            has_begun = has_begun or bool(_ASC_BEGINS.match(line))
            if has_begun and line.strip():
                yield line


def logged_frames(file: Path) -> Iterator[can.Message]:
    """With the channels that the file itself names."""
    count, suffix = 0, log_suffix(file)
    opener: Any = gzip.open if file.suffix.lower() == ".gz" else open
    reader: Any = MESSAGE_READERS[suffix]
    try:
        if file.stat().st_size > LARGEST_FILE_BYTES:
            raise ValueError(_TOO_LARGE)
        if not file.is_file():
            raise ValueError("it is not a regular file")
        with (
            opener(file, "rb") as stream,
            contextlib.closing(stream if suffix in _BINARY else _lines(stream, suffix)) as source,
        ):
            for frame in reader(source):
                if suffix in _CHANNELS_FROM_1 and isinstance(frame.channel, int):
                    frame.channel += 1
                count += 1
                yield frame
    except Exception as error:  # each format's parser raises what it happens to meet
        problem = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise InputError(f"{file}: frame {count + 1}: cannot read the CAN log: {problem}") from None
