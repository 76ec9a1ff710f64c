"""Scenario text that an operator edits. It reads as if it stood in the user's scenario folder."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from uavsim.errors import InputError, UnavailableError, quoted
from uavsim.files.confinement import confined_to
from uavsim.files.document import LARGEST_FILE_BYTES, decoded, parse_document, read_capped
from uavsim.files.storage import write_whole
from uavsim.operator.scenarios import library as scenarios
from uavsim.paths import config_dir

if TYPE_CHECKING:
    from uavsim.scenario.format.loader import Scenario

_PLAIN_NAME = re.compile(r"\w[\w .+()-]{0,59}")


class Draft(NamedTuple):
    name: str
    text: str

    @classmethod
    def copy_of(cls, file: Path) -> "Draft":
        data = read_capped(file, LARGEST_FILE_BYTES)
        text = decoded(data, file).replace("\r\n", "\n")
        if not scenarios.is_users(file):  # the copy leaves the shipped maps behind
            text = text.replace(": ../", f": {config_dir()}/")
        return cls(f"{file.stem}-copy{file.suffix}", text)

    @property
    def file(self) -> Path:
        name = self.name.strip()
        if not _PLAIN_NAME.fullmatch(name):
            raise InputError(
                f"The name {quoted(name)} should be 1 to 60 letters, digits, spaces or _-.+()"
            )
        has_suffix = name.lower().endswith(scenarios.SUFFIXES)
        return scenarios.user_folder() / (name if has_suffix else f"{name}.yaml")

    def scenario(self) -> "Scenario":
        """What it names must lie in the user's scenario folder, or be shipped."""
        from uavsim.scenario.format.loader import scenario_of

        data = self.text.encode(errors="replace")
        if len(data) > LARGEST_FILE_BYTES:
            raise InputError("The text is larger than the limit of 1 MiB.")
        with confined_to((scenarios.user_folder(), config_dir())):
            return scenario_of(parse_document(data, self.file))

    def save(self, replacing: "Draft | None" = None) -> Path:
        """Only what is sound is saved, and only over the file that still holds `replacing`."""
        scenarios.check(self.scenario())
        file, data = self.file, self.text.encode(errors="replace")
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            is_ours = replacing and replacing.file == file and file.is_file()
            is_unchanged = is_ours and replacing and Draft.copy_of(file).text == replacing.text
            write_whole(file, data, overwrite=bool(is_unchanged))
        except FileExistsError:
            raise InputError(f"{file.name} exists already; choose another name.") from None
        except OSError as error:
            raise UnavailableError(f"Cannot write {file}: {error.strerror}.") from None
        return file


def line_of(message: str, file: Path) -> tuple[int | None, str]:
    """The line of `file` that an error or a warning points at, and what it says of it."""
    if found := re.match(rf"{re.escape(str(file))}(?::(\d+))?: ", message):
        return int(found[1]) if found[1] else None, message[found.end() :]
    return None, message
