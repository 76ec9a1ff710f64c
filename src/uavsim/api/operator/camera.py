"""The routes of the camera."""

import asyncio
import time
from collections.abc import AsyncIterator

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse
from pydantic import Field
from starlette.types import Receive, Scope, Send

from uavsim.api.operator.common import ForAgent, Routes, not_found
from uavsim.api.transports import queue_nothing
from uavsim.errors import InputError, UnavailableError
from uavsim.operator import Operator
from uavsim.operator.backends.pictures import squashed_png
from uavsim.operator.events import Json
from uavsim.operator.session import Session

MOST_STREAMS = 16
_FRAME_S = 1 / 12
_NO_FRAME = "There is no camera frame."
_FRESH = {"Cache-Control": "no-store"}
_PART = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n"


class ModelView(ForAgent):
    width: int = Field(84, ge=1, le=1024)
    height: int = Field(84, ge=1, le=1024)


async def _parts(session: Session, agent_id: str) -> AsyncIterator[bytes]:
    """A frame is fetched only once the last was taken, so a slow client just gets fewer."""
    while session.backend:
        yield b""  # this send waits for the reader, so that no frame grows old in waiting
        started_s = time.monotonic()
        try:
            jpeg = await session.jpeg(agent_id)
        except InputError:  # a new scene lacks the agent
            return
        if jpeg:
            yield _PART % (len(jpeg), jpeg)
        await asyncio.sleep(max(_FRAME_S - (time.monotonic() - started_s), _FRAME_S / 4))


class _Stream(StreamingResponse):
    """It counts itself among `open_streams` for as long as it lasts."""

    def __init__(self, parts: AsyncIterator[bytes], open_streams: set["_Stream"]) -> None:
        super().__init__(parts, 200, _FRESH, "multipart/x-mixed-replace; boundary=frame")
        self._open_streams = open_streams

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if len(self._open_streams) >= MOST_STREAMS:
            raise UnavailableError(f"The limit of {MOST_STREAMS} camera streams is reached.")
        queue_nothing(scope)
        self._open_streams.add(self)
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._open_streams.discard(self)


def router(operator: Operator) -> APIRouter:
    routes = Routes(operator, "Camera", "/api/camera", default_response_class=Response)
    open_streams: set[_Stream] = set()

    @routes.reading("GET", "/status")
    async def camera_status(session: Session) -> Json:
        """Whether frames are arriving."""
        return session.camera_status()

    @routes.reading("GET", "/snapshot")
    async def snapshot(asked: ForAgent, session: Session) -> Response:
        """The newest frame, as JPEG."""
        jpeg = await session.jpeg(asked.agent_id)
        return Response(jpeg, 200, _FRESH, "image/jpeg") if jpeg else not_found(_NO_FRAME)

    @routes.reading("GET", "/mjpeg")
    async def mjpeg(asked: ForAgent, session: Session) -> Response:
        """12 frames a second for an `<img>`, until the session disconnects."""
        if session.backend is None:
            return not_found(_NO_FRAME)
        await session.jpeg(asked.agent_id)  # refuses an unknown agent
        return _Stream(_parts(session, asked.agent_id), open_streams)

    @routes.reading("GET", "/model-view")
    async def model_view(asked: ModelView, session: Session) -> Response:
        """The driver's frame squashed to a model's size, as PNG."""
        if not session.connected:
            return not_found(_NO_FRAME)
        sensed = await session.require_backend().sense(await session.agent(asked.agent_id))
        if sensed.picture is None:
            return not_found(_NO_FRAME)
        png = await asyncio.to_thread(squashed_png, sensed.picture, asked.width, asked.height)
        return Response(png, 200, _FRESH, "image/png")

    return routes
