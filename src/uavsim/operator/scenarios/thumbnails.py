"""A picture of each scenario. Shipped ones come drawn; a process of its own draws the user's."""

import asyncio
import contextlib
import hashlib
import sys
from pathlib import Path

from uavsim import __version__
from uavsim.paths import cache_dir, config_dir

_PATIENCE_S = 60.0


def shipped_path(file: Path) -> Path:
    return config_dir() / "thumbnails" / f"{file.stem}.jpg"


def path_of(file: Path) -> Path:
    """Where the picture is, or will be. A changed file gets a new one."""
    if file.parent == (config_dir() / "scenarios").resolve() and shipped_path(file).is_file():
        return shipped_path(file)
    facts = file.stat()
    key = repr((__version__, file, facts.st_size, facts.st_mtime_ns))
    return cache_dir() / "thumbnails" / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.jpg"


class Thumbnails:
    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._tried: set[Path] = set()

    async def ensure(self, file: Path) -> Path | None:
        """None if the scenario cannot be drawn."""
        try:
            if (picture := path_of(file)).is_file():
                return picture
            async with self._turn:
                if not picture.is_file() and picture not in self._tried:
                    await _draw_apart(file, picture)
                    self._tried.add(picture)
            return picture if picture.is_file() else None
        except OSError:
            return None


async def _draw_apart(file: Path, picture: Path) -> None:
    quiet = asyncio.subprocess.DEVNULL
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "uavsim.operator.scenarios.thumbnail_drawing", file, picture),
        stdin=quiet,
        stdout=quiet,
        stderr=quiet,
    )
    try:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(child.wait(), _PATIENCE_S)
    finally:
        with contextlib.suppress(ProcessLookupError):
            child.kill()
