"""What the tools' forms let one choose: only files and devices that a request may name."""

import contextlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

from uavsim.autopilot.registry import Registry
from uavsim.errors import UavsimError
from uavsim.operator import user_files
from uavsim.operator.scenarios import library
from uavsim.operator.tools.fields import Choices
from uavsim.operator.tools.records import RESULTS, runs_folder
from uavsim.paths import config_dir
from uavsim.recording.folders import DATA_FILE, recordings_dir

_MOST_RESULTS = 50  # of one kind, the newest
_SERIAL_DEVICE = re.compile(r"/dev/(tty[A-Za-z]\w*|cu\.[\w.-]+|rfcomm\d+|pts/\d+)")
_SOCKET = re.compile(r"socket://[\w.-]+:\d{1,5}")
_CHANNEL = re.compile(r"\w[\w.@:-]{0,79}")


def files(*suffixes: str, results: str = "", shipped: str = "") -> Choices:
    """The user's, then those of earlier runs and shipped ones that match the patterns."""

    def listed() -> dict[str, str]:
        own = (file.name for file in user_files.listing() if file.name.lower().endswith(suffixes))
        found = {name: name for name in own}
        made = runs_folder().glob(f"*/{RESULTS}/{results}") if results else ()
        for file in sorted(made, reverse=True)[:_MOST_RESULTS]:
            found[str(file)] = f"{file.name} of {file.parents[1].name}"
        for file in sorted(config_dir().glob(shipped)) if shipped else ():
            found[str(file)] = f"{file.name} (shipped)"
        return found

    return listed


def scenarios() -> dict[str, str]:
    listed = (Path(item["filePath"]) for item in library.only_scenarios())
    names = (file.name if library.is_users(file) else file.stem for file in listed)
    return {name: name for name in names}


def attacks() -> dict[str, str]:
    own = sorted(files(*library.SUFFIXES)().keys() - scenarios().keys())
    shipped = sorted(file.parent.name for file in config_dir().glob("attacks/*/config.yaml"))
    return {name: name for name in (*own, *shipped)}


model_files = files(".onnx", results="*.onnx")


def models() -> Mapping[str, str]:
    registered = {}
    with contextlib.suppress(UavsimError):  # the Models page tells of a damaged registry
        registered = {model.model_id: model.label for model in Registry().models()}
    return {**model_files(), **registered}


def recordings() -> dict[str, str]:
    folders = (file.parent for file in recordings_dir().glob(f"*/{DATA_FILE}"))
    return {folder.name: folder.name for folder in sorted(folders, reverse=True)}


def _is_port(text: str) -> bool:
    """Not any file, and none of pyserial's other URLs, one of which writes a file."""
    if _CHANNEL.fullmatch(text) or _SOCKET.fullmatch(text):
        return True
    return text.startswith("/dev/") and bool(_SERIAL_DEVICE.fullmatch(os.path.realpath(text)))


def port(text: str) -> list[str]:
    if not _is_port(text):
        raise ValueError(
            "a serial port like /dev/ttyACM0, a channel like can0, or socket://HOST:PORT"
        )
    return [text]


def bus(text: str) -> list[str]:
    interface, _, channel = text.partition(":")
    if not (re.fullmatch(r"[a-z][a-z0-9_]+", interface) and _is_port(channel)):
        raise ValueError("like socketcan:can0 or slcan:/dev/ttyACM0")
    return [text]
