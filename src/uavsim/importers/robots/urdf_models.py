"""A URDF as the SDF model that Gazebo would make of it."""

from collections import defaultdict

import numpy as np

from uavsim.errors import quoted
from uavsim.importers.elements import Element
from uavsim.importers.notes import Notes
from uavsim.importers.poses import IDENTITY, sdf_pose, transform
from uavsim.importers.sdf_geometry import kind_of
from uavsim.importers.sdf_materials import standard_paint
from uavsim.importers.sdf_models import Attached, Joint, Link, SdfModel
from uavsim.sim.records import Array
from uavsim.sim.vehicles.urdf.description import LARGEST

URDF_COLOUR = "urdf_colour"  # the child of a converted visual, for what has no colour of its own

_JOINT_TYPES = ("fixed", "continuous", "revolute", "prismatic", "floating", "planar")
_REQUIRED = {
    "box": ("size",),
    "cylinder": ("radius", "length"),
    "capsule": ("radius", "length"),
    "sphere": ("radius",),
    "mesh": ("filename",),
}


def urdf_model(robot: Element, notes: Notes) -> SdfModel:
    """Its frame is that of the root link."""
    links, joints = _by_name(robot.all("link")), _by_name(robot.all("joint"))
    if not links:
        raise robot.error("has no <link>. If this file only holds macros, name one that uses them")
    frames = _frames(links, joints)
    model = SdfModel(robot.name, robot, plugins=robot.all("gazebo/plugin"))
    extensions = defaultdict(list)
    for gazebo in robot.all("gazebo"):
        extensions[reference := gazebo.value("@reference")].append(gazebo)
        for sensor in gazebo.all("sensor") if reference not in links else ():
            notes.leave_out(sensor, f"its reference {quoted(reference)} is no link")
    for sensor in robot.all("sensor"):
        notes.leave_out(sensor, "only a sensor inside <gazebo reference=...> is read")
    colours = {
        one.name: rgba
        for one in (*robot.all("link/visual/material"), *robot.all("material"))
        if (rgba := one.numbers("color/@rgba", 3, 4))
    }
    for name, link in links.items():
        own = extensions[name]
        paints = (standard_paint(one.value("material")) for one in own)
        usual = next((paint.rgb for paint in paints if paint), ())
        visuals = tuple(
            _attached(
                one,
                one.numbers("material/color/@rgba", 3, 4)
                or colours.get(one.value("material/@name"), usual),
            )
            for one in link.all("visual")
        )
        collisions = tuple(_attached(one, usual) for one in link.all("collision"))
        sensors = tuple(
            Attached(sensor, _sensor_pose(sensor, name, frames, joints))
            for gazebo in own
            for sensor in gazebo.all("sensor")
        )
        model.links.append(Link(name, link, frames[name], visuals, collisions, sensors))
    for name, joint in joints.items():
        parent, child = joint.value("parent/@link"), joint.value("child/@link")
        axis = np.array(joint.numbers("axis/@xyz", 3) or (1.0, 0.0, 0.0))
        axis /= np.abs(axis).max() or 1.0
        axis /= np.linalg.norm(axis) or 1.0
        model.joints.append(Joint(name, joint, parent, child, frames[child], axis))
    return model


def _sensor_pose(
    sensor: Element, link: str, frames: dict[str, Array], joints: dict[str, Element]
) -> Array:
    """In its link's frame."""
    pose, named = sdf_pose(sensor.find("pose")), sensor.value("pose/@relative_to")
    if not named:
        return pose
    if named not in frames and named in joints:
        named = joints[named].value("child/@link")
    if named not in (*frames, "__model__"):
        raise sensor.error(f"its pose is relative to {quoted(named)}, which is no link or joint")
    to_link: Array = np.linalg.inv(frames[link]) @ frames.get(named, IDENTITY) @ pose
    return to_link


def _by_name(elements: list[Element]) -> dict[str, Element]:
    named: dict[str, Element] = {}
    for element in elements:
        if first := named.get(element.name):
            raise element.error(f"has the name of the one at {first.file}:{first.line}")
        named[element.name] = element
    return named


def _origin(element: Element) -> Array:
    xyz_m, rpy_rad = (element.numbers(f"origin/@{key}", 3) or (0, 0, 0) for key in ("xyz", "rpy"))
    origin = element.find("origin") or element
    if max(map(abs, xyz_m)) > LARGEST:
        raise origin.error(f"xyz should be within ±{LARGEST:.0f} m")
    return transform(xyz_m, rpy_rad)


def _frames(links: dict[str, Element], joints: dict[str, Element]) -> dict[str, Array]:
    """Each link's matrix to the root. Anything but one tree is refused, as ROS refuses it."""
    hung: dict[str, Element] = {}
    children = defaultdict(list)
    for joint in joints.values():
        if joint.value("@type") not in _JOINT_TYPES:
            raise joint.error(f"its type should be one of {', '.join(_JOINT_TYPES)}")
        for end in ("parent", "child"):
            if (name := joint.value(f"{end}/@link")) not in links:
                raise joint.error(f"its {end} {quoted(name)} is no link")
        if name in hung:
            raise joint.error(f"its child already hangs on {quoted(hung[name].name)}")
        hung[name] = joint
        children[joint.value("parent/@link")].append(name)
    order = [name for name in links if name not in hung]
    if len(order) > 1:
        raise links[order[1]].error(f"no joint joins it to {quoted(order[0])}")
    frames = dict.fromkeys(order, IDENTITY)
    for parent in order:
        frames |= {name: frames[parent] @ _origin(hung[name]) for name in children[parent]}
        order += children[parent]
    for name in (name for name in links if name not in frames):
        raise hung[name].error("the joints form a loop")
    return frames


def _attached(part: Element, rgb: tuple[float, ...]) -> Attached:
    """A visual or a collision, with its geometry's attributes as SDF's elements."""
    if (kind := kind_of(part)) is None or kind.tag not in _REQUIRED:
        raise (kind or part).error("should be a box, a cylinder, a capsule, a sphere or a mesh")
    for key in _REQUIRED[kind.tag]:
        if not kind.value(f"@{key}"):
            raise kind.error(f"has no {key}")

    def beside(tag: str, text: str = "", *children: Element) -> Element:
        return Element(tag, {}, kind.file, kind.line, text, list(children))

    figures = (
        beside("uri" if key == "filename" else key, text.strip())
        for key, text in kind.attributes.items()
    )
    children = [
        beside("geometry", "", beside(kind.tag, "", *figures)),
        beside(URDF_COLOUR, " ".join(map(str, rgb[:3]))),
    ]
    return Attached(
        Element(part.tag, part.attributes, part.file, part.line, "", children), _origin(part)
    )
