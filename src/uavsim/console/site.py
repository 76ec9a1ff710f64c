"""The pages, their files and their feeds, put together."""

import contextlib
import functools
import importlib
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from fastapi import FastAPI, Request
from nicegui import run, ui
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Scope

from uavsim.console import downloads, feeds, theme, uploads
from uavsim.console.log_sending import free_twin, send_log
from uavsim.console.mount import STATIC
from uavsim.console.page_frame import PageFrame
from uavsim.console.pages import PAGES
from uavsim.console.tab import Tab
from uavsim.operator import Operator

if TYPE_CHECKING:
    from uavsim.twin_service.watch import TwinWatch

_BUILDERS = {
    path: importlib.import_module(f"uavsim.console.{page.package}.page").build
    for path, page in PAGES.items()
}
_RECONNECT_S = 30.0  # so long a tab keeps its page, and what was typed there, without a socket


class _Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "no-cache"  # their names stay when uavsim is updated
        return response


@contextlib.asynccontextmanager
async def serving(operator: Operator, twin: "TwinWatch | None") -> AsyncIterator[ASGIApp]:
    def page(request: Request) -> None:
        PageFrame(Tab(operator, twin), _BUILDERS, f"{request.url.path}?{request.url.query}")

    for path in PAGES:
        ui.page(path)(page)
    app = FastAPI(openapi_url=None)
    app.include_router(feeds.router(operator))
    app.include_router(downloads.router)
    send = functools.partial(send_log, operator.tools, twin)
    check = functools.partial(free_twin, operator.tools, twin)
    app.post("/console/drive-log")(uploads.receiver(send, check))
    app.post("/console/files")(uploads.receiver(uploads.add_own_files))
    app.mount("/console/static", _Files(directory=STATIC))
    run.setup = lambda: None  # its pool of processes is not used, and would start a child
    ui.run_with(
        app,
        title="uavsim",
        favicon=theme.LOGO,
        language="en-US",
        dark=None,
        reconnect_timeout=_RECONNECT_S,
        gzip_middleware_factory=None,
        show_welcome_message=False,
    )
    async with app.router.lifespan_context(app):
        yield app
