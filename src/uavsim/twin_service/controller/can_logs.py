"""The frames of a CAN log: through python-can's readers, and from SavvyCAN's and cabana's CSV."""

import contextlib
import datetime
import gzip
import io
import itertools
import re
import struct
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import can
from can.io import MESSAGE_READERS, blf

from uavsim.errors import InputError, quoted
from uavsim.files.tables import LONGEST_LINE, MOST_TITLE_LINES
from uavsim.files.units import plain
from uavsim.twin_service.controller.dbc_files import LARGEST_STANDARD_ID
from uavsim.twin_service.controller.drive_files import LARGEST_FILE_BYTES
from uavsim.twin_service.controller.fields import Warn

LOG_SUFFIXES = (".asc", ".blf", ".csv", ".log", ".mf4", ".trc")
LARGEST_BLF_BLOCK_BYTES = 16 * 2**20  # unpacked; Vector's tools write 128 KiB
_BLF_BLOCK = struct.Struct("<8xLLH14x")  # its size, its type and its compression
_BINARY = (".blf", ".mf4")
_CHANNELS_FROM_1 = (".asc", ".blf")  # in the file and in Vector's tools; python-can subtracts 1
_TOO_LARGE = f"it is over the limit of {LARGEST_FILE_BYTES // 2**20} MiB"

_ASC_BASE = re.compile(r"\s*base\s+(\w+)(?:\s+timestamps\s+(\w+))?", re.I)
_ASC_EVENT = re.compile(r"\s*\d+\.\d+\s")
_ASC_NAMED = re.compile(r"(\s*+\S++\s++\d++\s++)(?!\d)\S++(\s++[RT]x\s.*\bID = (\d++)(x?))", re.I)
# The time, the interface, the columns of `-x`, the id, the length and the rest.
_ON_SCREEN = re.compile(
    r"\s*+(?:\(([^)]++)\))?\s*+(\S++)\s++(?:[RT]X \S \S\s++)?(\w++)\s++\[(\d++)\]\s*+(.*)"
)
_ERROR_DETAIL = re.compile(r"\t[a-z]")  # of `candump -e`
_MOST_FALLS = 3  # several interfaces may be out of order in the first milliseconds
_ENDS_IN_ONE_DIGIT = re.compile(r"[ ,;\t][0-9A-F]$", re.I)
_HALF_BYTE = re.compile(r"(?:[^#]#|##\w)(?:[0-9A-F]{2})*+[0-9A-F](?!\w)", re.I)


def log_suffix(file: Path) -> str:
    return Path(file.name.lower().removesuffix(".gz")).suffix


class _Lines:
    """Those that hold anything. Only comments and dates have letters that a code page changes."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._text = io.TextIOWrapper(stream, "utf-8-sig", errors="replace")
        self.number, self.last = 0, ""

    @property
    def has_no_end(self) -> bool:
        """The last line may be torn, as when a logger loses its power."""
        return self.number > 1 and not self.last.endswith("\n")

    def __iter__(self) -> Iterator[str]:
        size = 0
        while line := self._text.readline(LONGEST_LINE + 1):
            self.number, self.last = self.number + 1, line
            if len(line) > LONGEST_LINE:
                raise InputError(f"a line is longer than the limit of {LONGEST_LINE} characters")
            if (size := size + len(line)) > LARGEST_FILE_BYTES:
                raise InputError(_TOO_LARGE)
            if line.strip(",; \t\n"):
                yield line


def _asc_lines(lines: Iterable[str]) -> Generator[str, None, None]:
    has_begun, digits = False, "X"
    for line in lines:
        if base := _ASC_BASE.match(line):
            if (base[2] or "").lower() == "relative":  # python-can would take them for absolute
                raise InputError("its timestamps are relative; save it with absolute ones")
            digits = "d" if base[1].lower() == "dec" else "X"
        # A title or a date in Chinese would end the header before its `base`.
        if not has_begun and (base or _ASC_EVENT.match(line)):
            has_begun = True
            yield line if base else "base hex"
            yield "internal events logged"  # else python-can takes the first frame for that line
        if named := _ASC_NAMED.match(line):  # a name stands for the id, and EEC1 looks like one
            yield f"{named[1]}{int(named[3]):{digits}}{named[4]}{named[2]}\n"
        elif has_begun:
            yield line


def _candump_lines(lines: Iterable[str]) -> Generator[str, None, None]:
    """As `candump -L` writes them. What it shows on a screen is rewritten."""
    last_s, falls = 0.0, 0
    for line in lines:
        if not (shown := _ON_SCREEN.match(line)):
            if _HALF_BYTE.search(line):
                raise ValueError
            if not line.startswith(("# ", "#\n", "DROPCOUNT")) and not _ERROR_DETAIL.match(line):
                yield line
            continue
        time, channel, frame_id, size, rest = shown.groups()
        if time is None:
            raise InputError("its frames have no times; record with candump -L")
        time_s = datetime.datetime.fromisoformat(time).timestamp() if ":" in time else float(time)
        if (falls := falls + (time_s < last_s / 2)) > _MOST_FALLS:
            raise InputError("its times fall, as those of candump -td do; record with candump -L")
        last_s = time_s
        if not rest.startswith("remote"):
            data = bytes.fromhex(" ".join(rest.split()[: int(size)]))
            if len(data) != int(size):
                raise ValueError
            yield f"({time_s:.6f}) {channel} {frame_id}#{data.hex()}"


def _savvycan_frame(row: dict[str, str]) -> can.Message:
    return can.Message(
        timestamp=int(row["timestamp"]) / 1e6,
        arbitration_id=int(row["id"], 16),
        is_extended_id={"true": True, "false": False}[row["extended"].lower()],
        channel=row["bus"],
        data=bytes(int(row[f"d{n + 1}"], 16) for n in range(min(int(row["len"]), 8))),
    )


def _cabana_frame(row: dict[str, str]) -> can.Message:
    frame_id = int(row["addr"], 0)
    return can.Message(
        timestamp=float(row["time"].replace(",", ".")),
        arbitration_id=frame_id,
        is_extended_id=frame_id > LARGEST_STANDARD_ID,
        channel=row["bus"],
        data=bytes.fromhex(row["data"].lower().removeprefix("0x")),
    )


_TABLES: dict[tuple[str, ...], Callable[[dict[str, str]], can.Message]] = {
    ("timestamp", "id", "extended"): _savvycan_frame,
    ("time", "addr", "bus"): _cabana_frame,
}


def _csv_frames(lines: Iterator[str]) -> Iterator[can.Message]:
    for header in itertools.islice(lines, MOST_TITLE_LINES):
        delimiter = max(",;\t", key=header.count)
        headings = [plain(one) for one in header.split(delimiter)]
        if headings[:2] == ["timestamp", "arbitrationid"]:
            yield from _read(".csv", (line for line in itertools.chain([header], lines)))
            return
        for needed, frame_of in _TABLES.items():
            if set(needed) <= set(headings):
                for line in lines:
                    cells = (cell.strip('" \t\n') for cell in line.split(delimiter))
                    yield frame_of(dict(zip(headings, cells, strict=False)))
                return
    raise InputError("its header is not python-can's, SavvyCAN's or cabana's")


def _read(suffix: str, source: IO[bytes] | Generator[str, None, None]) -> Iterator[can.Message]:
    reader: Any = MESSAGE_READERS[suffix]
    for frame in reader(source):
        if suffix in _CHANNELS_FROM_1 and isinstance(frame.channel, int):
            frame.channel += 1
        yield frame


def _check_blf(stream: IO[bytes]) -> None:
    """python-can unpacks each block whole, however large."""
    stream.seek(int.from_bytes(stream.read(8)[4:], "little"))
    while len(head := stream.read(_BLF_BLOCK.size)) == _BLF_BLOCK.size and head[:4] == b"LOBJ":
        size, kind, compression = _BLF_BLOCK.unpack(head)
        if not _BLF_BLOCK.size <= size <= LARGEST_BLF_BLOCK_BYTES:
            raise InputError(f"a block claims to have {size} bytes")
        body = stream.read(size - _BLF_BLOCK.size + size % 4)
        if (kind, compression) == (blf.LOG_CONTAINER, blf.ZLIB_DEFLATE):
            unpacked = zlib.decompressobj().decompress(body, LARGEST_BLF_BLOCK_BYTES + 1)
            if len(unpacked) > LARGEST_BLF_BLOCK_BYTES:
                limit = f"{LARGEST_BLF_BLOCK_BYTES // 2**20} MiB"
                raise InputError(f"a block unpacks to more than the limit of {limit}")
    stream.seek(0)


def _text_frames(lines: _Lines, suffix: str) -> Iterator[can.Message]:
    if suffix == ".csv":
        frames = _csv_frames(iter(lines))
    else:
        rewrite = {".asc": _asc_lines, ".log": _candump_lines}.get(suffix, iter)
        frames = _read(suffix, (line for line in rewrite(lines)))
    for frame in frames:
        is_short = frame.dlc > len(frame.data)
        if lines.has_no_end and (is_short or _ENDS_IN_ONE_DIGIT.search(lines.last)):
            raise ValueError
        yield frame


def logged_frames(file: Path, warn: Warn) -> Iterator[can.Message]:
    """With the channels that the file itself names."""
    suffix, lines = log_suffix(file), None
    opener: Any = gzip.open if file.suffix.lower() == ".gz" else open
    with contextlib.ExitStack() as stack:
        try:
            if file.stat().st_size > LARGEST_FILE_BYTES:
                raise InputError(_TOO_LARGE)
            if not file.is_file():
                raise InputError("it is not a regular file")
            stream = stack.enter_context(opener(file, "rb"))
            if suffix == ".blf":
                _check_blf(stream)
            if suffix in _BINARY:
                yield from _read(suffix, stream)
            else:
                yield from _text_frames(lines := _Lines(stream), suffix)
        except InputError as error:
            raise InputError(f"{file}: cannot read the CAN log: {error}") from None
        except OSError as error:
            raise InputError(f"{file}: {error.strerror or 'is no gzip file, or damaged'}") from None
        except Exception as error:  # each format's parser raises what it happens to meet
            if lines and lines.number and (lines.has_no_end or isinstance(error, EOFError)):
                warn(f"{file}:{lines.number}: the log is cut off here, and read up to there")
            elif lines and lines.number and not isinstance(error, zlib.error):
                problem = f"is no CAN frame of a {suffix} log: {quoted(lines.last.strip())}"
                raise InputError(f"{file}:{lines.number}: {problem}") from None
            elif suffix == ".mf4" and isinstance(error, NotImplementedError):
                raise InputError(f"{file}: reading MF4 needs: pip install asammdf") from None
            else:
                raise InputError(f"{file}: is no {suffix} log, or damaged") from None
