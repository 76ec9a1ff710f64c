"""The one controller that the twin obeys, and what is sent to it."""

import logging
import time

from uavsim.twin.faults import Code, RefusedError
from uavsim.twin_service.sockets import Peer

_log = logging.getLogger("uavsim.twin")


class Seat:
    def __init__(self) -> None:
        self.peer: Peer | None = None
        self.dropped = 0  # messages that this controller did not take
        self._heard_s = 0.0

    def holds(self, peer: Peer) -> bool:
        return self.peer is not None and self.peer.name == peer.name

    def hear(self, peer: Peer) -> None:
        if self.holds(peer):
            self._heard_s = time.monotonic()

    def claim(self, peer: Peer) -> bool:
        """True if the controller is a new one."""
        if self.holds(peer):
            return False
        if self.peer and not self.peer.gone(time.monotonic() - self._heard_s):
            raise RefusedError(Code.BUSY, f"another controller has the twin: {self.peer.name}")
        _log.info("the controller is %s", peer.name)
        self.peer, self.dropped, self._heard_s = peer, 0, time.monotonic()
        return True

    def release(self, peer: Peer) -> None:
        if self.holds(peer):
            _log.info("%s has left", peer.name)
            self.peer, self.dropped = None, 0

    def send(self, payload: bytes) -> None:
        if self.peer and not self.peer.send(payload):
            self.dropped += 1
