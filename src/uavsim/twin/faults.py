"""The error codes of a Status. docs/reference/twin.md lists them."""

from enum import IntEnum

from uavsim.errors import UavsimError
from uavsim.twin.messages import Fault


class Code(IntEnum):
    NONE = 0
    MALFORMED = 101
    INVALID = 102
    OVERSIZED = 103
    OUT_OF_STATE = 104
    REPEATED = 105
    BUSY = 106
    SCENE = 201
    SPAWN_POINT = 202
    NO_GPS = 203
    OTHER_SCENE = 204
    RECORD_ID = 301
    RECORDING = 302
    PLAYBACK = 303
    RULES = 304
    SILENT_LINK = 401
    GAP = 402
    SENSORS = 403
    SLOW_CONTROLLER = 404
    ABANDONED = 405
    EMERGENCY_STOP = 501
    INTERNAL = 900

    def fault(self, message: str) -> Fault:
        return Fault(code=self.value, message=message)


class RefusedError(UavsimError):
    """A message had no effect, and the session goes on."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.fault = code.fault(message)
