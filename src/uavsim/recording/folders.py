"""Where recordings are kept: a folder for each, under a name that is never a path."""

import unicodedata
from pathlib import Path

from uavsim.errors import InputError, UnavailableError, file_errors, quoted
from uavsim.paths import home_dir

DATA_FILE, VIDEO_FILE = "data.mcap", "video.mp4"
LONGEST_NAME_BYTES = 200


def recordings_dir() -> Path:
    return home_dir() / "recordings"


def folder_of(name: str) -> Path:
    is_plain = all(
        unicodedata.category(letter)[0] in "LMN" or letter in "_-.+@()· " for letter in name
    )
    if not (
        is_plain
        and 0 < len(name.encode()) <= LONGEST_NAME_BYTES
        and name[0] not in ".- "
        and name[-1] not in ". "
    ):
        raise InputError(
            f"{quoted(name)} cannot name a recording: use letters, digits, _, - and ., starting "
            f"with a letter or digit, in at most {LONGEST_NAME_BYTES} bytes"
        )
    return recordings_dir() / name


def claim(name: str) -> Path:
    """Makes the folder of a new recording."""
    folder = folder_of(name)
    with file_errors(f"cannot write {folder}", UnavailableError):
        folder.parent.mkdir(parents=True, exist_ok=True)
        try:
            folder.mkdir()
        except FileExistsError:
            raise InputError(
                f"the recording {quoted(name)} exists already, and is never overwritten"
            ) from None
    return folder
