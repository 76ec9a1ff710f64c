"""What a server and its children hold, and whether that grows."""

import contextlib
import os
import shutil
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.resident import private_mb
from benchmarks.servers import children

LEAST_SAMPLES = 8


class Sample(NamedTuple):
    memory_mb: float
    threads: int
    descriptors: int
    processes: int
    shared_mb: float  # in /dev/shm, whoever put it there


# Thread pools start their workers on demand, and the allocator keeps some of what is freed.
ALLOWED = Sample(memory_mb=10, threads=2, descriptors=0, processes=0, shared_mb=10)


class Trend(NamedTuple):
    name: str
    early: float
    late: float
    allowed: float

    @property
    def grows(self) -> bool:
        return self.late - self.early > self.allowed


def _family(pid: int) -> list[int]:
    return [pid, *(member for child in children(pid) for member in _family(child))]


def sample(pid: int) -> Sample:
    memory_mb, threads, descriptors, family = 0.0, 0, 0, _family(pid)
    for member in family:
        with contextlib.suppress(OSError, TypeError):  # it has ended; a zombie has no memory
            memory_mb += private_mb(member)
            threads += len(list(Path(f"/proc/{member}/task").iterdir()))
            descriptors += len(list(Path(f"/proc/{member}/fd").iterdir()))
    return Sample(
        memory_mb, threads, descriptors, len(family), shutil.disk_usage("/dev/shm").used / 1e6
    )


def processor_s(pid: int) -> float:
    """Of this process, and of `pid` with its children, running or waited for."""
    ticks = 0
    for member in _family(pid):
        with contextlib.suppress(OSError):
            stat = Path(f"/proc/{member}/stat").read_text()
            ticks += sum(map(int, stat.rpartition(")")[2].split()[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK") + sum(os.times()[:2])


def trends(samples: Sequence[Sample]) -> list[Trend]:
    """The first quarter is the warm-up. The second is compared with the last, by medians."""
    quarter = len(samples) // 4
    early, late = samples[quarter : 2 * quarter], samples[-quarter:]
    return [
        Trend(name, *(statistics.median(one[at] for one in part) for part in (early, late)), most)
        for at, (name, most) in enumerate(ALLOWED._asdict().items())
    ]
