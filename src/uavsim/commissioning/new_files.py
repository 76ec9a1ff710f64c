"""Checks on a file that is yet to be written, made before any work that would be lost."""

import os
from pathlib import Path

from uavsim.errors import InputError
from uavsim.paths import config_dir


def require_new(file: Path) -> None:
    if os.path.lexists(file):
        raise InputError(f"{file} exists, and is not overwritten: choose another name")
    if not (os.access(file.parent, os.W_OK) and file.parent.is_dir()):
        raise InputError(f"{file}: {file.parent} is not a folder that can be written")


def require_new_profile(file: Path) -> None:
    require_new(file)
    if file.resolve().is_relative_to(config_dir().resolve()):
        raise InputError(f"{file} is among the shipped files: choose a folder of your own")
