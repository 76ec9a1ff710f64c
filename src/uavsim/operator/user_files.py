"""The user's folder of scenarios and other inputs, as a browser may fill and change it."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from uavsim.errors import InputError, NotFoundError, UnavailableError, file_errors, quoted
from uavsim.files.confinement import confined_to
from uavsim.files.document import decoded, read_capped
from uavsim.files.storage import drafting
from uavsim.paths import config_dir, user_folder

_CODE_VARIABLE = "UAVSIM_ALLOW_CODE"
CODE_IS_OFF = (
    f"This server takes no Python from a browser. To allow it, start it with {_CODE_VARIABLE}=1. "
    "Whoever can open the console can then do all that your account can."
)
# What `--behavior`, a module beside it or a robot's description would run at a later start.
_CODE_SUFFIXES = (".py", ".pyc", ".so", ".xacro")
# Without a suffix it could be a library's own settings, such as `matplotlibrc`.
_PLAIN_NAME = re.compile(r"\w[\w .+(),-]{0,79}\.\w{1,12}")
_LARGEST_TEXT_BYTES = 400_000
_MARKS = ".received"
_TEMPLATES = (
    "chassis/*.yaml",
    "twin/*.yaml",
    "twin/*.dbc",
    "attacks/*/config.yaml",
    "../examples/behavior/*.*",
    "../examples/testing/*.py",
)


def is_code_allowed() -> bool:
    return os.environ.get(_CODE_VARIABLE) == "1"


def _refuse_code(name: str) -> None:
    if name.lower().endswith(_CODE_SUFFIXES) and not is_code_allowed():
        raise InputError(f"{name} is code. {CODE_IS_OFF}")


def listing() -> list[Path]:
    files = (file for file in user_folder().resolve().glob("[!.]*") if file.is_file())
    return sorted(files, key=lambda file: file.name.casefold())


def find(name: str) -> Path:
    """Links that lead out of the folder are not followed."""
    for file in listing():
        if file.name == name and file.resolve().parent == file.parent:
            return file
    raise NotFoundError(f"There is no file {quoted(name)} in {user_folder()}.")


def named(name: str) -> Path:
    """Where a new file goes."""
    if not _PLAIN_NAME.fullmatch(name):
        raise InputError(
            f"Rename {quoted(name)}: use up to 80 letters, digits, spaces or _-.,+() "
            "and a suffix such as .csv"
        )
    _refuse_code(name)
    return user_folder().resolve() / name


def is_text(file: Path) -> bool:
    """And small enough for the editor."""
    try:
        return "\0" not in decoded(read_capped(file, _LARGEST_TEXT_BYTES), file)
    except InputError:
        return False


def templates() -> dict[str, Path]:
    """Shipped files to start one's own from, by their paths."""
    root = config_dir()
    found = (file for pattern in _TEMPLATES for file in sorted(root.glob(pattern)))
    usable = (file for file in found if is_code_allowed() or file.suffix not in _CODE_SUFFIXES)
    return {str(file.relative_to(root)).removeprefix("../"): file for file in usable}


@contextlib.contextmanager
def receiving(file: Path, *, overwrite: bool) -> Iterator[Path]:
    """Where to write what came in a request. It then appears whole, and known for what it is."""
    _refuse_code(file.name)
    with file_errors(f"Cannot write {file}", UnavailableError):
        (file.parent / _MARKS).mkdir(parents=True, exist_ok=True)
        with drafting(file, overwrite=overwrite) as draft:
            yield draft
            earlier = _mark_of(file) if file.exists() else None
            (mark := _mark_of(file, draft)).touch()
        if earlier and earlier != mark:
            earlier.unlink(missing_ok=True)


def delete(file: Path) -> None:
    with file_errors(f"cannot delete {file}", UnavailableError):
        mark = _mark_of(file) if file.exists() else file
        file.unlink(missing_ok=True)
        mark.unlink(missing_ok=True)


def confined(*, always: bool = True) -> contextlib.AbstractContextManager[None]:
    """To this folder and the shipped files. Else only for what a received file leads to."""
    return confined_to((user_folder(), config_dir()), None if always else _was_received)


def _mark_of(file: Path, draft: Path | None = None) -> Path:
    """Whoever edits the file on this computer makes it their own."""
    return file.parent / _MARKS / f"{file.name[:100]}.{(draft or file).stat().st_mtime_ns}"


def _was_received(file: Path) -> bool:
    try:
        return _mark_of(file).exists()
    except OSError:
        return False
