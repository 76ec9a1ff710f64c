"""Reading a robot's files into the two settings of the vehicle `vehicle.urdf.v1`."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import ValidationError

from uavsim.errors import InputError
from uavsim.geometry.transforms import pose_from
from uavsim.importers.elements import Element
from uavsim.importers.model_builder import ModelBuilder
from uavsim.importers.notes import Notes
from uavsim.importers.resources import Resources
from uavsim.importers.robots.drive import Drive, read_drive
from uavsim.importers.robots.findings import Findings
from uavsim.importers.robots.looks import add_looks, simplified, visuals_of
from uavsim.importers.robots.sensors import FoundSensor, read_sensors
from uavsim.importers.robots.tree import Part, points_of, tree_of
from uavsim.importers.robots.urdf_models import urdf_model
from uavsim.importers.sdf_geometry import drawn_parts
from uavsim.importers.sdf_models import Attached, SdfModel, SdfReader, model_file
from uavsim.importers.xml_files import read_xml
from uavsim.params import Params, first_problem
from uavsim.sim.records import Array
from uavsim.sim.vehicles.urdf.description import Description, Link, Sensor
from uavsim.sim.vehicles.urdf.params import DESCRIPTION_KEY, LOOKS_KEY, SENSOR_PARAMS, RobotParams
from uavsim.sim.vehicles.urdf.vehicle import URDF_ROBOT
from uavsim.sim.world.model_text import encode_model
from uavsim.sim.world.models import Model

_SIZE_KEYS = ("body.length_m", "body.width_m", "body.height_m")
_NEARLY = 1.03


class NoDriveError(InputError):
    """The model has neither wheels nor a drive. `model` is its looks, in its root link's frame."""

    def __init__(self, message: str, model: Model) -> None:
        super().__init__(message)
        self.model = model


class Robot(NamedTuple):
    vehicle_id: str
    settings: dict[str, str]
    description: Description
    findings: Findings
    sensors: list[FoundSensor]
    notes: Notes

    @property
    def warnings(self) -> list[str]:
        return self.notes.warnings


def read_robot(
    files: Sequence[Path], arguments: Mapping[str, str] | None = None, folders: Sequence[Path] = ()
) -> Robot:
    """One URDF, xacro or SDF file; or a URDF, and an SDF model that adds its drive and sensors.

    `arguments` are xacro's, and `folders` are searched for packages and models.
    """
    if not 1 <= len(files) <= 2:
        raise InputError("a robot is one file, or a URDF and an SDF model")
    notes, read = Notes(), []
    for path in files:
        file = model_file(path, Resources(path, folders)) or path
        resources = Resources(file, folders)
        read.append((_model(read_xml(file, resources, arguments), resources, notes), resources))
    read.sort(key=lambda one: one[0].element.tag != "robot")
    models = [model for model, _ in read]
    if len(models) == 2 and [model.element.tag for model in models] != ["robot", "model"]:
        raise models[1].element.error("of a robot's two files, one is a URDF and one an SDF model")
    return _robot(models, read[0][1], notes, needs_drive=False)


def read_spawned_robot(root: Element, resources: Resources) -> Robot:
    """From a request's URDF or SDF. A model that cannot drive is a `NoDriveError`."""
    notes = Notes()
    return _robot([_model(root, resources, notes)], resources, notes, needs_drive=True)


def _model(root: Element, resources: Resources, notes: Notes) -> SdfModel:
    if root.tag == "robot":
        return urdf_model(root, notes)
    if root.tag != "sdf" or len(root.all("model")) != 1:
        hint = ". A world goes under `world.sdf`" if root.find("world") else ""
        raise root.error(f"should be a <robot>, or an <sdf> with one <model>{hint}")
    return SdfReader(resources, notes).document(root)


def _robot(models: list[SdfModel], resources: Resources, notes: Notes, needs_drive: bool) -> Robot:
    element, findings = models[0].element, Findings()
    builder, root = ModelBuilder(resources, notes), tree_of(models[0], notes)
    drawn = {part: drawn_parts(part.link, builder) for part in root.with_all_below()}
    solid_m = []
    for part, shapes in drawn.items():
        add_looks(part, shapes, builder)
        solid_m.append(points_of(part.link, part.link.collisions, builder))
        part.points_m = solid_m[-1] if len(solid_m[-1]) else points_of(part.link, shapes, builder)
    drive = read_drive(root, models, resources, notes, findings)
    if needs_drive and not drive.exists:
        raise NoDriveError(element.located("has no wheels and no drive"), builder.build())
    if not len(points_m := np.vstack(solid_m)):
        points_m = np.vstack([part.points_m for part in drawn])
    middle_m = _read_outline(points_m, drive, element, findings)
    sensors = read_sensors(root, models, notes)
    _check(findings, [RobotParams])
    for sensor in sensors:
        _check(sensor.findings, SENSOR_PARAMS)
    try:
        description = Description(
            version=1,
            name=models[0].name,
            links=tuple(
                _link(part, drawn.get(part, []), builder) for part in root.with_all_below()
            ),
            base_frame=drive.base.name,
            odom_frame=drive.odom_frame,
            origin_m=(0.0 - middle_m).round(9).tolist(),
            settings=findings.settings(),
            undecided=findings.undecided,
            sensors=tuple(map(_sensor, sensors)),
        )
    except ValidationError as error:
        raise element.error(first_problem(error).removeprefix(": ")) from None
    looks = simplified(builder.build(), -middle_m)
    # Both are always given, so that nothing of a scene's robot shows through an agent's.
    settings = {DESCRIPTION_KEY: description.text(), LOOKS_KEY: ""}
    if looks.surfaces:
        settings[LOOKS_KEY] = encode_model(looks)
    return Robot(URDF_ROBOT.id, settings, description, findings, sensors, notes)


def _read_outline(points_m: Array, drive: Drive, source: Element, findings: Findings) -> Array:
    """Add the body's size and the axle's place, and return the middle of the underside."""
    if len(points_m):
        low_m, high_m = points_m.min(axis=0), points_m.max(axis=0)
        low_m[2] = low_m[2] if drive.ground_m is None else drive.ground_m
        middle_m, size_m = np.append((low_m + high_m)[:2] / 2, low_m[2]), high_m - low_m
        radius_m, swept_m = (
            np.linalg.norm(points_m[:, :2] - centre_m[:2], axis=1).max()
            for centre_m in (middle_m, drive.pivot_m)
        )
        if math.pi * radius_m**2 < size_m[0] * size_m[1]:  # the circle is the tighter fit
            findings.add("body.round", "true", source)
            if swept_m < _NEARLY * radius_m:  # so that it can turn wherever it can stand
                radius_m, middle_m[:2] = swept_m, drive.pivot_m[:2]
            size_m[:2] = 2 * radius_m
        for key, side_m in zip(_SIZE_KEYS, size_m.tolist(), strict=True):
            findings.add(key, round(side_m, 5), source)
    else:
        middle_m = np.append(drive.pivot_m[:2], drive.ground_m or 0.0)
        for key in _SIZE_KEYS:
            findings.leave_to_user(key, source, "it has no collision or visual shapes")
    ahead_m, left_m, _ = (drive.pivot_m - middle_m).tolist()
    findings.add("drive.axle_ahead_m", ahead_m, source)
    findings.add("drive.axle_left_m", left_m, source)
    return middle_m


def _check(findings: Findings, groups: Sequence[type[Params]]) -> None:
    """A figure that is out of range, such as a size in millimetres, is left to the user."""
    for key, (text, source) in findings.found.items():
        for group in (group for group in groups if key in group.known_keys()):
            try:
                group.parse({key: text})
            except InputError as error:
                if group is not RobotParams:
                    raise source.error(str(error)) from None
                findings.leave_to_user(key, source, f"it gives {error}")


def _link(part: Part, drawn: list[Attached], builder: ModelBuilder) -> Link:
    visuals = tuple(visuals_of(part, drawn, builder))
    if not part.parent:
        return Link(name=part.name, visuals=visuals)
    return Link(
        name=part.name,
        parent=part.parent.name,
        joint=part.joint.name if part.joint else f"{part.name[:180]}_fixed_joint",
        kind=part.kind,
        origin=pose_from(np.linalg.inv(part.parent.frame) @ part.frame),
        axis=part.joint.axis.tolist() if part.joint and part.kind != "fixed" else (1.0, 0.0, 0.0),
        limits=part.limits,
        wheel_radius_m=part.wheel_radius_m,
        wheel_offset_m=part.wheel_offset_m,
        steers=part.steers,
        visuals=visuals,
    )


def _sensor(found: FoundSensor) -> Sensor:
    return Sensor(
        kind=found.kind,
        name=found.name,
        frame=found.frame,
        pose=pose_from(found.to_model),
        settings=found.findings.settings(),
        rate_hz=found.rate_hz,
    )
