"""A vehicle's camera: its settings, where it sits, and how its pictures are packed."""

import math
from collections.abc import Mapping
from typing import Annotated, Literal, NamedTuple, Self, get_args

import numpy as np
import simplejpeg
from pydantic import Field

from uavsim.params import any_case, bounded
from uavsim.sim.descriptors import CameraMount, VehicleDescriptor
from uavsim.sim.randomness import Stream
from uavsim.sim.records import Array
from uavsim.sim.sensor_params import DeviceParams

ModeName = Literal["driver", "bumper", "chase", "spectator", "top_down"]
MODES = get_args(ModeName)
FormatName = Literal["RGB24", "RGBA32", "JPEG"]

# Width, height and JPEG quality.
PROFILES = {
    "performance": (640, 360, 72),
    "balanced": (960, 540, 84),
    "high": (1280, 720, 92),
    "ultra": (1600, 900, 96),
}
ProfileName = Literal["performance", "balanced", "high", "ultra"]
DEFAULT_SIDE = 96
LARGEST_SIDE = 4096
NARROWEST_FOV_DEG, WIDEST_FOV_DEG = 5, 160


class CameraParams(DeviceParams):
    enabled: bool = Field(True, alias="camera.enabled", description="Off, no frame is drawn.")
    profile: Annotated[ProfileName, any_case(*PROFILES)] | None = Field(
        None,
        alias="camera.profile",
        description="JPEG at 640×360 (quality 72), 960×540 (84), 1280×720 (92) or 1600×900 (96).",
    )
    format: Annotated[FormatName, any_case(*get_args(FormatName))] | None = Field(
        None,
        alias="camera.format",
        description="`RGB24` unless any agent names a profile or a JPEG quality.",
    )
    width: int | None = bounded(None, "camera.width", 1, LARGEST_SIDE, "96, or the profile's.")
    height: int | None = bounded(None, "camera.height", 1, LARGEST_SIDE, "96, or the profile's.")
    jpeg_quality: int | None = bounded(
        None, "camera.jpeg_quality", 1, 100, "Named alone, it implies the profile `high`."
    )
    mode: Annotated[ModeName, any_case(*MODES)] = Field(
        "driver", alias="camera.mode", description="The point of view."
    )
    vertical_fov_deg: float | None = bounded(
        None,
        "camera.fov_deg",
        NARROWEST_FOV_DEG,
        WIDEST_FOV_DEG,
        "Vertical; the vehicle's by default.",
    )
    noise: float = bounded(0.0, "camera.noise", 0, 128, "Standard deviation, in levels of 255.")
    info: bool | None = Field(
        None,
        alias="camera.info",
        description="Frames carry the camera's true intrinsics and pose. "
        "By default, on with depth, segmentation or instances.",
    )

    def over(self, defaults: Mapping[str, str]) -> Self:
        """A profile's size beats a vehicle's own."""
        sizes = ("camera.width", "camera.height") if self.profile else ()
        return super().over({key: text for key, text in defaults.items() if key not in sizes})


class Camera(NamedTuple):
    width: int
    height: int
    format: str
    jpeg_quality: int
    mode: str
    vertical_fov_deg: float | None
    noise: float
    info: bool | None = None


class Mount(NamedTuple):
    """A `MOUNT` record."""

    ahead_m: float
    left_m: float
    up_m: float
    yaw_rad: float
    pitch_rad: float
    roll_rad: float
    vertical_fov_rad: float
    onboard: bool


def choose_cameras(wishes: list[CameraParams]) -> list[Camera]:
    """Each agent's camera. Trainers name a profile on one agent and expect JPEG from them all."""
    shared = next((wish.profile for wish in wishes if wish.profile), None)
    if shared is None and any(wish.jpeg_quality for wish in wishes):
        shared = "high"
    cameras = []
    for wish in wishes:
        profile = wish.profile or shared
        width, height, quality = PROFILES[profile] if profile else (DEFAULT_SIDE, DEFAULT_SIDE, 92)
        cameras.append(
            Camera(
                wish.width or width,
                wish.height or height,
                wish.format or ("JPEG" if profile else "RGB24"),
                wish.jpeg_quality or quality,
                wish.mode,
                wish.vertical_fov_deg,
                wish.noise,
                wish.info,
            )
        )
    return cameras


def mount_for(vehicle: VehicleDescriptor, mode: str, vertical_fov_deg: float | None) -> Mount:
    length_m, height_m = vehicle.body.length_m, vehicle.body.height_m
    own = vehicle.camera or CameraMount(length_m / 2, height_m, 0.0, 68.0)
    size_m = max(length_m, 2.6 * height_m)
    # Ahead, left and up in metres; yaw and pitch in degrees.
    places = {
        "driver": (own.ahead_m, own.left_m, own.up_m, own.turn_deg, own.pitch_down_deg),
        "bumper": (0.49 * length_m, 0.0, 0.3 * min(height_m, own.up_m), 0.0, 0.0),
        "chase": (-1.9 * size_m, 0.0, height_m + 0.75 * size_m, 0.0, 17.0),
        "spectator": (1.25 * size_m, 1.05 * size_m, height_m / 2 + 0.95 * size_m, -140.0, 30.0),
        "top_down": (0.0, 0.0, height_m + 9.0 * length_m, 0.0, 90.0),
    }
    ahead_m, left_m, up_m, yaw_deg, pitch_deg = places[mode]
    onboard = mode in ("driver", "bumper")
    fov_deg = vertical_fov_deg or (own.vertical_fov_deg if onboard else 55.0)
    roll_deg = own.roll_deg if mode == "driver" else 0.0
    angles = (math.radians(angle) for angle in (yaw_deg, pitch_deg, roll_deg, fov_deg))
    return Mount._make((ahead_m, left_m, up_m, *angles, onboard))


def misaligned(mount: Mount, strength: float, stream: Stream) -> Mount:
    """The mount as a hand would have fitted it."""
    return mount._replace(
        pitch_rad=mount.pitch_rad + strength * math.radians(stream.within(4.0)),
        yaw_rad=mount.yaw_rad + strength * math.radians(stream.within(2.0)),
        roll_rad=mount.roll_rad + strength * math.radians(stream.within(2.0)),
        up_m=mount.up_m * (1 + strength * stream.within(0.1)),
    )


def focal_length_px(mount: Mount, height: int) -> float:
    return height / 2 / math.tan(mount.vertical_fov_rad / 2)


def camera_matrix(focal_px: float, width: int, height: int) -> Array:
    """The intrinsics as OpenCV and ROS have them. Pixel centres are whole numbers."""
    x_px, y_px = (width - 1) / 2, (height - 1) / 2
    return np.array([[focal_px, 0.0, x_px], [0.0, focal_px, y_px], [0.0, 0.0, 1.0]])


def pack(rgb: Array, camera: Camera) -> bytes:
    if camera.format == "JPEG":
        return bytes(simplejpeg.encode_jpeg(rgb, camera.jpeg_quality, colorsubsampling="420"))
    if camera.format == "RGBA32":
        return np.dstack([rgb, np.full(rgb.shape[:2], 255, np.uint8)]).tobytes()
    return rgb.tobytes()
