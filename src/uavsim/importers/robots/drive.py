"""A robot's drive, from its plugins and controllers, or else from where its wheels are."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from uavsim.errors import quoted
from uavsim.importers.elements import Element
from uavsim.importers.notes import Notes
from uavsim.importers.resources import Resources
from uavsim.importers.robots.controllers import controller_drives
from uavsim.importers.robots.drive_plugins import (
    DriveTag,
    frames_of,
    is_ros2_control,
    plugin_drive,
    plugin_name,
)
from uavsim.importers.robots.findings import Findings, Source, place_of
from uavsim.importers.robots.tree import Part, checked_name
from uavsim.importers.robots.wheels import ALONG, Wheels, find_wheels
from uavsim.importers.sdf_models import SdfModel
from uavsim.sim.records import Array

_TYPE = "drive.type"
_ONE_AXLE_M = 0.01
_BUILT_IN = ("jointstatepublisher", "odometrypublisher", "sensorssystem", "imusystem")
_ANYWAY = "With this parameter it drives along its root link's x all the same"


class Drive(NamedTuple):
    base: Part
    odom_frame: str
    pivot_m: Array  # the point that a twist is about, in the model's frame
    ground_m: float | None
    exists: bool  # whether it has wheels or a drive at all


def read_drive(
    root: Part, models: Sequence[SdfModel], resources: Resources, notes: Notes, findings: Findings
) -> Drive:
    """Add the `drive.*` and `steering.*` findings, apart from the axle's place."""
    plugins = [plugin for model in models for plugin in model.plugins]
    tags = _tags(plugins, resources, notes)
    joints = {part.joint.name: part for part in root.with_all_below() if part.joint}
    for tag in tags:
        for name in (name for name in (*tag.wheels, *tag.steering) if name not in joints):
            raise tag.source.error(f"the robot has no joint {quoted(name)}")
        for key, finding in tag.limits.found.items():
            findings.add(key, *finding)
    _read_command_limits(models, joints)
    driven = list(dict.fromkeys(joints[name] for tag in tags for name in tag.wheels))
    steering = list(dict.fromkeys(joints[name] for tag in tags for name in tag.steering))
    radius_m = next((tag.wheel_radius_m for tag in tags if tag.wheel_radius_m), None)
    wheels = find_wheels(root, [one for one in driven if one not in steering], steering, radius_m)
    source: Source = tags[0].source if tags else models[0].element
    base, odom_frame = _frames(root, tags, plugins, notes)
    drive, doubt = _tagged_type(tags, joints, wheels) if tags else _type_by_wheels(wheels)
    if not doubt and not np.allclose(base.frame[:3, :3], np.eye(3), atol=0.02):
        doubt = f"its base frame {quoted(base.name)} is turned against the root link. {_ANYWAY}"
    if doubt:
        findings.leave_to_user(_TYPE, source, doubt)
    else:
        findings.add(_TYPE, drive, source)
    # A differential drive turns about its driven wheels, and a steered one about the unsteered.
    axle = [one for one in wheels.fixed if one in driven and not wheels.steering] or wheels.fixed
    pivot_m = base.frame[:3, 3]
    if axle and not any(tag.turns_about_base for tag in tags):
        pivot_m = np.mean([one.centre_m for one in axle], axis=0)
    track_m = _read_geometry(wheels, axle, pivot_m, findings, source)
    _read_wheel_limits(driven or axle, tags, track_m, findings)
    for part in joints.values():
        if part.kind != "fixed" and not (part.wheel_radius_m or part.steers):
            notes.leave_out(part.element, "it stays rigid at zero, as arms, legs and casters do")
    return Drive(base, odom_frame, pivot_m, wheels.ground_m, bool(tags or axle or wheels.steered))


def _tags(plugins: list[Element], resources: Resources, notes: Notes) -> list[DriveTag]:
    tags = []
    for plugin in plugins:
        if tag := plugin_drive(plugin, notes):
            tags.append(tag)
        elif is_ros2_control(plugin):
            tags += controller_drives(plugin, resources, notes)
        elif not any(name in plugin_name(plugin) for name in _BUILT_IN):
            notes.leave_out(plugin, "this plugin is no drive that uavsim knows, and does not run")
    return tags


def _read_command_limits(models: Sequence[SdfModel], joints: dict[str, Part]) -> None:
    """`<ros2_control>` may bound a joint's commanded velocity."""
    for joint in (one for model in models for one in model.element.all("ros2_control/joint")):
        commands = (one for one in joint.all("command_interface") if one.name == "velocity")
        for bound in (param for one in commands for param in one.all("param")):
            if bound.name == "max" and joint.name in joints and bound.number("", 0.0) > 0:
                part = joints[joint.name]
                part.top_rate = min(part.top_rate, bound.number("", 0.0))


def _frames(
    root: Part, tags: list[DriveTag], plugins: list[Element], notes: Notes
) -> tuple[Part, str]:
    named = [(tag.base_frame, tag.odom_frame, tag.source) for tag in tags]
    named += [(*frames_of(one), one) for one in plugins if "odometrypublisher" in plugin_name(one)]
    odom_frame = next((checked_name(odom.lstrip("/"), at) for _, odom, at in named if odom), "odom")
    name, source = next(((base.lstrip("/"), at) for base, _, at in named if base), ("", None))
    base = next((part for part in root.with_all_below() if part.name == name), None)
    if source and not base:
        problem = f"{quoted(name)} is no link, so odometry is of {quoted(root.name)}."
        notes.warn(str(source.error(problem)))
    return base or root, odom_frame


def _tagged_type(tags: list[DriveTag], joints: dict[str, Part], wheels: Wheels) -> tuple[str, str]:
    """The type, or else why it is in doubt."""
    kinds = {"skid" if tag.drive == "differential" else tag.drive: tag for tag in tags}
    if len(kinds) > 1:
        return "", f"there is another kind of drive at {place_of([*kinds.values()][1].source)}"
    drive = tags[0].drive
    for tag in tags:
        for name in tag.wheels:
            if not (joints[name].wheel_radius_m or name in tag.steering):
                return "", f"the joint {quoted(name)} turns no wheel about a level axis. {_ANYWAY}"
        if tag.left and tag.right:
            left_m, right_m = (joints[names[0]].centre_m[1] for names in (tag.left, tag.right))
            if left_m <= right_m:
                return "", f"its left wheel is not on the left, where y is positive. {_ANYWAY}"
    if drive != "omni" and any(abs(one.axis[1]) < ALONG for one in wheels.fixed):
        return "", f"its wheels do not roll along x. {_ANYWAY}"
    if drive == "ackermann" and not (wheels.steering and wheels.fixed):
        return "", "it should have steering joints, and wheels that do not steer"
    driven_m = [joints[name].centre_m[0] for tag in tags for name in tag.wheels]
    if drive == "differential" and driven_m and np.ptp(driven_m) > _ONE_AXLE_M:
        return "skid", ""
    return drive, ""


def _type_by_wheels(wheels: Wheels) -> tuple[str, str]:
    fixed, no_tag = wheels.fixed, "it names no drive plugin or controller, and"
    if len(fixed) < 2:
        return (
            "",
            f"{no_tag} has fewer than two wheels that do not swivel. Arms and legs stay rigid",
        )
    places_m = np.array([one.centre_m[:2] for one in fixed])
    if all(abs(one.axis[1]) > ALONG for one in fixed):
        if wheels.steering:
            return "ackermann", ""
        if np.ptp(places_m[:, 0]) <= _ONE_AXLE_M < np.ptp(places_m[:, 1]):
            return "differential", ""
        return "", f"{no_tag} its {len(fixed)} wheels may be plain (skid) or mecanum (omni)"
    axes = np.array([one.axis[:2] for one in fixed])
    if len(fixed) > 2 and not wheels.steering and np.linalg.matrix_rank(axes, tol=0.1) == 2:
        return "omni", ""
    return "", f"{no_tag} its wheels do not roll along x. {_ANYWAY}"


def _read_geometry(
    wheels: Wheels, axle: list[Part], pivot_m: Array, findings: Findings, source: Source
) -> float:
    """The wheelbase, the steering's limits and the track, which it returns."""
    if not axle:
        return 0.0
    if steering := wheels.steering:
        places_m = np.array([one.frame[:2, 3] for one in steering]) - pivot_m[:2]
        wheelbase_m, track_m = float(places_m[:, 0].mean()), float(np.ptp(places_m[:, 1]))
        source = steering[0].element
        for part in steering:
            if part.kind == "revolute" and 0 < (most_rad := max(map(abs, part.limits))) < 1.55:
                # The inner wheel reaches its limit first.
                radius_m = abs(wheelbase_m) / math.tan(most_rad) + track_m / 2
                lock_deg = math.degrees(math.atan2(abs(wheelbase_m), radius_m))
                findings.add("steering.max_angle_deg", max(lock_deg, 1.0), part.element)
            if part.top_rate < math.inf:
                rate_degps = min(math.degrees(part.top_rate), 1e5)
                findings.add("steering.rate_degps", rate_degps, part.element)
    else:
        places_m, source = np.array([one.centre_m[:2] for one in axle]), axle[0].element
        wheelbase_m, track_m = np.ptp(places_m, axis=0).tolist()
        if any(abs(one.axis[1]) < ALONG for one in axle):  # omni wheels, in a ring
            radii_m = np.linalg.norm(places_m - places_m.mean(axis=0), axis=1)
            wheelbase_m, track_m = 0.0, 2 * float(radii_m.max())
    findings.add("drive.wheelbase_m", wheelbase_m, source)
    findings.add("drive.track_m", track_m, source)
    return track_m


def _read_wheel_limits(
    driven: list[Part], tags: list[DriveTag], track_m: float, findings: Findings
) -> None:
    """What the wheels can do bounds the speeds that no tag has bounded."""
    rims_mps = {one: one.top_rate * one.wheel_radius_m for one in driven if one.wheel_radius_m}
    if rims_mps and (rim_mps := min(rims_mps.values())) < 100:
        source = min(rims_mps, key=rims_mps.__getitem__).element
        findings.add("drive.max_wheel_mps", rim_mps, source)
        findings.add("drive.max_speed_mps", rim_mps, source)
        if track_m > _ONE_AXLE_M:
            yaw_rate_degps = min(math.degrees(2 * rim_mps / track_m), 2000)
            findings.add("drive.max_yaw_rate_degps", yaw_rate_degps, source)
    for tag in tags:
        findings.add("drive.accel_mps2", tag.rim_accel_mps2, tag.source)
        if tag.rim_accel_mps2 and track_m > _ONE_AXLE_M:
            yaw_degps2 = min(math.degrees(2 * tag.rim_accel_mps2 / track_m), 1e6)
            findings.add("drive.yaw_accel_degps2", yaw_degps2, tag.source)
