"""What a client asks to spawn: a robot, or a model without a drive, which becomes a solid."""

from pathlib import Path
from typing import NamedTuple

from uavsim.errors import InputError
from uavsim.importers.model_builder import ModelBuilder
from uavsim.importers.notes import Notes
from uavsim.importers.resources import Resources
from uavsim.importers.robots.drive_plugins import drive_kind, is_ros2_control
from uavsim.importers.robots.reading import NoDriveError, Robot, read_spawned_robot
from uavsim.importers.sdf_geometry import add_part, drawn_parts
from uavsim.importers.sdf_models import SdfReader
from uavsim.importers.xml_files import parse_plain_xml, read_xml
from uavsim.sim.world.model_text import encode_model
from uavsim.sim.world.models import Model


class StaticModel(NamedTuple):
    text: str  # the packed model
    warnings: list[str]


def read_entity(file: Path, text: str | None = None) -> Robot | StaticModel:
    """From URDF or SDF in `file`, or in `text`, which `file` then only names."""
    resources, notes = Resources(file), Notes()
    root = read_xml(file, resources) if text is None else parse_plain_xml(text, file)
    if root.tag != "robot":
        if not root.find("model"):
            raise root.error("should be a URDF <robot>, or an <sdf> that holds a <model>")
        model = SdfReader(resources, notes).document(root)
        if not any(drive_kind(one) or is_ros2_control(one) for one in model.plugins):
            builder = ModelBuilder(resources, notes)
            for link in model.links:
                for part in drawn_parts(link, builder):
                    add_part(builder, model.name, part, link.to_model)
            return _static(builder.build(), file, notes.warnings)
    try:
        return read_spawned_robot(root, resources)
    except NoDriveError as error:
        return _static(error.model, file, [f"{error} It stands still."])


def _static(model: Model, file: Path, warnings: list[str]) -> StaticModel:
    if not model.placements:
        raise InputError(f"{file}: has no visual and no collision shape")
    return StaticModel(encode_model(model), warnings)
