"""Listening on the two ports and serving until a signal comes."""

import contextlib
import errno
import os
import signal
import socket
import threading
from collections.abc import Awaitable, Callable
from types import FrameType
from typing import TYPE_CHECKING

import uvicorn
from starlette.types import Receive, Scope, Send

from uavsim.api.access import is_loopback
from uavsim.api.app import create_app
from uavsim.api.operator.app import create_app as create_operator_app
from uavsim.api.transports import HttpProtocol
from uavsim.console.mount import Console
from uavsim.errors import InputError, UnavailableError
from uavsim.latency import favour_waiting_threads
from uavsim.operator import Operator
from uavsim.scenario.runtime.link import RuntimeLink

if TYPE_CHECKING:
    from uavsim.twin_service.watch import TwinWatch

USUAL_OPERATOR_PORT = 5210
_KEEP_ALIVE_S = 600  # a trainer may think for minutes between two steps
_GRACE_S = 2
_LARGEST_SOCKET_MESSAGE = 2**20

Hook = Callable[[], Awaitable[None]]


def _bind(host: str, port: int, variable: str) -> socket.socket:
    if not 0 <= port <= 65535:
        raise InputError(f"the port should be from 0 to 65535, not {port}")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        bound = socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            cure = f"stop the program that has it, or set {variable} to another"
            raise UnavailableError(f"port {port} is already in use; {cure}") from None
        raise UnavailableError(f"cannot listen on {host}:{port}: {error.strerror}") from None
    bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return bound


def _bind_operator(host: str, port: int | None) -> socket.socket:
    """A port that nobody named may be any, so that several servers run side by side."""
    if port is None:
        with contextlib.suppress(UnavailableError):
            return _bind(host, USUAL_OPERATOR_PORT, "UAVSIM_OPERATOR_PORT")
    return _bind(host, port or 0, "UAVSIM_OPERATOR_PORT")


class Listener:
    """The bound ports. Open it before any slow start-up, so that a busy one is reported at once."""

    def __init__(self, host: str, port: int, operator_port: int | None) -> None:
        self.token = os.environ.get("UAVSIM_API_TOKEN", "")
        if not (self.token or is_loopback(host)):
            raise InputError(
                f"listening on {host!r} lets other machines drive, so it needs a secret: "
                "set UAVSIM_API_TOKEN"
            )
        self._host, self._operator_named = host, operator_port is not None
        with contextlib.ExitStack() as opened:
            self._sockets = [
                opened.enter_context(_bind(host, port, "UAVSIM_API_PORT")),
                opened.enter_context(_bind_operator(host, operator_port)),
            ]
            self._opened = opened.pop_all()
        self.ports: tuple[int, ...] = tuple(bound.getsockname()[1] for bound in self._sockets)

    def serve(
        self,
        link: RuntimeLink,
        on_start: Hook,
        on_end: Hook | None = None,
        twin: "TwinWatch | None" = None,
    ) -> None:
        """Returns after SIGINT or SIGTERM. `on_start` runs on the loop, before any request."""
        port, operator_port = self.ports
        operator = Operator(link, (self._host, port))
        console = Console(operator, twin)
        apps = {
            port: create_app(link, self.token),
            operator_port: create_operator_app(operator, self.token, console, twin),
        }

        async def by_port(scope: Scope, receive: Receive, send: Send) -> None:
            await apps[scope["server"][1]](scope, receive, send)

        config = uvicorn.Config(
            by_port,
            http=HttpProtocol,
            lifespan="off",
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_S,
            ws_ping_interval=2.0,  # an operator whose cable is pulled must not go on driving
            ws_ping_timeout=3.0,
            ws_max_size=_LARGEST_SOCKET_MESSAGE,
        )
        shown = f"[{self._host}]" if ":" in self._host else self._host
        moved = not self._operator_named and operator_port != USUAL_OPERATOR_PORT
        why = f" (port {USUAL_OPERATOR_PORT} is in use)" if moved else ""
        greeting = (
            f"The runtime API is at http://{shown}:{port}/docs\n"
            f"The operator API is at http://{shown}:{operator_port}/docs{why}\n"
            f"uavsim is ready. Point a browser at http://{shown}:{operator_port}/"
        )

        async def end() -> None:
            await operator.close()
            await console.close()
            if on_end:
                await on_end()

        server = _Server(config, on_start, end, greeting)
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
            signal.signal(signal.SIGHUP, server.handle_exit)  # a closed terminal stops robots too
        favour_waiting_threads()
        with self._opened:
            server.run(self._sockets)


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, on_start: Hook, on_end: Hook, greeting: str) -> None:
        super().__init__(config)
        self._on_start, self._on_end, self._greeting = on_start, on_end, greeting

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await self._on_start()
        await super().startup(sockets)
        print(self._greeting, flush=True)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await self._on_end()  # first: it stops vehicles, and ends the streams that never would
        await super().shutdown(sockets)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Finish the requests in hand, but let no stalled client hold up the exit."""
        self.should_exit = True
        deadline = threading.Timer(_GRACE_S if self.started else 0, os._exit, [0])
        deadline.daemon = True
        deadline.start()
