"""The routes that connect a session, report on it and drive."""

from fastapi import APIRouter, Request, Response
from pydantic import Field

from uavsim import __version__
from uavsim.api.bodies import reply
from uavsim.api.operator.common import Addressed, ForAgent, Port, in_body, in_query
from uavsim.errors import UavsimError
from uavsim.operator import Operator
from uavsim.operator.backends.base import COMMANDS, REAL_ROBOT, SIMULATION
from uavsim.operator.events import Json, utc_now
from uavsim.operator.session import Session
from uavsim.operator.sessions import Target


class Connect(Addressed):
    runtime_mode: str = Field("", description="`real-robot`, or by default `unity-sim`.")
    host: str = Field("", description="Blank is this server's runtime. A robot must be named.")
    port: Port = Field(None, description="8000 for another machine's runtime, 5051 for a robot.")
    token: str = Field("", description="The token of a runtime at an address, if it has one.")
    addon_port: Port = Field(None, description="Of a robot's sensors and LEDs: 8765.")
    camera_port: Port = Field(None, description="Where a robot's frames arrive here: 5051.")


class DriveRequest(ForAgent):
    command: str = Field(description=", ".join(COMMANDS))


def _protocol(session: Session) -> Json:
    is_real = session.runtime_mode == REAL_ROBOT
    return {
        "runtimeMode": session.runtime_mode,
        "transport": "tcp" if is_real else "http-json-step",
        "host": session.host,
        "port": session.port,
        "encoding": "utf-8",
        "framing": "one command a write, no terminator" if is_real else "one JSON object a request",
        "sensorTelemetry": session.sensor_status()["endpointUrl"],
        "supportedCommands": COMMANDS,
    }


def router(operator: Operator) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["Sessions"])

    async def session_of(request: Request) -> Session:
        return (await Addressed.read(request)).session(operator)

    @routes.post("/connection/connect", **in_body(Connect, clientId="me", runtimeMode="unity-sim"))
    async def connect(request: Request) -> Response:
        """Connect, and only watch. If `tcpConnected` is false, see `lastError`; it keeps trying."""
        asked = await Connect.read(request)
        target = Target(asked.host, asked.port, asked.token, asked.addon_port, asked.camera_port)
        session = operator.sessions.resolve(asked.client_id, asked.runtime_mode or SIMULATION)
        return reply((await operator.sessions.connect(session, target)).status())

    @routes.post("/connection/disconnect", **in_body(Addressed))
    async def disconnect(request: Request) -> Response:
        """Stop what the session set going, and let go."""
        session = await session_of(request)
        await operator.sessions.disconnect(session)
        return reply(session.status())

    @routes.get("/connection/target", **in_query(Addressed))
    async def target(request: Request) -> Response:
        """Where the session last connected."""
        session = await session_of(request)
        return reply(
            {"host": session.host, "port": session.port, "runtimeMode": session.runtime_mode}
        )

    @routes.get("/status", **in_query(Addressed))
    async def status(request: Request) -> Response:
        """The session's link."""
        return reply((await session_of(request)).status())

    @routes.get("/health", **in_query(Addressed))
    async def health(request: Request) -> Response:
        """Link, camera and sensors. `status` is `degraded` while a wanted link is failing."""
        session = await session_of(request)
        sensors = session.sensor_status()
        is_failing = session.backend and (not session.connected or sensors["consecutiveFailures"])
        return reply(
            {
                "status": "degraded" if is_failing else "ok",
                "timestamp": utc_now(),
                "version": __version__,
                "control": session.status(),
                "camera": session.camera_status(),
                "sensors": sensors,
            }
        )

    @routes.get("/protocol", **in_query(Addressed))
    async def protocol(request: Request) -> Response:
        """How commands travel in the session's mode."""
        return reply(_protocol(await session_of(request)))

    @routes.post("/command", **in_body(DriveRequest, command="DirForward"))
    async def command(request: Request) -> Response:
        """A `Dir` command takes over from the autopilot, and lapses after 320 ms."""
        try:
            asked = await DriveRequest.read(request)
            await asked.session(operator).command(asked.command, asked.agent_id, "ui")
        except UavsimError as error:
            return reply({"sent": False, "error": str(error)}, 400)
        return reply({"sent": True, "error": None})

    return routes
