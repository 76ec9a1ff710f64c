"""The routes of the sensors, their servo and the LED matrix."""

from collections.abc import Awaitable, Callable

import orjson
from fastapi import APIRouter, Request, Response
from pydantic import Field

from uavsim.api.json_io import reply
from uavsim.api.operator.common import ForAgent, Routes, in_body, not_found
from uavsim.errors import UavsimError
from uavsim.operator import Operator
from uavsim.operator.events import Json
from uavsim.operator.session import Session
from uavsim.robot.protocol import refusal_in


class Config(ForAgent):
    """Change the sensors' settings and the speeds. What is left out stays."""

    auto_scan_enabled: bool | None = None
    sample_interval_ms: int | None = Field(None, ge=10, le=10_000)
    scan_interval_sec: float | None = Field(None, ge=0, le=3600)
    scan_settle_ms: int | None = Field(None, ge=0, le=10_000)
    drive_speed_percent: int | None = Field(None, ge=0, le=100)
    camera_speed_percent: int | None = Field(None, ge=0, le=100)
    ultrasonic_servo_pin: int | None = Field(None, ge=0, le=40)


class Position(ForAgent):
    """Point the ultrasonic sensor."""

    angle_deg: float = Field(ge=0, le=180, description="180 is left, 90 ahead and 0 right.")
    disable_auto_scan: bool = True
    servo_pin: int | None = Field(None, ge=0, le=40)


class AutoScan(ForAgent):
    """Sweep the ultrasonic sensor from side to side, or end that."""

    enabled: bool


class Pattern(ForAgent):
    """Show a named picture."""

    pattern: str = Field(description="smile, forward, back, left, right, stop, heart or clear")


class Custom(ForAgent):
    """Show any picture."""

    frame_hex: str = Field(description="16 bytes in hexadecimal, one for each column.")


class Clear(ForAgent):
    """Turn the matrix off."""


# Each route, with the add-on's own path, the fields and an example of them.
_POSTS: dict[str, tuple[str, type[ForAgent], dict[str, object]]] = {
    "/sensors/config": ("/api/config", Config, {"driveSpeedPercent": 60}),
    "/sensors/ultrasonic/position": ("/api/ultrasonic/position", Position, {"angleDeg": 120}),
    "/sensors/ultrasonic/auto-scan": ("/api/ultrasonic/auto-scan", AutoScan, {"enabled": True}),
    "/led/pattern": ("/api/led/pattern", Pattern, {"pattern": "heart"}),
    "/led/custom": ("/api/led/custom", Custom, {"frameHex": "aa55" * 8}),
    "/led/clear": ("/api/led/clear", Clear, {}),
}


def _forwarder(
    operator: Operator, addon_path: str, kind: type[ForAgent]
) -> Callable[[Request], Awaitable[Response]]:
    async def forward(request: Request) -> Response:
        try:
            asked = await kind.read(request)
            session = asked.session(operator)
            fields = asked.model_dump(exclude=set(ForAgent.model_fields), exclude_none=True)
            if isinstance(angle := fields.get("angle_deg"), float) and angle.is_integer():
                fields["angle_deg"] = int(angle)
            agent_id = await session.agent(asked.agent_id)
            status, body = await session.require_backend().addon(addon_path, fields, agent_id)
        except UavsimError as error:
            return reply(
                {"sent": False, "statusCode": None, "body": None, "error": str(error)}, 400
            )
        problem = refusal_in(status, body) or None
        text = orjson.dumps(body).decode()
        outcome = {"sent": not problem, "statusCode": status, "body": text, "error": problem}
        return reply(outcome, 400 if problem else 200)

    return forward


def router(operator: Operator) -> APIRouter:
    routes = Routes(operator, "Sensors and LEDs")

    @routes.reading("GET", "/sensors/status")
    async def sensor_status(session: Session) -> Json:
        """Whether telemetry is arriving."""
        return session.sensor_status()

    @routes.reading("GET", "/sensors/latest")
    async def latest(asked: ForAgent, session: Session) -> Response:
        """The newest telemetry. `flat` has every value as text under its dotted key."""
        if session.connected and asked.agent_id:
            await session.agent(asked.agent_id)
        telemetry = await session.telemetry(asked.agent_id)
        return reply(telemetry) if telemetry else not_found("There is no telemetry yet.")

    for path, (addon_path, kind, example) in _POSTS.items():
        add = routes.post(
            path, name=kind.__name__, description=kind.__doc__, **in_body(kind, **example)
        )
        add(_forwarder(operator, addon_path, kind))
    return routes
