"""From a controller's bytes to what it asks for, or to the code of its mistake."""

import re

from uavsim.errors import InputError
from uavsim.twin.codec import LARGEST_MESSAGE_BYTES, decode, from_json
from uavsim.twin.faults import Code, RefusedError
from uavsim.twin.framing import Oversized
from uavsim.twin.messages import Command, DriveData, InitConfig

Request = InitConfig | Command | DriveData

_INIT = re.compile(rb'"msgType"\s*:\s*"init"', re.IGNORECASE)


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
        raise RefusedError(Code.INVALID, str(error)) from None
    if not isinstance(message, Request):
        raise RefusedError(Code.INVALID, "msgType: a frame goes from the twin to the controller")
    return message
