"""What the drive controllers of ros2_control say, in the files that its Gazebo plugin names."""

import math
from collections import defaultdict
from collections.abc import Iterator

from uavsim.errors import quoted
from uavsim.files.document import Node, read_document
from uavsim.importers.elements import Element
from uavsim.importers.notes import Notes
from uavsim.importers.resources import Resources
from uavsim.importers.robots.drive_plugins import DriveTag, in_degrees

# By a part of the controller's type.
_TYPES = {
    "diff_drive": "differential",
    "mecanum": "omni",
    "omni": "omni",
    "ackermann": "ackermann",
    "bicycle": "ackermann",
    "tricycle": "ackermann",
}
_CORNERS = ("front_{}_wheel_command_joint_name", "rear_{}_wheel_command_joint_name")
_TIMEOUTS = ("cmd_vel_timeout", "reference_timeout")
_MOST_LOCK_RAD = math.radians(89)


class _Parameters(dict[str, Node]):
    """One node's parameters, under dotted names."""

    def text(self, key: str) -> str:
        value = self[key].value if key in self else ""
        return value.strip() if isinstance(value, str) else ""

    def names(self, *keys: str) -> list[str]:
        values = [self[key].plain() for key in keys if key in self]
        return [
            str(one) for value in values for one in (value if isinstance(value, list) else [value])
        ]

    def number(self, key: str) -> float | None:
        """NaN and infinity set no limit."""
        if key not in self or (text := self.text(key)).lower().lstrip("+-.") in ("nan", "inf"):
            return None
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise self[key].error(f"{key}: should be a number, not {quoted(self[key].plain())}")
        return number

    def size(self, key: str) -> float | None:
        return abs(self.number(key) or 0.0) or None

    def is_off(self, key: str) -> bool:
        return self.text(key).lower() in ("false", "no", "off")


def _flattened(node: Node, prefix: str = "") -> Iterator[tuple[str, Node]]:
    for key, child in node.value.items() if isinstance(node.value, dict) else ():
        if isinstance(child.value, dict):
            yield from _flattened(child, f"{prefix}{key}.")
        elif child.value is not None:
            yield prefix + key, child


def controller_drives(plugin: Element, resources: Resources, notes: Notes) -> Iterator[DriveTag]:
    """The drive controllers in a plugin's `<parameters>` files. Namespaces do not count."""
    nodes: dict[str, _Parameters] = defaultdict(_Parameters)
    for named in plugin.all("parameters"):
        if (file := resources.find(named.text, named.file)) is None:
            raise named.error(resources.why_absent(named.text, named.file))
        for path, node in _flattened(read_document(file)):
            owner, _, key = path.partition(".ros__parameters.")
            nodes[owner.replace(".", "/").rpartition("/")[2]][key] = node
    types = {name: own["type"] for name, own in nodes.items() if "type" in own}
    for key, node in nodes["controller_manager"].items():
        if key.endswith(".type"):
            types[key.removesuffix(".type")] = node
    for name, node in types.items():
        if drive := next((_TYPES[part] for part in _TYPES if part in str(node.value)), None):
            yield _drive(DriveTag(node, drive), _Parameters(nodes["**"] | nodes[name]), notes)
        elif "broadcaster" not in str(node.value).lower():
            notes.left_out.append(str(node.error(f"{name}: is no drive, so it does not run")))


def _drive(tag: DriveTag, given: _Parameters, notes: Notes) -> DriveTag:
    for side, names in (("left", tag.left), ("right", tag.right)):
        names += given.names(f"{side}_wheel_names", *(key.format(side) for key in _CORNERS))
    steered, driven = ("rear", "front") if given.is_off("front_steering") else ("front", "rear")
    tag.others = given.names(
        "wheel_names", "traction_joints_names", "traction_joint_name", f"{driven}_wheels_names"
    )
    tag.steering = given.names(
        "steering_joints_names", "steering_joint_name", f"{steered}_wheels_names"
    )
    tag.base_frame, tag.odom_frame = given.text("base_frame_id"), given.text("odom_frame_id")
    tag.wheel_radius_m = given.size("wheel_radius") or given.size("kinematics.wheels_radius")
    tag.turns_about_base = any(given.size(f"kinematics.base_frame_offset.{axis}") for axis in "xy")
    for key, name in (
        ("drive.max_speed_mps", "linear.x.max_velocity"),
        ("drive.max_reverse_mps", "linear.x.min_velocity"),
        ("drive.max_sideways_mps", "linear.y.max_velocity"),
        ("drive.accel_mps2", "linear.x.max_acceleration"),
        ("drive.brake_mps2", "linear.x.max_deceleration"),
        ("drive.brake_mps2", "linear.x.min_acceleration"),
        ("drive.max_yaw_rate_degps", "angular.z.max_velocity"),
        ("drive.yaw_accel_degps2", "angular.z.max_acceleration"),
        ("steering.rate_degps", "steering.max_velocity"),
    ):
        axis, _, limit = name.rpartition(".")
        switch = "has_velocity_limits" if "velocity" in limit else "has_acceleration_limits"
        if (number := given.number(name)) is None or given.is_off(f"{axis}.{switch}"):
            continue
        size = max(-number, 0.0) if limit == "min_velocity" else abs(number) or None
        tag.limits.add(key, in_degrees(size) if "deg" in key else size, given[name])
    if lock_rad := given.size(key := "steering.max_position"):
        lock_deg = math.degrees(min(lock_rad, _MOST_LOCK_RAD))
        tag.limits.add("steering.max_angle_deg", lock_deg, given[key])
    for key, node in given.items():
        if key.startswith("traction.") or (key.endswith("max_jerk") and given.size(key)):
            notes.left_out.append(str(node.error(f"{key}: this limit is not simulated")))
        elif key in _TIMEOUTS:
            notes.left_out.append(str(node.error(f"{key}: uavsim's own timeout holds")))
    return tag
