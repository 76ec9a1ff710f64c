"""The routes that connect a session, report on it and drive."""

from fastapi import APIRouter, Request, Response
from pydantic import Field

from uavsim import __version__
from uavsim.api.json_io import reply
from uavsim.api.operator.common import Addressed, ForAgent, Port, Routes, in_body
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


def router(operator: Operator) -> APIRouter:
    routes = Routes(operator, "Sessions")

    @routes.reading("POST", "/connection/connect", clientId="me", runtimeMode="unity-sim")
    async def connect(asked: Connect) -> Json:
        """Connect, and only watch. If `tcpConnected` is false, see `lastError`; it keeps trying."""
        target = Target(asked.host, asked.port, asked.token, asked.addon_port, asked.camera_port)
        session = operator.sessions.resolve(asked.client_id, asked.runtime_mode or SIMULATION)
        return (await operator.sessions.connect(session, target)).status()

    @routes.reading("POST", "/connection/disconnect")
    async def disconnect(session: Session) -> Json:
        """Stop what the session set going, and let go."""
        await operator.sessions.disconnect(session)
        return session.status()

    @routes.reading("GET", "/connection/target")
    async def target(session: Session) -> Json:
        """Where the session last connected."""
        return {"host": session.host, "port": session.port, "runtimeMode": session.runtime_mode}

    @routes.reading("GET", "/status")
    async def status(session: Session) -> Json:
        """The session's link."""
        return session.status()

    @routes.reading("GET", "/health")
    async def health(session: Session) -> Json:
        """Link, camera and sensors. `status` is `degraded` while a wanted link is failing."""
        sensors = session.sensor_status()
        is_failing = session.backend and (not session.connected or sensors["consecutiveFailures"])
        return {
            "status": "degraded" if is_failing else "ok",
            "timestamp": utc_now(),
            "version": __version__,
            "control": session.status(),
            "camera": session.camera_status(),
            "sensors": sensors,
        }

    @routes.reading("GET", "/protocol")
    async def protocol(session: Session) -> Json:
        """How commands travel in the session's mode."""
        is_real = session.runtime_mode == REAL_ROBOT
        framing = "one command a write, no terminator" if is_real else "one JSON object a request"
        return {
            "runtimeMode": session.runtime_mode,
            "transport": "tcp" if is_real else "http-json-step",
            "host": session.host,
            "port": session.port,
            "encoding": "utf-8",
            "framing": framing,
            "sensorTelemetry": session.sensor_status()["endpointUrl"],
            "supportedCommands": COMMANDS,
        }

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
