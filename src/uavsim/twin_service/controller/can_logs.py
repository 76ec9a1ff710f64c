"""The frames of a CAN log, through python-can's readers."""

import contextlib
import gzip
import io
import re
import struct
import zlib
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import IO, Any

import can
from can.io import MESSAGE_READERS, blf

from uavsim.errors import InputError
from uavsim.files.tables import LONGEST_LINE
from uavsim.twin_service.controller.drive_files import LARGEST_FILE_BYTES

LOG_SUFFIXES = (".asc", ".blf", ".csv", ".log", ".mf4", ".trc")
LARGEST_BLF_BLOCK_BYTES = 16 * 2**20  # unpacked; Vector's tools write 128 KiB
_BLF_BLOCK = struct.Struct("<8xLLH14x")  # its size, its type and its compression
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


def _check_blf(stream: IO[bytes]) -> None:
    """python-can unpacks each block whole, however large."""
    stream.seek(int.from_bytes(stream.read(8)[4:], "little"))
    while len(head := stream.read(_BLF_BLOCK.size)) == _BLF_BLOCK.size and head[:4] == b"LOBJ":
        size, kind, compression = _BLF_BLOCK.unpack(head)
        if not _BLF_BLOCK.size <= size <= LARGEST_BLF_BLOCK_BYTES:
            raise ValueError(f"a block claims to have {size} bytes")
        body = stream.read(size - _BLF_BLOCK.size + size % 4)
        if (kind, compression) == (blf.LOG_CONTAINER, blf.ZLIB_DEFLATE):
            unpacked = zlib.decompressobj().decompress(body, LARGEST_BLF_BLOCK_BYTES + 1)
            if len(unpacked) > LARGEST_BLF_BLOCK_BYTES:
                limit = f"{LARGEST_BLF_BLOCK_BYTES // 2**20} MiB"
                raise ValueError(f"a block unpacks to more than the limit of {limit}")
    stream.seek(0)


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
            if suffix == ".blf":
                _check_blf(stream)
            for frame in reader(source):
                if suffix in _CHANNELS_FROM_1 and isinstance(frame.channel, int):
                    frame.channel += 1
                count += 1
                yield frame
    except Exception as error:  # each format's parser raises what it happens to meet
        problem = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise InputError(f"{file}: frame {count + 1}: cannot read the CAN log: {problem}") from None
