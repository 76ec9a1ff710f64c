"""Scenario text that an operator edits. It reads as if it stood in the user's scenario folder."""

import asyncio
import contextlib
import json
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from uavsim.errors import InputError, UnavailableError, quoted
from uavsim.files.document import LARGEST_FILE_BYTES, Node, decoded, parse_document, read_capped
from uavsim.operator import user_files
from uavsim.operator.scenarios import library as scenarios
from uavsim.paths import config_dir

if TYPE_CHECKING:
    from uavsim.scenario.format.loader import Scenario

_PLAIN_NAME = re.compile(r"\w[\w .+()-]{0,59}")
_TRIAL_S = 120.0


def text_of(file: Path) -> str:
    """As the editor shows it."""
    text = decoded(read_capped(file, LARGEST_FILE_BYTES), file).replace("\r\n", "\n")
    # A copy of a shipped file leaves the shipped maps behind.
    return text if scenarios.is_users(file) else text.replace(": ../", f": {config_dir()}/")


def file_named(name: str) -> Path:
    """In the user's folder."""
    if not _PLAIN_NAME.fullmatch(name := name.strip()):
        raise InputError(
            f"Save as: use 1 to 60 letters, digits, spaces or _-.+(), not {quoted(name)}."
        )
    has_suffix = name.lower().endswith(scenarios.SUFFIXES)
    return scenarios.user_folder().resolve() / (name if has_suffix else f"{name}.yaml")


class Draft(NamedTuple):
    file: Path
    text: str

    def roots(self) -> list[Node]:
        """Its document, after those that it includes."""
        from uavsim.scenario.format.includes import with_includes

        with user_files.confined():
            return with_includes(parse_document(self.text.encode(errors="replace"), self.file))

    def scenario(self, roots: list[Node] | None = None) -> "Scenario":
        """What it names must lie in the user's scenario folder, or be shipped."""
        from uavsim.scenario.format.loader import merged_scenario

        with user_files.confined():
            return merged_scenario(self.file, roots or self.roots())

    async def save(self, replacing: str | None = None) -> list[str]:
        """Only what loads is saved, and only over a file that still holds `replacing`.

        Returns the warnings.
        """
        scenario = await asyncio.to_thread(self.scenario)
        await asyncio.to_thread(scenarios.check, scenario)
        await asyncio.to_thread(self._check_free, replacing)
        warnings = await self._try_apart()
        await asyncio.to_thread(self.write, replacing)
        return scenario.warnings + warnings

    def _check_free(self, replacing: str | None) -> bool:
        """Returns whether there is a file to replace."""
        if not self.file.exists():
            return False
        if replacing is None:
            raise InputError(f"{self.file.name} exists already. Save it under another name.")
        if text_of(self.file) != replacing:
            raise InputError(
                f"{self.file.name} was changed elsewhere since you opened it. "
                "Save yours under another name, or start over."
            )
        return True

    def write(self, replacing: str | None = None) -> None:
        with user_files.receiving(self.file, overwrite=self._check_free(replacing)) as draft:
            draft.write_bytes(self.text.encode(errors="replace"))

    async def _try_apart(self) -> list[str]:
        """Build its scene in another process, so that the one in hand plays on undisturbed."""
        pipe, module = asyncio.subprocess.PIPE, "uavsim.operator.scenarios.trial"
        child = await asyncio.create_subprocess_exec(
            sys.executable, "-P", "-m", module, self.file, stdin=pipe, stdout=pipe, stderr=pipe
        )
        try:
            async with asyncio.timeout(_TRIAL_S):
                output, _ = await child.communicate(self.text.encode(errors="replace"))
        except TimeoutError:
            raise UnavailableError(f"Its scene was not built within {_TRIAL_S:g} s.") from None
        finally:
            with contextlib.suppress(ProcessLookupError):
                child.kill()
        if child.returncode:
            raise UnavailableError("Its scene could not be built. Load it to see why.")
        error, warnings = json.loads(output.splitlines()[-1])
        if error:
            raise InputError(error)
        return list(warnings)


def line_of(message: str, file: Path) -> tuple[int | None, str]:
    """The line of `file` that an error or a warning points at, and what it says of it."""
    if found := re.match(rf"{re.escape(str(file))}(?::(\d+))?: ", message):
        return int(found[1]) if found[1] else None, message[found.end() :]
    return None, message
