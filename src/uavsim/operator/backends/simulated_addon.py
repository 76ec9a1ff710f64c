"""The real robot's sensor and LED add-on, played on a simulated vehicle."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from uavsim.errors import InputError, UavsimError
from uavsim.operator.events import Json
from uavsim.robot.protocol import AHEAD_DEG
from uavsim.sim.command import Values
from uavsim.sim.descriptors import RANGE_KEY

_ANGLE_KEY = "ultrasonic.scan_servo_angle_deg"
_SERVO_CHANNEL = "ultrasonic.servo_angle_deg"
_SCAN_DEG = {"left": 150.0, "right": 30.0, "center": AHEAD_DEG}
_TRACKERS = {"left": 1, "center": 3, "right": 5}
# A command's channel, its reading, the degrees at full scale, and the way to turn.
_CAMERA_TURNS = {
    "CamLeft": ("camera.pan_norm", "camera.pan_deg", 90.0, -1),
    "CamRight": ("camera.pan_norm", "camera.pan_deg", 90.0, 1),
    "CamDown": ("camera.tilt_norm", "camera.tilt_deg", 45.0, -1),
    "CamUp": ("camera.tilt_norm", "camera.tilt_deg", 45.0, 1),
}
_FULL_TURN_DEG = 10.0  # for each command, at a camera speed of 100%


class SimulatedAddon:
    def __init__(
        self,
        telemetry: Callable[[str], Awaitable[Values]],
        set_accessories: Callable[[str, Values], Awaitable[None]],
    ) -> None:
        self._telemetry, self._set = telemetry, set_accessories
        self._config: Json = {
            "scan_interval_sec": 1.0,
            "scan_settle_ms": 450,
            "drive_speed_percent": 80,
            "camera_speed_percent": 100,
        }
        self._scanners: dict[str, asyncio.Task[None]] = {}
        self._scans: dict[str, dict[str, str]] = {}

    @property
    def drive_share(self) -> float:
        return float(self._config["drive_speed_percent"]) / 100

    async def _fitted(self, agent_id: str) -> Values:
        telemetry = await self._telemetry(agent_id)
        if _ANGLE_KEY not in telemetry:
            raise InputError(f"The vehicle of {agent_id!r} has no servos and no LED matrix.")
        return telemetry

    async def turn_camera(self, command: str, agent_id: str) -> None:
        """Each command turns it a little further, so `CamStop` has nothing to end."""
        if command in _CAMERA_TURNS:
            channel, key, full_deg, way = _CAMERA_TURNS[command]
            turn_deg = way * _FULL_TURN_DEG * self._config["camera_speed_percent"] / 100
            angle_deg = float((await self._fitted(agent_id))[key]) + turn_deg
            await self._set(agent_id, {channel: angle_deg / full_deg})

    async def handle(self, path: str, fields: Json, agent_id: str) -> Json:
        if path == "/api/config":
            if "auto_scan_enabled" in fields:
                await self._scan(agent_id, fields["auto_scan_enabled"])
            self._config |= fields
            return {"ok": True, "config": self._config}
        if path == "/api/ultrasonic/auto-scan":
            await self._scan(agent_id, fields["enabled"])
            return {"ok": True}
        await self._fitted(agent_id)
        if path == "/api/ultrasonic/position":
            if fields.get("disable_auto_scan", True):
                self.stop_scanning(agent_id)
            await self._set(agent_id, {_SERVO_CHANNEL: fields["angle_deg"]})
        elif path == "/api/led/custom":
            await self._set(agent_id, {"led.frame_hex": fields["frame_hex"]})
        else:
            await self._set(agent_id, {"led.pattern": fields.get("pattern", "clear")})
        return {"ok": True}

    async def look_ahead(self, agent_id: str) -> None:
        """A policy takes the range for the way ahead."""
        self.stop_scanning(agent_id)
        if (await self._telemetry(agent_id)).get(_ANGLE_KEY, AHEAD_DEG) != AHEAD_DEG:
            await self._set(agent_id, {_SERVO_CHANNEL: AHEAD_DEG})

    async def _scan(self, agent_id: str, enabled: bool) -> None:
        if enabled:
            await self._fitted(agent_id)
            self.stop_scanning(agent_id)
            self._scanners[agent_id] = asyncio.create_task(self._sweep(agent_id))
        elif agent_id in self._scanners:
            self.stop_scanning(agent_id)
            await self._set(agent_id, {_SERVO_CHANNEL: AHEAD_DEG})

    def stop_scanning(self, agent_id: str = "") -> None:
        """Of every agent, unless one is named."""
        for scanned in [known for known in self._scanners if agent_id in ("", known)]:
            self._scanners.pop(scanned).cancel()
            self._scans.pop(scanned, None)

    async def _sweep(self, agent_id: str) -> None:
        scan = self._scans[agent_id] = {}
        with contextlib.suppress(UavsimError):  # the agent or the link is gone
            while True:
                for side, angle_deg in _SCAN_DEG.items():
                    await self._set(agent_id, {_SERVO_CHANNEL: angle_deg})
                    await asyncio.sleep(max(0.05, self._config["scan_settle_ms"] / 1000))
                    telemetry = await self._fitted(agent_id)
                    has_arrived = abs(float(telemetry[_ANGLE_KEY]) - angle_deg) < 5
                    if has_arrived and RANGE_KEY in telemetry:
                        scan[f"ultrasonic.scan.{side}_cm"] = _centimetres(telemetry)
                await asyncio.sleep(self._config["scan_interval_sec"])
        del self._scanners[agent_id], self._scans[agent_id]

    def readings(self, agent_id: str, telemetry: Values) -> dict[str, str]:
        """The add-on's keys, for the sensors that the vehicle has."""
        flat = dict(self._scans.get(agent_id, ()))
        flat["config.drive_speed_percent"] = str(self._config["drive_speed_percent"])
        if RANGE_KEY in telemetry:
            flat["ultrasonic.distance_cm"] = _centimetres(telemetry)
        if _ANGLE_KEY in telemetry:
            flat["config.auto_scan_enabled"] = str(agent_id in self._scanners).lower()
        for side, number in _TRACKERS.items():
            if (level := telemetry.get(f"sensor.line_tracker.s{number}_norm")) is not None:
                flat[f"tracking.{side}"] = "1" if float(level) >= 0.5 else "0"
        return flat


def _centimetres(telemetry: Values) -> str:
    return f"{float(telemetry[RANGE_KEY]) * 100:.1f}"
