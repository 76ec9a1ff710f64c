"""What happens in sessions, for whoever listens: the hub, the logs, the console."""

import logging
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

Json = dict[str, Any]
Subscriber = Callable[[str, str, Json], None]  # client id, the event's name, its payload

CLAIM = "claim"  # as `command`, but before it is sent; a blank command starts the autopilot

_log = logging.getLogger(__name__)


def utc_text(moment: datetime) -> str:
    """A time as every reply and event gives it."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def iso_time(time_s: float) -> str:
    """From seconds since 1970."""
    return utc_text(datetime.fromtimestamp(time_s, UTC))


def utc_now() -> str:
    return utc_text(datetime.now(UTC))


class Events:
    """Sessions publish `status`, `sensorStatus`, `sensorTelemetry`, `incoming`, `claim`, `command`.

    Subscribers are called on the loop, so they must not block, nor change the payload.
    """

    def __init__(self) -> None:
        self._subscribers: dict[object, Subscriber] = {}

    def subscribe(self, callback: Subscriber) -> Callable[[], object]:
        """Returns the function that unsubscribes."""
        key = object()
        self._subscribers[key] = callback
        return lambda: self._subscribers.pop(key, None)

    def publish(self, client_id: str, name: str, payload: Json) -> None:
        for callback in list(self._subscribers.values()):
            try:
                callback(client_id, name, payload)
            except Exception:  # a full disk must not keep a stop from its vehicle
                _log.exception("a subscriber failed on the event %s", name)
