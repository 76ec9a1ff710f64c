"""Resident memory, as Linux reports it. A megabyte is 10**6 bytes."""

import re
from pathlib import Path


def resident_mb(pid: int) -> float:
    return _status_mb(pid, "VmRSS")


def private_mb(pid: int) -> float:
    """Without the pages of files, which Linux drops and reads again as it likes."""
    return _status_mb(pid, "RssAnon")


def peak_mb(pid: int) -> float:
    return _status_mb(pid, "VmHWM")


def proportional_mb(pid: int) -> float:
    """A page that several processes share counts for each by its share."""
    return _status_mb(pid, "Pss", "smaps_rollup")


def _status_mb(pid: int, key: str, file: str = "status") -> float:
    status = Path(f"/proc/{pid}/{file}").read_text()
    return int(re.search(rf"^{key}:\s*(\d+) kB", status, re.MULTILINE)[1]) * 1024 / 1e6
