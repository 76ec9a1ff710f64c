"""The other computers that `ROS_STATIC_PEERS` lets in."""

import os
import re
import socket
from ipaddress import ip_address

from uavsim.errors import InputError, quoted
from uavsim.nodes.limits import MOST_PEER_ADDRESSES
from uavsim.nodes.socket_filter import Address

_FORM = "Give whole addresses or host names, split by ';', with no spaces, ports or subnets."
# The last part is no number: libc would take the slip 192.168.7720 for 192.168.30.40.
_HOST_NAME = re.compile(r"([\w-]+\.)*(?!(\d+|0x[\da-f]*)\.?$)[\w-]+\.?", re.ASCII | re.IGNORECASE)


def _addresses(peer: str) -> set[Address]:
    try:
        return {ip_address(peer)}
    except ValueError:
        if not _HOST_NAME.fullmatch(peer):
            raise InputError(f"ROS_STATIC_PEERS: {quoted(peer)} is no address. {_FORM}") from None
    try:
        return {ip_address(address[0]) for *_, address in socket.getaddrinfo(peer, None)}
    except (OSError, UnicodeError):
        raise InputError(f"ROS_STATIC_PEERS: no computer is called {quoted(peer)}.") from None


def static_peers() -> list[Address]:
    """Untidy text is refused, not mended, since the middleware reads the variable too."""
    names = filter(None, os.environ.get("ROS_STATIC_PEERS", "").split(";"))
    peers = {address for name in names for address in _addresses(name)}
    if len(peers) > MOST_PEER_ADDRESSES:
        raise InputError(f"ROS_STATIC_PEERS: more than {MOST_PEER_ADDRESSES} addresses.")
    return list(peers)
