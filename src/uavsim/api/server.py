"""Listening on a port and serving until a signal comes."""

import contextlib
import errno
import os
import socket
import threading
from collections.abc import Awaitable, Callable
from types import FrameType

import uvicorn

from uavsim.api.app import create_app
from uavsim.api.guard import is_loopback
from uavsim.errors import InputError, UnavailableError
from uavsim.scenario.link import RuntimeLink

_KEEP_ALIVE_S = 600  # a trainer may think for minutes between two steps
_GRACE_S = 2


class Listener:
    """A bound port. Open it before any slow start-up, so that a busy port is reported at once."""

    def __init__(self, host: str, port: int) -> None:
        self.token = os.environ.get("UAVSIM_API_TOKEN", "")
        if not 0 <= port <= 65535:
            raise InputError(f"the port should be from 0 to 65535, not {port}")
        if not (self.token or is_loopback(host)):
            raise InputError(
                f"listening on {host!r} lets other machines drive, so it needs a secret: "
                "set UAVSIM_API_TOKEN"
            )
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            self.socket = socket.create_server((host, port), family=family)
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                cure = "stop the program that has it, or set UAVSIM_API_PORT to another"
                raise UnavailableError(f"port {port} is already in use; {cure}") from None
            raise UnavailableError(f"cannot listen on {host}:{port}: {error.strerror}") from None
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        shown = f"[{host}]" if ":" in host else host
        self.url = f"http://{shown}:{self.socket.getsockname()[1]}"

    def serve(self, link: RuntimeLink, on_start: Callable[[], Awaitable[None]]) -> None:
        """Returns after SIGINT or SIGTERM. `on_start` runs on the loop, before any request."""
        config = uvicorn.Config(
            create_app(link, self.token),
            lifespan="off",
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_S,
        )
        with contextlib.closing(self.socket):
            _Server(config, on_start, self.url).run([self.socket])


class _Server(uvicorn.Server):
    def __init__(
        self, config: uvicorn.Config, on_start: Callable[[], Awaitable[None]], url: str
    ) -> None:
        super().__init__(config)
        self._on_start, self._url = on_start, url

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await self._on_start()
        await super().startup(sockets)
        print(f"uavsim is ready. Point a browser at {self._url}/docs", flush=True)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Finish the requests in hand, but let no stalled client hold up the exit."""
        self.should_exit = True
        deadline = threading.Timer(_GRACE_S if self.started else 0, os._exit, [0])
        deadline.daemon = True
        deadline.start()
