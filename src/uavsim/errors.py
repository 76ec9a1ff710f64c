"""The failures that callers tell apart. Each message is fit to show to a user as it is."""

import contextlib
import traceback
from collections.abc import Iterator


class UavsimError(Exception):
    """Root of every error that uavsim raises on purpose."""


class InputError(UavsimError, ValueError):
    """A request, file or parameter is wrong. Nothing was changed.

    `key` and `agent_index` say which setting is at fault, so that a file can point at its line.
    """

    def __init__(self, message: str, key: str = "", agent_index: int | None = None) -> None:
        super().__init__(message)
        self.key = key
        self.agent_index = agent_index


class NotFoundError(InputError):
    """What was named does not exist."""


class NoSceneError(UavsimError):
    """The request needs a scene, and nothing has been reset yet."""


class EpisodeEndedError(UavsimError):
    """A step was meant for an episode that a reset has since replaced. Nothing moved."""


class ConflictError(UavsimError):
    """The request would undo or disturb what somebody else has begun. Nothing was changed."""


class UnavailableError(UavsimError):
    """Something outside this process is missing, busy or silent: a port, a node, a controller."""


def quoted(value: object, limit: int = 60) -> str:
    """A user's value for an error message: on one line, and short."""
    text = repr(value)
    return text if len(text) <= limit else text[:limit] + "…"


def describe(error: BaseException) -> str:
    """A failure in a user's code, on one line, with the place where it was raised."""
    if isinstance(error, UavsimError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    place = f" ({frames[-1].filename}:{frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{'' if isinstance(error, SyntaxError) else place}"


def printable(text: str) -> str:
    """The text with a space for each control character, so that it stays one harmless line."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


@contextlib.contextmanager
def file_errors(subject: object = "", kind: type[UavsimError] = InputError) -> Iterator[None]:
    """Turn an `OSError` into `subject: cause`. Without a subject, it names the error's file."""
    try:
        yield
    except OSError as error:
        raise kind(f"{subject or error.filename}: {error.strerror}") from None
