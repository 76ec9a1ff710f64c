"""The operator API, put together."""

import errno
import re

from fastapi import Depends, FastAPI, Request, Response
from fastapi_offline import FastAPIOffline

from uavsim import __version__
from uavsim.api.access import Guard, describe_token
from uavsim.api.json_io import FAILURES, add_error_handlers, reply
from uavsim.api.operator import (
    autopilot,
    camera,
    connection,
    downloads,
    fleet,
    hub,
    logs,
    models,
    recordings,
    scenes,
    sensors,
)
from uavsim.api.operator.common import refuse_stray_address
from uavsim.api.sign_in import SignIn
from uavsim.console.mount import Console
from uavsim.operator import Operator
from uavsim.paths import home_dir
from uavsim.twin_service.watch import TwinWatch

# A browser can put no header on a WebSocket, an event stream or an image.
_TOKEN_IN_QUERY = re.compile(r"/hub/.*|/api/camera/.*")
_DISK_ERRORS = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.EIO}


def disk_failure(_request: Request, error: Exception) -> Response:
    """A full, read-only or failing disk is no fault of the server's, whichever route meets it."""
    if not (isinstance(error, OSError) and error.errno in _DISK_ERRORS):
        raise error
    return reply({"error": f"Cannot use {error.filename or home_dir()}: {error.strerror}."}, 503)


def create_app(
    operator: Operator,
    token: str = "",
    console: Console | None = None,
    twin: TwinWatch | None = None,
) -> Guard:
    app: FastAPI = FastAPIOffline(
        title="uavsim operator API",
        summary="Connect to a simulator or a robot, drive it, and run models on it.",
        version=__version__,
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
    )
    add_error_handlers(app)
    app.add_exception_handler(OSError, disk_failure)
    if token:
        describe_token(app)

    guards = [Depends(refuse_stray_address)]
    parts = (connection, scenes, camera, sensors, autopilot, fleet, models, logs, downloads, hub)
    for router in (*(part.router(operator) for part in parts), recordings.router(twin)):
        app.include_router(router, responses=FAILURES, dependencies=guards)

    if console is None:
        return Guard(app, token, _TOKEN_IN_QUERY)
    return Guard(console.beside(app), token, _TOKEN_IN_QUERY, SignIn(token) if token else None)
