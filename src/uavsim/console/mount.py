"""The console as an ASGI app. NiceGUI is imported only when a browser first asks for it."""

import asyncio
import contextlib
import importlib
from pathlib import Path
from typing import TYPE_CHECKING

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from uavsim.console.pages import PAGES
from uavsim.operator import Operator

if TYPE_CHECKING:
    from uavsim.twin_service.watch import TwinWatch

STATIC = Path(__file__).with_name("static")
# Nothing loads from another host, and no other site may frame the controls. Vue needs eval.
PAGE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
}
_PREFIXES = ("/_nicegui", "/console/")


class Console:
    """The console's ASGI app. A process can have only one, since NiceGUI has one app."""

    def __init__(self, operator: Operator, twin: "TwinWatch | None") -> None:
        self._operator, self._twin = operator, twin
        self._opening: asyncio.Task[ASGIApp] | None = None
        self._opened = contextlib.AsyncExitStack()

    def beside(self, api: ASGIApp) -> ASGIApp:
        async def either(scope: Scope, receive: Receive, send: Send) -> None:
            path = scope.get("path", "")
            app = self if path in PAGES or path.startswith(_PREFIXES) else api
            await app(scope, receive, send)

        return either

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in PAGE_HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        self._opening = self._opening or asyncio.create_task(self._open())
        app = await asyncio.shield(self._opening)
        await app(scope, receive, with_headers)

    async def _open(self) -> ASGIApp:
        # The import takes a second, in which vehicles must still be driven and stopped.
        site = await asyncio.to_thread(importlib.import_module, "uavsim.console.site")
        app: ASGIApp = await self._opened.enter_async_context(
            site.serving(self._operator, self._twin)
        )
        return app

    async def close(self) -> None:
        await self._opened.aclose()
