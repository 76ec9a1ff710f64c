"""TCP and UDP on one port: who may talk, and how bytes come and go."""

import asyncio
import contextlib
import errno
import ipaddress
import re
import socket
import sys
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, cast

from uavsim.errors import InputError, UnavailableError, quoted
from uavsim.twin.framing import FRAMINGS, Framing, Oversized, Splitter, pack
from uavsim.twin_service.throttles import QuietLog

USUAL_PORT = 9000
MOST_UNSENT_BYTES = 32 * 2**20  # ten minutes of frames
MOST_CONNECTIONS = 8
LEASE_S = 2.0  # of silence, after which a UDP controller can be replaced
_UDP_BUFFER_BYTES = 4 * 2**20
_NAMES = {"localhost": ["127.0.0.1", "::1"]}
# How a browser opens: with any method, since a page that rebinds its name may choose it, or TLS.
_METHOD = rb"[-!#$%&'*+.^_`|~0-9A-Za-z]+"
_WEB = re.compile(_METHOD + rb" /|\x16\x03[\x01-\x04]")
_PERHAPS_WEB = re.compile(_METHOD + rb" ?|\x16\x03?")


class LinkOptions(NamedTuple):
    """Where the twin listens, who may connect, and how messages are framed."""

    host: str = "127.0.0.1"
    port: int | None = None  # None is the usual port or, if that is busy, a free one
    allow: Sequence[str] = ()  # addresses and networks; none is loopback
    framing: Framing = "json"
    reply_port: int = 0  # for UDP; 0 is the sender's own


class Peer(Protocol):
    """The other end of a TCP connection, or a UDP sender."""

    name: str
    host: str

    def send(self, payload: bytes) -> bool:
        """Send a message. False if one was dropped because the peer does not read."""

    def gone(self, silent_s: float) -> bool:
        """Whether another controller may take its place, after so long a silence."""


class Receiver(Protocol):
    """What `Sockets` hands its peers and their messages to."""

    @property
    def owes_replies(self) -> bool:
        """Whether a peer that has finished sending should be kept for more replies."""

    def connected(self, peer: Peer) -> None:
        """Take note of a new TCP peer."""

    def received(self, peer: Peer, piece: bytes | Oversized) -> None:
        """Handle one whole message."""

    def disconnected(self, peer: Peer) -> None:
        """Take note that a TCP peer has gone."""


def _networks(allow: Sequence[str]) -> list[ipaddress.IPv4Network | ipaddress.IPv6Network]:
    names = [name for item in allow for name in item.replace(",", " ").split()]
    networks = []
    for name in (part for given in names for part in _NAMES.get(given.lower(), [given])):
        try:
            networks.append(ipaddress.ip_network(name, strict=False))
        except ValueError:
            raise InputError(
                f"an allowed peer should be an address or a network, as in 192.168.1.20 or "
                f"192.168.1.0/24, not {quoted(name)}"
            ) from None
    return networks


def _is_loopback(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _bind_pair(host: str, port: int) -> tuple[socket.socket, socket.socket]:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with contextlib.ExitStack() as opened:
        tcp = opened.enter_context(socket.create_server((host, port), family=family))
        udp = opened.enter_context(socket.socket(family, socket.SOCK_DGRAM))
        udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _UDP_BUFFER_BYTES)
        udp.bind((host, tcp.getsockname()[1]))
        opened.pop_all()
    return tcp, udp


def _bind(host: str, port: int | None) -> tuple[socket.socket, socket.socket]:
    # A port that is free for TCP may be taken for UDP.
    for attempt in [port] if port else [USUAL_PORT if port is None else 0, *[0] * 20]:
        try:
            return _bind_pair(host, attempt)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise UnavailableError(
                    f"cannot listen on {host}:{attempt}: {error.strerror}"
                ) from None
    cure = "stop the program that has it, or set UAVSIM_TWIN_PORT to another"
    raise UnavailableError(f"port {port} is already in use; {cure}")


class Sockets:
    """The twin's TCP and UDP port. It binds at once, so that a busy one is reported early."""

    def __init__(self, options: LinkOptions) -> None:
        self.options, self._allowed = options, _networks(options.allow)
        for name, port in (("port", options.port or 0), ("reply port", options.reply_port)):
            if not 0 <= port <= 65535:
                raise InputError(f"the twin's {name} should be from 0 to 65535, not {port}")
        if options.framing not in FRAMINGS:
            raise InputError(
                f"the framing should be one of {', '.join(FRAMINGS)}, not {quoted(options.framing)}"
            )
        if not (self._allowed or _is_loopback(options.host)):
            raise InputError(
                f"listening on {options.host!r} lets other machines drive the twin, so name them: "
                "--allow ADDRESS"
            )
        self._tcp, self._udp = _bind(options.host, options.port)
        self.port: int = self._tcp.getsockname()[1]
        self.streams: set[_Stream] = set()
        self.refusals = QuietLog()
        self._opened = contextlib.ExitStack()
        self._opened.enter_context(self._tcp)
        self._opened.enter_context(self._udp)

    @property
    def greeting(self) -> str:
        """A sentence that says where the twin listens."""
        host = f"[{self.options.host}]" if ":" in self.options.host else self.options.host
        moved = self.options.port is None and self.port != USUAL_PORT
        why = f", as port {USUAL_PORT} is in use" if moved else ""
        return f"The twin listens on {host}:{self.port} (TCP and UDP){why}"

    async def start(self, receiver: Receiver) -> None:
        """Begin to pass peers and messages to `receiver`."""
        loop = asyncio.get_running_loop()
        server = await loop.create_server(lambda: _Stream(self, receiver), sock=self._tcp)
        self._opened.callback(server.close)
        self._udp.setblocking(False)
        loop.add_reader(self._udp, self._read_datagrams, receiver)
        self._opened.callback(loop.remove_reader, self._udp)

    def close(self) -> None:
        """Release the port, and drop every connection."""
        self._opened.close()
        for stream in list(self.streams):
            stream.transport.abort()

    def set_reading(self, reading: bool) -> None:
        """Pause or resume reading from TCP peers, to slow them down."""
        for stream in self.streams:
            stream.transport.resume_reading() if reading else stream.transport.pause_reading()

    def admits(self, host: str) -> bool:
        """Whether this address is allowed. A refusal is logged."""
        address = ipaddress.ip_address(host)
        listed = any(address in network for network in self._allowed)
        if listed or (address.is_loopback and not self._allowed):
            return True
        self.refusals.warn(f"refused {host}, which is not allowed; to let it in: --allow {host}")
        return False

    def _read_datagrams(self, receiver: Receiver) -> None:
        for _ in range(100):
            try:
                data, (host, port, *scope) = self._udp.recvfrom(65536)
            except OSError:
                return
            own = port == self.port and host in (self._udp.getsockname()[0], "127.0.0.1", "::1")
            if not own and self.admits(host):  # answering our own replies would never end
                address = (host, self.options.reply_port or port, *scope)
                receiver.received(_Sender(f"udp {host}:{address[1]}", self._udp, address), data)


class _Sender:
    def __init__(self, name: str, udp: socket.socket, address: tuple[Any, ...]) -> None:
        self.name, self._udp, self._address = name, udp, address
        self.host: str = address[0]

    def send(self, payload: bytes) -> bool:
        try:
            self._udp.sendto(payload, self._address)
        except OSError:
            return False
        return True

    def gone(self, silent_s: float) -> bool:
        return silent_s > LEASE_S


class _Stream(asyncio.Protocol):
    def __init__(self, sockets: Sockets, receiver: Receiver) -> None:
        self._sockets, self._receiver = sockets, receiver
        self._splitter = Splitter(sockets.options.framing)
        self._unsent: deque[bytes] = deque()
        self._unsent_bytes = 0
        self._blocked = self._ended = False
        self._opening: bytes | None = b""  # None once it cannot be a browser's
        self.name = self.host = ""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        address = transport.get_extra_info("peername")
        if not address or not self._sockets.admits(address[0]):
            self.transport.abort()
            return
        self.name, self.host = f"tcp {address[0]}:{address[1]}", address[0]
        if len(self._sockets.streams) >= MOST_CONNECTIONS:
            self._sockets.refusals.warn(f"refused {self.name}: {MOST_CONNECTIONS} are connected")
            self.transport.abort()
            return
        transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._sockets.streams.add(self)
        self._receiver.connected(self)

    def data_received(self, data: bytes) -> None:
        if self._opening is not None:
            opening = self._opening + data
            if _WEB.match(opening):  # else any web page could post commands
                self._sockets.refusals.warn(f"refused {self.name}: the twin's port is not for HTTP")
                self.transport.abort()
                return
            self._opening = opening[-2:] if _PERHAPS_WEB.fullmatch(opening) else None
        for piece in self._splitter.feed(data):
            self._receiver.received(self, piece)

    def eof_received(self) -> bool:
        if unfinished := self._splitter.unfinished:
            self._receiver.received(self, unfinished)
        self._ended = True
        self._close_when_answered()
        return True

    def _close_when_answered(self) -> None:
        """A peer that has sent all it had, as `nc -N` does, still gets its replies."""
        if not self.transport.is_closing() and (self._unsent or self._receiver.owes_replies):
            asyncio.get_running_loop().call_later(0.05, self._close_when_answered)
        else:
            self.transport.close()

    def connection_lost(self, exc: Exception | None) -> None:
        if self in self._sockets.streams:
            self._sockets.streams.remove(self)
            self._receiver.disconnected(self)

    def pause_writing(self) -> None:
        self._blocked = True

    def resume_writing(self) -> None:
        self._blocked = False
        while self._unsent and not self._blocked:
            self._unsent_bytes -= len(self._unsent[0])
            self.transport.write(self._unsent.popleft())

    def send(self, payload: bytes) -> bool:
        data, kept = pack(payload, self._sockets.options.framing), True
        if self._blocked:
            self._unsent.append(data)
            self._unsent_bytes += len(data)
            while self._unsent_bytes > MOST_UNSENT_BYTES:
                self._unsent_bytes -= len(self._unsent.popleft())
                kept = False
        elif not self.transport.is_closing():
            self.transport.write(data)
        return kept

    def gone(self, silent_s: float) -> bool:
        """A host that lost power closes nothing, but stops acknowledging our statuses."""
        if self._ended or self.transport.is_closing():
            return True
        if sys.platform != "linux" or silent_s <= LEASE_S:
            return False
        info = self.transport.get_extra_info("socket").getsockopt(
            socket.IPPROTO_TCP, socket.TCP_INFO, 3
        )
        return bool(info[2] >= 3)  # tcpi_retransmits
