"""The one controller that the twin obeys, and what is sent to it."""

import logging
import math
import time

from uavsim.twin.faults import Code, RefusedError
from uavsim.twin_service.sockets import Peer

_log = logging.getLogger("uavsim.twin")


class ActiveController:
    def __init__(self) -> None:
        self.peer: Peer | None = None
        self.dropped = 0  # messages that this controller did not take
        self._heard_s = 0.0
        self._is_claimed = False

    def holds(self, peer: Peer) -> bool:
        return self.peer is not None and self.peer.name == peer.name

    def obeys(self, peer: Peer) -> bool:
        return self.holds(peer) and self._is_claimed

    def hear(self, peer: Peer) -> None:
        if self.holds(peer):
            self._heard_s = time.monotonic()

    def lend(self, peer: Peer) -> None:
        """Send statuses to a connection that has asked for nothing. It keeps nobody out."""
        if self._rival() is None:
            self.peer, self.dropped, self._is_claimed = peer, 0, False

    def claim(self, peer: Peer) -> bool:
        """True if the controller is a new one."""
        if self.obeys(peer):
            return False
        if rival := self._rival():
            raise RefusedError(Code.BUSY, f"another controller has the twin: {rival.name}")
        _log.info("the controller is %s", peer.name)
        self.peer, self.dropped, self._heard_s = peer, 0, time.monotonic()
        self._is_claimed = True
        return True

    def end_lease(self) -> None:
        """UDP has no goodbye, so a `stop` counts as one until its sender speaks again."""
        self._heard_s = -math.inf

    def release(self, peer: Peer) -> None:
        if self.holds(peer):
            _log.info("%s has left", peer.name)
            self.peer, self.dropped = None, 0

    def send(self, payload: bytes) -> None:
        if self.peer and not self.peer.send(payload):
            self.dropped += 1

    def _rival(self) -> Peer | None:
        if self.peer and self._is_claimed and not self.peer.gone(time.monotonic() - self._heard_s):
            return self.peer
        return None
