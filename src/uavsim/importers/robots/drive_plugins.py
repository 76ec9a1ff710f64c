"""What Gazebo's drive plugins say, classic and new."""

import math
from dataclasses import dataclass, field

from uavsim.importers.elements import Element
from uavsim.importers.notes import Notes
from uavsim.importers.robots.findings import Findings, Source
from uavsim.params import folded

# By a part of the plugin's file name. Those of the last row push the body, and drive no wheel.
_TYPES = {
    "diffdrive": "differential",
    "skidsteer": "skid",
    "ackerman": "ackermann",
    "tricycle": "ackermann",
    "mecanum": "omni",
    **dict.fromkeys(("planarmove", "velocitycontrol", "forcebasedmove"), "omni"),
}
_GZ_STEERING_LIMIT_RAD, _CLASSIC_LOCK_RAD = 0.5, 0.6  # the plugins' own defaults


@dataclass
class DriveTag:
    """One plugin's or controller's word on the drive. The lists hold names of joints."""

    source: Source
    drive: str
    left: list[str] = field(default_factory=list)
    right: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)  # driven wheels of no stated side
    steering: list[str] = field(default_factory=list)
    turns_about_base: bool = False  # and not about the middle of its wheels
    base_frame: str = ""
    odom_frame: str = ""
    wheel_radius_m: float | None = None
    rim_accel_mps2: float | None = None
    limits: Findings = field(default_factory=Findings)

    @property
    def wheels(self) -> list[str]:
        return [*self.left, *self.right, *self.others]


def in_degrees(angle_rad: float | None) -> float | None:
    return None if angle_rad is None else math.degrees(angle_rad)


def plugin_name(plugin: Element) -> str:
    """Its file's name, in a spelling that all versions of Gazebo share."""
    return folded(plugin.value("@filename"))


def drive_kind(plugin: Element) -> str:
    """The part of its name that makes it a drive, or nothing."""
    return next((part for part in _TYPES if part in plugin_name(plugin)), "")


def is_ros2_control(plugin: Element) -> bool:
    return "ros2control" in plugin_name(plugin)


class _Tags:
    """A plugin's children. ROS 1 spells them in camelCase, and the others in snake_case."""

    def __init__(self, plugin: Element) -> None:
        self._children = {folded(one.tag): one for one in reversed(plugin.children) if one.text}

    def first(self, *tags: str) -> Element | None:
        return next(
            (self._children[key] for key in map(folded, tags) if key in self._children), None
        )

    def text(self, *tags: str) -> str:
        return found.text if (found := self.first(*tags)) else ""

    def size(self, *tags: str) -> float | None:
        """A number without its sign. As in Gazebo classic, 0 sets no limit."""
        return (abs(found.number("", 0.0)) or None) if (found := self.first(*tags)) else None


def frames_of(plugin: Element) -> tuple[str, str]:
    """The base frame and the odometry frame that a plugin names."""
    tags = _Tags(plugin)
    base = tags.text("child_frame_id", "robot_base_frame")
    return base, tags.text("frame_id", "odometry_frame", "odom_frame")


def plugin_drive(plugin: Element, notes: Notes) -> DriveTag | None:
    """None for a plugin that is no drive."""
    if not (kind := drive_kind(plugin)):
        return None
    tag, tags = DriveTag(plugin, _TYPES[kind]), _Tags(plugin)
    for child in plugin.children:
        if (key := folded(child.tag)).endswith("joint") and key != "steeringwheeljoint":
            sides = {"steering": tag.steering, "hinge": tag.steering}
            sides |= {"left": tag.left, "right": tag.right, "": tag.others}
            next(names for word, names in sides.items() if word in key).append(child.text)
        elif key.endswith("jerk"):
            notes.leave_out(child, "jerk is not limited")
    tag.turns_about_base = tag.drive == "omni" and kind != "mecanum"
    tag.base_frame, tag.odom_frame = frames_of(plugin)
    diameter_m = tags.size("wheel_diameter")
    tag.wheel_radius_m = diameter_m / 2 if diameter_m else tags.size("wheel_radius")
    tag.rim_accel_mps2 = tags.size("max_wheel_acceleration", "wheel_acceleration")
    for key, *names in (
        ("max_speed_mps", "max_linear_velocity", "max_velocity", "max_speed"),
        ("accel_mps2", "max_linear_acceleration", "max_acceleration"),
        ("brake_mps2", "min_linear_acceleration", "min_acceleration", "max_wheel_deceleration"),
        ("max_yaw_rate_degps", "max_angular_velocity", "max_velocity"),
        ("yaw_accel_degps2", "max_angular_acceleration", "max_acceleration"),
    ):
        size = tags.size(*names)
        value = in_degrees(size) if "deg" in key else size
        tag.limits.add(f"drive.{key}", value, tags.first(*names) or plugin)
    if least := tags.first("min_linear_velocity", "min_velocity"):
        tag.limits.add("drive.max_reverse_mps", max(-least.number("", 0.0), 0.0), least)
    if kind == "ackerman":
        _read_lock(tag, plugin, tags)
    if any(part in plugin_name(plugin) for part in ("ackermanndrive", "tricycledrive")):
        notes.warn(
            plugin.located("takes angular.z as a steering angle. Here it is a yaw rate, in rad/s.")
        )
    rate_radps = tags.size("max_steering_speed", "steering_speed")
    tag.limits.add("steering.rate_degps", in_degrees(rate_radps), plugin)
    return tag


def _read_lock(tag: DriveTag, plugin: Element, tags: _Tags) -> None:
    name, source = plugin_name(plugin), tags.first("steering_limit", "max_steer") or plugin
    if "ackermannsteering" in name:  # its tightest radius is the wheelbase over the limit's sine
        limit_rad = min(tags.size("steering_limit") or _GZ_STEERING_LIMIT_RAD, math.pi / 2)
        lock_rad = math.atan(math.sin(limit_rad))
    elif "ackermanndrive" in name:
        lock_rad = tags.size("max_steer") or _CLASSIC_LOCK_RAD
    else:
        return
    tag.limits.add("steering.max_angle_deg", math.degrees(lock_rad), source)
