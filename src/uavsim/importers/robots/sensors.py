"""A robot's `<sensor>` tags, classic and new, as defaults for the sensors' parameters."""

import math
from dataclasses import dataclass, field

import numpy as np

from uavsim.errors import quoted
from uavsim.geometry.pose import Pose
from uavsim.geometry.transforms import matrix_of
from uavsim.importers.elements import Element
from uavsim.importers.notes import Notes
from uavsim.importers.robots.drive_plugins import plugin_name
from uavsim.importers.robots.findings import Findings
from uavsim.importers.robots.tree import Part
from uavsim.importers.sdf_models import SdfModel
from uavsim.sim.records import TICKS_PER_S, Array
from uavsim.sim.vehicles.urdf.description import MOST_LINKS, MOST_SENSORS, SensorKind

_DEPTHS = ("depth", "depth_camera", "rgbd", "rgbd_camera")
_KINDS: dict[str, SensorKind] = {
    **dict.fromkeys(("ray", "gpu_ray", "lidar", "gpu_lidar"), "lidar"),
    **dict.fromkeys(("camera", *_DEPTHS), "camera"),
    "imu": "imu",
}
_FRAME_TAGS = (
    *("camera/optical_frame_id", "gz_frame_id", "ignition_frame_id", "frame_id"),
    *("plugin/frame_name", "plugin/frameName"),
)
_HINTS = dict.fromkeys(("gps", "navsat"), ". The parameter gnss.enabled fits a receiver")
_OPTICAL = matrix_of(Pose(yaw_rad=-math.pi / 2, roll_rad=-math.pi / 2))
_MOST_TILT_RAD = math.radians(2.0)
_SAME_M, _SAME_TURN = 0.01, 0.02


class _UnusableError(Exception):
    """Why a sensor is left out."""


@dataclass
class FoundSensor:
    element: Element
    kind: SensorKind
    name: str
    frame: str
    to_model: Array
    findings: Findings = field(default_factory=Findings)
    rate_hz: float | None = None

    @property
    def rank(self) -> int:
        """Of several, the lowest is simulated: the lidar on `scan`, or a camera with depth."""
        if self.kind == "lidar":
            words = (one.text.replace("=", "/") for one in self.element.walk())
            return 0 if any(word.rpartition("/")[2] == "scan" for word in words) else 1
        return 0 if "depth.enabled" in self.findings.found else 1


def read_sensors(root: Part, models: list[SdfModel], notes: Notes) -> list[FoundSensor]:
    """The usable sensors, the usual one of each kind first. The first model is that of `root`."""
    found: list[FoundSensor] = []
    for number, model in enumerate(models, 1):
        if sum(len(link.sensors) for link in model.links) > MOST_LINKS:
            raise model.element.error(f"has more than the limit of {MOST_LINKS} sensors")
        for link, (element, to_link) in ((o, s) for o in model.links for s in o.sensors):
            written = element.value("@type")
            if not (kind := _KINDS.get(written)):
                reason = f"the type {quoted(written)} is not simulated{_HINTS.get(written, '')}"
                notes.leave_out(element, reason)
                continue
            if len(found) == MOST_SENSORS:
                raise element.error(f"a robot may have up to {MOST_SENSORS} usable sensors")
            name = element.name or link.name
            while any((one.kind, one.name) == (kind, name) for one in found):
                name = f"{link.name}/{name}"
            frame = next(filter(None, map(element.value, _FRAME_TAGS)), link.name).lstrip("/")
            sensor = FoundSensor(element, kind, name, frame, link.to_model @ to_link)
            _settle_frame(sensor, root, link.name, models[:number], notes)
            try:
                {"lidar": _read_lidar, "camera": _read_camera, "imu": _read_imu}[kind](
                    sensor, notes
                )
            except _UnusableError as error:
                notes.leave_out(element, str(error))
            else:
                found.append(sensor)
    found.sort(key=lambda sensor: sensor.rank)
    for sensor in found:
        if (usual := next(one for one in found if one.kind == sensor.kind)) is not sensor:
            reason = f"one {sensor.kind} is simulated, {quoted(usual.name)}. For this one, set"
            notes.leave_out(sensor.element, f"{reason} {sensor.kind}.sensor to {sensor.name!r}")
    return found


def _settle_frame(
    sensor: FoundSensor, root: Part, link: str, models: list[SdfModel], notes: Notes
) -> None:
    """Make sure that its frame exists, and where that is possible, that it is at the sensor.

    The first of `models` gave the tree, and the last one the sensor.
    """
    parts = {part.name: part for part in root.with_all_below()}
    is_urdf, is_camera = models[0].element.tag == "robot", sensor.kind == "camera"
    if not (part := parts.get(sensor.frame)):
        parts.get(link, root).add_frame(sensor.frame, _own_frame(sensor), sensor.element)
        if is_urdf:
            problem = f"its frame {quoted(sensor.frame)} is no link, so uavsim adds one."
            notes.warn(sensor.element.located(problem))
        return
    # A camera's frame may or may not be an optical one, so only its place counts.
    shared = np.s_[:3, 3] if is_camera else np.s_[:, :]
    if len(models) > 1:  # a URDF beside an SDF model says where the sensors are
        sensor.to_model[shared] = part.frame[shared]
    elif not is_urdf and part.name == link and _only_carries_a_sensor(part):
        part.frame = part.frame.copy()
        part.frame[shared] = sensor.to_model[shared]
    elif not (is_urdf or any(map(sensor.element.value, _FRAME_TAGS))):
        if not np.allclose(sensor.to_model, part.frame):
            sensor.frame = f"{link}/{sensor.name}"  # as Gazebo scopes it
            part.add_frame(sensor.frame, _own_frame(sensor), sensor.element)
    elif sensor.kind == "lidar":
        gaps = np.abs(sensor.to_model - part.frame)
        if gaps[:2, 3].max() > _SAME_M or gaps[:3, :3].max() > _SAME_TURN:
            problem = f"is not where its frame {quoted(part.name)} is, so its scans will not fit."
            notes.warn(sensor.element.located(problem))


def _own_frame(sensor: FoundSensor) -> Array:
    return sensor.to_model @ _OPTICAL if sensor.kind == "camera" else sensor.to_model


def _only_carries_a_sensor(part: Part) -> bool:
    is_fixed_leaf = part.parent is not None and part.kind == "fixed" and not part.children
    return is_fixed_leaf and len(part.link.sensors) == 1


def _rate_hz(element: Element, notes: Notes) -> float | None:
    if (rate_hz := element.number("update_rate", 0.0)) > TICKS_PER_S:
        notes.leave_out(element, f"it samples at {TICKS_PER_S} Hz, not at {rate_hz:g} Hz")
    return min(max(rate_hz, 0.01), TICKS_PER_S) if rate_hz > 0 else None


def _read_lidar(sensor: FoundSensor, notes: Notes) -> None:
    element, add = sensor.element, sensor.findings.add
    ray = element.find("lidar") or element.find("ray") or element
    scan = ray.find("scan/horizontal") or ray
    beams = round(min(scan.number("samples", 640) * scan.number("resolution", 1), 1e9))
    low_rad, high_rad = scan.number("min_angle", 0.0), scan.number("max_angle", 0.0)
    if not 0 <= high_rad - low_rad < math.tau + 0.1:
        raise scan.error("max_angle should be up to one turn above min_angle, in radians")
    fov_deg, up = min(math.degrees(high_rad - low_rad), 360.0), sensor.to_model[2, 2]
    tells_range = element.value("plugin/output_type").endswith("/Range") or any(
        word in plugin_name(one) for one in element.all("plugin") for word in ("range", "sonar")
    )
    if beams < 2 or fov_deg < 1 or tells_range:
        raise _UnusableError("it is a range finder. The parameter ultrasonic.enabled fits one")
    if abs(up) < math.cos(_MOST_TILT_RAD):
        raise _UnusableError("it is tilted, and only a level lidar is simulated")
    if (rings := ray.find("scan/vertical")) and rings.number("samples", 1) > 1:
        if not rings.number("min_angle", 0.0) <= 0 <= rings.number("max_angle", 0.0):
            raise _UnusableError("none of its rings is level")
        notes.leave_out(rings, "of a 3-D lidar, only one level ring is simulated")
    last_deg = math.degrees(low_rad) + fov_deg * (1 - (fov_deg == 360) / beams)
    first_deg = math.degrees(low_rad) if up > 0 else -last_deg
    add("lidar.enabled", "true", element)
    add("lidar.beams", beams, scan)
    add("lidar.fov_deg", fov_deg, scan)
    add("lidar.first_deg", None if math.isclose(first_deg, -fov_deg / 2) else first_deg, scan)
    add("lidar.min_m", ray.number("range/min", 0.0), ray.find("range") or ray)
    add("lidar.max_m", ray.number("range/max", 0.0), ray.find("range") or ray)
    add("lidar.noise_m", _noise(ray, "noise"), ray.find("noise") or ray)
    add("lidar.rate_hz", _rate_hz(element, notes), element)


def _noise(parent: Element, *paths: str, figure: str = "stddev") -> float | None:
    """The largest of some `<noise>` tags."""
    noises = [one for path in paths for one in parent.all(path)]
    live = (one for one in noises if "none" not in (one.value("@type"), one.value("type")))
    return max((one.number(figure, 0.0) for one in live), default=0.0) or None


def _read_camera(sensor: FoundSensor, notes: Notes) -> None:
    element, add = sensor.element, sensor.findings.add
    camera = element.find("camera") or element
    width, height = camera.number("image/width", 320), camera.number("image/height", 240)
    across_rad = camera.number("horizontal_fov", 1.047)
    if not (0 < across_rad < math.pi and width >= 1):
        raise camera.error("should have a width, and a horizontal_fov below π, in radians")
    add("camera.width", width, camera)
    add("camera.height", height, camera)
    add(
        "camera.fov_deg",
        math.degrees(2 * math.atan(math.tan(across_rad / 2) * height / width)),
        camera,
    )
    add("camera.noise", (share := _noise(camera, "noise")) and 255 * share, camera)
    sensor.rate_hz = _rate_hz(element, notes)
    if (lens := camera.find("distortion")) and any(lens.number(k, 0) for k in ("k1", "k2", "p1")):
        notes.leave_out(lens, "the camera is a pinhole")
    if element.value("@type") in _DEPTHS:
        add("depth.enabled", "true", element)
        add("depth.rate_hz", sensor.rate_hz, element)
        # The plugin only sees what the camera has not clipped, so the tightest bound holds.
        for end, clip, tightest in (("min", "near", max), ("max", "far", min)):
            paths = (
                f"plugin/{end}_depth",
                f"camera/depth_camera/clip/{clip}",
                f"camera/clip/{clip}",
            )
            bounds_m = {one: one.number("", 0.0) for path in paths for one in element.all(path)}
            if given := [one for one, bound_m in bounds_m.items() if bound_m]:
                source = tightest(given, key=bounds_m.__getitem__)
                add(f"depth.{end}_m", bounds_m[source], source)


def _read_imu(sensor: FoundSensor, notes: Notes) -> None:
    element, add = sensor.element, sensor.findings.add
    add("imu.enabled", "true", element)
    add("imu.rate_hz", _rate_hz(element, notes), element)
    for key, part, old in (
        ("imu.accel_{}_mps2", "linear_acceleration", "accel"),
        ("imu.gyro_{}_radps", "angular_velocity", "rate"),
    ):
        paths = [*(f"imu/{part}/{axis}/noise" for axis in "xyz"), f"imu/noise/{old}"]
        add(key.format("noise"), _noise(element, *paths), element)
        # Gazebo draws a bias about `bias_mean`, and then its sign.
        bias = (_noise(element, *paths, figure=f"bias_{one}") or 0.0 for one in ("mean", "stddev"))
        add(key.format("bias"), math.hypot(*bias) or None, element)
