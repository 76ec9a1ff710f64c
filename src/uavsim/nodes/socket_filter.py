"""A Linux socket filter that lets in only this computer's packets, and those of named peers."""

import contextlib
import ctypes
import os
import socket
import struct
from collections.abc import Iterator, Sequence
from ipaddress import IPv4Address, IPv6Address
from pathlib import Path

Address = IPv4Address | IPv6Address

# From linux/filter.h, asm-generic/socket.h, linux/if_arp.h and linux/if_ether.h.
_SO_ATTACH_FILTER = 26
_LOAD_WORD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_PROTOCOL, _HARDWARE_TYPE = -0x1000, -0x1000 + 28
_NETWORK_HEADER = -0x100000
_LOOPBACK = 772
_ETHER_TYPES, _SOURCE_OFFSETS = {4: 0x0800, 6: 0x86DD}, {4: 12, 6: 8}
_KEEP_ALL, _DROP = 0xFFFFFFFF, 0


def _instruction(code: int, operand: int, skip_if_unequal: int = 0) -> bytes:
    return struct.pack("HBBI", code, 0, skip_if_unequal, operand & 0xFFFFFFFF)


def _keep_if(*words: tuple[int, int]) -> bytes:
    """Each pair is a place in the packet, and the value that it has to have."""
    tests = (
        _instruction(_LOAD_WORD, place) + _instruction(_JUMP_IF_EQUAL, value, 2 * left - 1)
        for (place, value), left in zip(words, range(len(words), 0, -1), strict=True)
    )
    return b"".join(tests) + _instruction(_RETURN, _KEEP_ALL)


def _keep_from(peer: Address) -> bytes:
    source = _NETWORK_HEADER + _SOURCE_OFFSETS[peer.version]
    words = enumerate(struct.iter_unpack("!I", peer.packed))
    return _keep_if(
        (_PROTOCOL, _ETHER_TYPES[peer.version]), *((source + 4 * i, word) for i, (word,) in words)
    )


def admit_only(sock: socket.socket, peers: Sequence[Address]) -> None:
    """What this computer sends to any of its own addresses arrives over loopback."""
    program = b"".join(
        [
            _keep_if((_HARDWARE_TYPE, _LOOPBACK)),
            *map(_keep_from, peers),
            _instruction(_RETURN, _DROP),
        ]
    )
    memory = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(memory))
    sock.setsockopt(socket.SOL_SOCKET, _SO_ATTACH_FILTER, header)


def _open_sockets() -> set[tuple[int, str]]:
    """Each one's descriptor and inode."""
    found = set()
    for link in Path("/proc/self/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            found.add((int(link.name), str(link.readlink())))
    return {(number, target) for number, target in found if target.startswith("socket:")}


@contextlib.contextmanager
def filtering_new_sockets(peers: Sequence[Address]) -> Iterator[None]:
    """Apply `admit_only` to the network sockets that a library opens within the block."""
    before = _open_sockets()
    yield
    for number, _ in _open_sockets() - before:
        try:
            sock = socket.socket(fileno=os.dup(number))
        except OSError:  # the library has closed it since
            continue
        with sock:
            if sock.family in (socket.AF_INET, socket.AF_INET6):
                admit_only(sock, peers)
