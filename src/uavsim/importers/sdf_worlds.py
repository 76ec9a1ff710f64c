"""A Gazebo world as one static model. Its x, y and z are east, north and up."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uavsim.errors import quoted
from uavsim.importers.elements import Element
from uavsim.importers.floors import floor_height_m
from uavsim.importers.model_builder import ModelBuilder, moved_model
from uavsim.importers.notes import Notes
from uavsim.importers.populations import members
from uavsim.importers.poses import IDENTITY, sdf_pose, transform
from uavsim.importers.resources import Resources
from uavsim.importers.sdf_geometry import add_part, drawn_parts, kind_of, plane_normal
from uavsim.importers.sdf_materials import sdf_paint
from uavsim.importers.sdf_models import MOST_PARTS, Attached, Link, Nested, SdfModel, SdfReader
from uavsim.importers.xml_files import read_xml
from uavsim.sim.records import Array
from uavsim.sim.world.models import Model

_HIGHEST_GROUND_M = 0.25  # a higher plane is a ceiling or a shelf
_LOST_M = 1000.0  # worlds that were saved from a running Gazebo hold such models
_DRIVE = re.compile(
    r"(diff|skid_?steer|tricycle|mecanum|omni).?drive|ackermann|planar.?move|tracked.?vehicle", re.I
)


class World(NamedTuple):
    file: Path
    model: Model
    floor_m: float  # the height in the file of what is our ground
    notes: Notes

    def report(self) -> list[str]:
        """What was read and what was left out, as plain lines."""
        model = self.model
        counts = f"{len(model.names)} models, {model.triangle_count} triangles"
        lines = [f"World {self.file}", f"Read: {counts}, {len(model.images)} textures"]
        if len(model.outermost_m):
            (west, south), (east, north) = model.outermost_m
            lines.append(
                f"  x from {west:.2f} to {east:.2f} m, y from {south:.2f} to {north:.2f} m"
            )
        if self.floor_m:
            lines.append(f"  its floor, at z = {self.floor_m:.3f} m, is moved to z = 0")
        lines += (f"  {name}" for name in model.names)
        left_out = set(self.notes.left_out)
        warnings = [line for line in self.notes.warnings if line not in left_out]
        for title, told in (("Left out:", self.notes.left_out), ("Warnings:", warnings)):
            lines += [title, *(f"  {line}" for line in told)] if told else []
        return lines


def _has_drive(plugins: Iterable[Element]) -> bool:
    return any(_DRIVE.search(f"{one.name} {one.value('@filename')}") for one in plugins)


def read_world(
    file: Path, arguments: Mapping[str, str] | None = None, folders: Iterable[Path] = ()
) -> World:
    """`arguments` are xacro's, and `folders` are searched first for models and packages."""
    resources = Resources(file, folders)
    return world_of(read_xml(file, resources, arguments), resources)


def world_of(root: Element, resources: Resources) -> World:
    """The first world of an SDF document, or else its models."""
    notes = Notes()
    reader, builder = SdfReader(resources, notes), ModelBuilder(resources, notes)
    element = _world_element(root, notes)
    world = reader.model(element)
    for plugin in world.plugins:
        notes.leave_out(plugin, "plugins are not run")
    things, room = [*world.nested], MOST_PARTS - world.weight
    for population in element.all("population"):
        things += (copies := members(population, reader, room))
        room -= len(copies) * copies[0].model.weight
    states = {one.name: one for one in element.all("state/model")}
    for change in (*element.all("state/insertions"), *element.all("state/deletions")):
        if change.children:
            raise change.error("is not read; save the world again from Gazebo")
    grounds_m = []
    for name, thing in _named(things):
        if _has_drive([*thing.model.plugins, *thing.element.all("plugin")]):
            notes.leave_out(thing.element, "it is a robot; name it as `vehicle.urdf`", warns=True)
            continue
        if not _is_static(thing):
            notes.leave_out(thing.element, "it is not static, but stands still here")
        for link, to_world, scale in _links(thing.model, thing.to_model, states.get(thing.name)):
            if abs(to_world[2, 3]) > _LOST_M:
                notes.leave_out(thing.element, "it has fallen or flown out of the world")
                continue
            for part in drawn_parts(link, builder):
                if _ground_m(part, to_world) is None or _is_textured(part, builder):
                    add_part(builder, name, part, to_world, scale)
            grounds_m += [_ground_m(part, to_world) for part in link.collisions]
    model = builder.build()
    floor_m = floor_height_m(model, [height_m for height_m in grounds_m if height_m is not None])
    return World(root.file, moved_model(model, transform((0.0, 0.0, -floor_m))), floor_m, notes)


def _world_element(root: Element, notes: Notes) -> Element:
    if root.tag == "robot":
        raise root.error("this is a URDF robot, and no world; name it as `vehicle.urdf`")
    if root.tag not in ("sdf", "gazebo") or not (root.find("world") or root.find("model")):
        raise root.error("should be an <sdf> that holds a <world> or a <model>")
    first, *others = root.all("world") or [Element("world", {}, root.file, root.line)]
    for other in others:
        notes.leave_out(other, f"only the first world, {quoted(first.name)}, is read", warns=True)
    first.children += root.all("model") * (not root.find("world"))
    return first


def _named(things: Iterable[Nested]) -> Iterator[tuple[str, Nested]]:
    """Gazebo Classic lets a model be included twice under one name."""
    counts: dict[str, int] = {}
    for thing in things:
        count = counts[thing.name] = counts.get(thing.name, 0) + 1
        yield thing.name if count == 1 else f"{thing.name}_{count}", thing


def _is_static(thing: Nested) -> bool:
    model = thing.model
    if thing.element.truth("static", model.element.truth("static")):
        return True
    if any(joint.parent == "world" for joint in model.joints):
        return True
    return not model.element.find("link") and all(map(_is_static, model.nested))


def _links(
    model: SdfModel, to_world: Array, state: Element | None
) -> Iterator[tuple[Link, Array, Array]]:
    """Each link, its pose in the world and the scale of its shapes, as a saved state has them."""
    if state is None:
        yield from ((link, to_world @ link.to_model, IDENTITY) for link in model.links)
        return
    to_world = sdf_pose(state.find("pose")) if state.find("pose") else to_world
    scale = transform(scale=state.numbers("scale", 3) or (1.0, 1.0, 1.0))
    poses = {one.name: one.find("pose") for one in state.all("link")}
    for link in model.links[: len(model.element.all("link"))]:
        pose = poses.get(link.name)
        yield link, sdf_pose(pose) if pose else to_world @ link.to_model, scale
    inner = {one.name.rpartition("::")[2]: one for one in state.all("model")}
    for nested in model.nested:
        yield from _links(nested.model, to_world @ nested.to_model, inner.get(nested.name))


def _ground_m(part: Attached, link_to_world: Array) -> float | None:
    """The height of a level plane that faces up. Gazebo's ground is one, and ours replaces it."""
    if (kind := kind_of(part.element)) is None or kind.tag != "plane":
        return None
    matrix = link_to_world @ part.to_link
    normal = matrix[:3, :3] @ plane_normal(kind)
    is_level = normal[2] > (1 - 1e-8) * np.linalg.norm(normal)
    return float(matrix[2, 3]) if is_level and matrix[2, 3] < _HIGHEST_GROUND_M else None


def _is_textured(part: Attached, builder: ModelBuilder) -> bool:
    paint = sdf_paint(part.element.find("material"), builder)
    return paint is not None and paint.image is not None
