"""A simulated KS0223 as its firmware and add-on see it. The caller gives the time."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import AliasGenerator, BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from uavsim.errors import InputError
from uavsim.params import first_problem
from uavsim.robot.firmware import Firmware
from uavsim.robot.protocol import AHEAD_DEG, WHEELS
from uavsim.scenario.runtime.scene import Scene
from uavsim.sim.camera import pack
from uavsim.sim.command import Command
from uavsim.sim.descriptors import LINE_KEYS, NO_ECHO_M, RANGE_KEY
from uavsim.sim.records import TICK_S, TICKS_PER_S
from uavsim.sim.vehicles.ks0223 import KS0223
from uavsim.sim.vehicles.led_matrix import FRAME_KEY, PATTERN_KEY

CAMERA_SETTINGS = (
    "camera.enabled=true",
    "camera.mode=driver",
    "camera.format=JPEG",
    "camera.width=320",
    "camera.height=240",
    "camera.jpeg_quality=80",
)
_CAMERA_TURNS = {"CamLeft": (-1, 0), "CamRight": (1, 0), "CamUp": (0, 1), "CamDown": (0, -1)}
_SWEEP = (("left_cm", 180.0), ("right_cm", 0.0), ("center_cm", AHEAD_DEG))
_SERVO_KEY = "ultrasonic.scan_servo_angle_deg"


class _Body(BaseModel):
    model_config = ConfigDict(
        alias_generator=AliasGenerator(validation_alias=to_camel),
        populate_by_name=True,
        allow_inf_nan=False,
    )


class _Config(_Body):
    auto_scan_enabled: bool = False
    sample_interval_ms: int = Field(50, ge=10, le=10_000)
    scan_interval_sec: float = Field(2.0, ge=0, le=3600)
    scan_settle_ms: int = Field(100, ge=0, le=10_000)
    drive_speed_percent: int = Field(80, ge=0, le=100)
    camera_speed_percent: int = Field(70, ge=0, le=100)
    ultrasonic_servo_pin: int = Field(5, ge=0, le=40)


class _Position(_Body):
    angle_deg: float = Field(ge=0, le=180)
    disable_auto_scan: bool = True


class _AutoScan(_Body):
    enabled: bool


class _Pattern(_Body):
    pattern: str


class _Frame(_Body):
    frame_hex: str


class EmulatedRobot:
    """The scene's primary agent. Nothing else drives it, and other vehicles stand still."""

    def __init__(self, scene: Scene, firmware: Firmware) -> None:
        if not scene.agents or scene.agents[scene.primary].vehicle is not KS0223:
            raise InputError(f"the scenario's primary vehicle should be {KS0223.id}; try maze")
        self._scene, self._index, self._firmware = scene, scene.primary, firmware
        self._simulation = scene.simulation
        self._config = _Config.model_validate({})
        self._pan = self._tilt = 0.0
        self._manual_deg = AHEAD_DEG
        self._led: dict[str, float | str] = {}
        self._scan: dict[str, float | None] = dict.fromkeys(name for name, _ in _SWEEP)
        self._sweep_step, self._measure_at_s = 0, math.inf
        self._sweep_at_s = self.sampled_s = 0.0
        self._sample = self._sense()

    @property
    def time_s(self) -> float:
        return self._scene.tick / TICKS_PER_S

    @property
    def is_completed(self) -> bool:
        return self._scene.observer.completed(self._index)

    @property
    def collisions(self) -> int:
        return int(self._simulation.state.bodies["collisions"][self._index])

    def pose(self) -> dict[str, float]:
        body = self._simulation.state.bodies[self._index]
        names = ("x_m", "y_m", "yaw_rad", "distance_m")
        return {name: float(body[name]) for name in names} | {
            "speed_mps": math.hypot(body["east_mps"], body["north_mps"]),
            "yaw_rate_radps": float(body["spin_z_radps"]),
        }

    def tick(self, now_s: float) -> None:
        config = self._config
        pan, tilt = _CAMERA_TURNS.get(self._firmware.camera, (0, 0))
        stride = config.camera_speed_percent / 100 * TICK_S  # at most, end to end in 2 s
        self._pan = min(max(self._pan + pan * stride, -1.0), 1.0)
        self._tilt = min(max(self._tilt + tilt * stride, -1.0), 1.0)
        left, right = WHEELS[self._firmware.drive(now_s)]
        channels = self._led | {
            "drive.left_pwm_norm": left * config.drive_speed_percent / 100,
            "drive.right_pwm_norm": right * config.drive_speed_percent / 100,
            "camera.pan_norm": self._pan,
            "camera.tilt_norm": self._tilt,
            "ultrasonic.servo_angle_deg": self._aim_deg(),
        }
        simulation = self._simulation
        simulation.commands[self._index] = simulation.encode(
            self._index, Command(extensions=channels)
        )
        simulation.advance(1)
        if self.time_s - self.sampled_s > config.sample_interval_ms / 1000 - TICK_S / 2:
            self._sample, self.sampled_s = self._sense(), self.time_s

    def _sense(self) -> Mapping[str, Any]:
        return self._simulation.states([self._index])[0].telemetry

    def _aim_deg(self) -> float:
        """Where the ultrasonic servo should be. A sweep measures left, right, then ahead."""
        if not self._config.auto_scan_enabled:
            return self._manual_deg
        if self.time_s < self._sweep_at_s:
            return AHEAD_DEG
        name, angle_deg = _SWEEP[self._sweep_step]
        if abs(self._sample[_SERVO_KEY] - angle_deg) > 1:
            self._measure_at_s = math.inf
        elif self.sampled_s >= self._measure_at_s:
            self._scan[name] = self._range_cm()
            self._sweep_step = (self._sweep_step + 1) % len(_SWEEP)
            if not self._sweep_step:
                self._sweep_at_s = self.time_s + self._config.scan_interval_sec
        elif math.isinf(self._measure_at_s):
            self._measure_at_s = self.time_s + self._config.scan_settle_ms / 1000
        return angle_deg

    def _range_cm(self) -> float | None:
        range_m: float = self._sample.get(RANGE_KEY, NO_ECHO_M)
        return round(range_m * 100, 1) if range_m < NO_ECHO_M else None

    def jpeg(self) -> bytes:
        cameras = self._simulation.cameras
        return pack(cameras.colours(np.array([self._index]))[0], cameras.camera_of(self._index))

    def telemetry(self) -> dict[str, Any]:
        sample, lines = self._sample, zip(("left", "center", "right"), LINE_KEYS[::2], strict=True)
        mode = "custom" if sample[PATTERN_KEY] == "custom" else "pattern"
        return {
            "ultrasonic": {
                "distance_cm": self._range_cm(),
                "scan": dict(self._scan),
                "scan_servo_angle_deg": round(sample[_SERVO_KEY]),
                "manual_angle_deg": self._manual_deg,
            },
            "tracking": {name: int(sample[key] > 0.5) for name, key in lines},
            "ir": {},
            "system": {"uptime_sec": self.sampled_s},
            "config": self._config.model_dump(),
            "led": {"mode": mode, "pattern": sample[PATTERN_KEY], "frame_hex": sample[FRAME_KEY]},
            "meta": {
                "emulated": True,
                "completed": self.is_completed,
                "collisions": self.collisions,
                "camera_pan_deg": sample["camera.pan_deg"],
                "camera_tilt_deg": sample["camera.tilt_deg"],
                **self.pose(),
            },
        }

    def post(self, path: str, body: Mapping[str, Any]) -> None:
        """Carry out a request to one of `ADDON_PATHS`, wholly or not at all."""
        try:
            self._post(path, {key: value for key, value in body.items() if value is not None})
        except ValidationError as error:
            raise InputError(first_problem(error)) from None

    def _post(self, path: str, body: dict[str, Any]) -> None:
        changes: dict[str, Any] = {}
        if path == "/api/config":
            changes = _Config.model_validate(body).model_dump(exclude_unset=True)
        elif path == "/api/ultrasonic/position":
            position = _Position.model_validate(body)
            self._manual_deg = position.angle_deg
            changes = {"auto_scan_enabled": False} if position.disable_auto_scan else {}
        elif path == "/api/ultrasonic/auto-scan":
            changes = {"auto_scan_enabled": _AutoScan.model_validate(body).enabled}
        elif path == "/api/led/custom":
            self._show({FRAME_KEY: _Frame.model_validate(body).frame_hex})
        elif path == "/api/led/pattern":
            self._show({PATTERN_KEY: _Pattern.model_validate(body).pattern})
        else:
            self._show({PATTERN_KEY: "clear"})
        self._config = self._config.model_copy(update=changes)

    def _show(self, led: dict[str, float | str]) -> None:
        self._simulation.encode(self._index, Command(extensions=led))  # refuses a bad one
        self._led = led
