"""The operator API, put together."""

import re

from fastapi import APIRouter, FastAPI
from fastapi_offline import FastAPIOffline

from uavsim import __version__
from uavsim.api.bodies import add_error_handlers
from uavsim.api.guard import Guard, describe_token
from uavsim.api.operator import (
    autopilot,
    camera,
    connection,
    downloads,
    hub,
    logs,
    models,
    scenes,
    sensors,
)
from uavsim.api.operator.common import FAILURES
from uavsim.api.sign_in import SignIn
from uavsim.console.mount import Console
from uavsim.operator import Operator

# A browser can put no header on a WebSocket, an event stream or an image.
_TOKEN_IN_QUERY = re.compile(r"/hub/.*|/api/camera/.*")


def create_app(operator: Operator, token: str = "", console: Console | None = None) -> Guard:
    app: FastAPI = FastAPIOffline(
        title="uavsim operator API",
        summary="Connect to a simulator or a robot, drive it, and run models on it.",
        version=__version__,
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
    )
    add_error_handlers(app)
    if token:
        describe_token(app)

    def include(routes: APIRouter) -> None:
        app.include_router(routes, responses=FAILURES)

    include(connection.router(operator))
    include(scenes.router(operator))
    include(camera.router(operator))
    include(sensors.router(operator))
    include(autopilot.router(operator))
    include(models.router(operator))
    include(logs.router(operator))
    include(downloads.router(operator))
    include(hub.router(operator))

    if console is None:
        return Guard(app, token, _TOKEN_IN_QUERY)
    return Guard(console.beside(app), token, _TOKEN_IN_QUERY, SignIn(token) if token else None)
