"""From a controller's bytes to what it asks for, or to the code of its mistake."""

import contextlib
import re

from uavsim.errors import InputError
from uavsim.twin.codec import LARGEST_MESSAGE_BYTES, decode, from_json
from uavsim.twin.faults import Code, RefusedError
from uavsim.twin.framing import Oversized
from uavsim.twin.messages import Command, DriveData, InitConfig

Request = InitConfig | Command | DriveData

_INIT = re.compile(rb'"msgType"\s*:\s*"init"', re.IGNORECASE)


class BadFixError(RefusedError):
    """Only a sample's `gps` is wrong. The rest of it, `drive`, is to be used."""

    def __init__(self, problem: str, drive: DriveData) -> None:
        super().__init__(Code.INVALID, f"{problem}; the sample is used without its fix")
        self.drive = drive


def looks_like_init(piece: bytes) -> bool:
    """Also one that cannot be read, as with a driver's name in another encoding than UTF-8."""
    return bool(_INIT.search(piece))


def read_request(piece: bytes | Oversized) -> Request | None:
    """None is a status query."""
    if isinstance(piece, Oversized) or len(piece) > LARGEST_MESSAGE_BYTES:
        limit = f"{LARGEST_MESSAGE_BYTES} bytes"
        raise RefusedError(Code.OVERSIZED, f"the message is over the limit of {limit}")
    try:
        document = decode(piece)
    except InputError as error:
        raise RefusedError(Code.MALFORMED, str(error)) from None
    kind, action = (str(document.get(key)).lower() for key in ("msgType", "action"))
    if kind == "status":
        return None
    try:
        message = from_json(document)
    except InputError as error:
        if (kind, action) == ("command", "emergency_stop"):  # whatever else is wrong with it
            return Command(action="emergency_stop")
        if kind == "drive" and "gps" in document:
            with contextlib.suppress(InputError):
                rest = DriveData.model_validate(from_json(document | {"gps": None}))
                raise BadFixError(str(error), rest) from None
        raise RefusedError(Code.INVALID, str(error)) from None
    if not isinstance(message, Request):
        raise RefusedError(Code.INVALID, "msgType: a frame goes from the twin to the controller")
    return message
