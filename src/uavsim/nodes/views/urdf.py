"""Rigs as URDF. It holds only boxes and cylinders, so a reader needs none of our files."""

from collections.abc import Iterable, Mapping
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from uavsim.geometry.pose import Pose
from uavsim.nodes.views.rigs import BASE_LINK, Rig, Solid


def joint_name(link_name: str) -> str:
    return f"{link_name}_joint"


def vehicle_urdf(name: str, rig: Rig) -> str:
    robot = Element("robot", name=name)
    _add_vehicle(robot, "", rig)
    return _text(robot)


def scene_urdf(root_frame: str, rigs: Mapping[str, Rig]) -> str:
    """One model of all the vehicles, whose links are named as their frames on the shared TF."""
    robot = Element("robot", name="scene")
    SubElement(robot, "link", name=root_frame)
    for name, rig in rigs.items():
        _add_joint(robot, root_frame, f"{name}/{BASE_LINK}", "floating")
        _add_vehicle(robot, f"{name}/", rig)
    return _text(robot)


def _text(robot: Element) -> str:
    indent(robot)
    return tostring(robot, encoding="unicode")


def _numbers(values: Iterable[float]) -> str:
    return " ".join(f"{round(value, 6) + 0.0:.7g}" for value in values)


def _add_joint(robot: Element, parent: str, child: str, kind: str) -> Element:
    joint = SubElement(robot, "joint", name=joint_name(child), type=kind)
    SubElement(joint, "parent", link=parent)
    SubElement(joint, "child", link=child)
    return joint


def _add_shape(element: Element, solid: Solid) -> None:
    SubElement(element, "origin", xyz=_numbers(solid.middle[:3]), rpy=_numbers(solid.middle[:2:-1]))
    geometry = SubElement(element, "geometry")
    if solid.shape == "box":
        SubElement(geometry, "box", size=_numbers(solid.size_m))
    else:
        radius, length = _numbers([solid.size_m[0] / 2]), _numbers([solid.size_m[2]])
        SubElement(geometry, "cylinder", radius=radius, length=length)


def _add_link(robot: Element, name: str, solids: Iterable[Solid]) -> Element:
    link = SubElement(robot, "link", name=name)
    for solid in solids:
        visual = SubElement(link, "visual")
        _add_shape(visual, solid)
        levels = [round(255 * min(max(part, 0.0), 1.0)) for part in solid.rgb]
        material = SubElement(visual, "material", name=f"paint_{bytes(levels).hex()}")
        SubElement(material, "color", rgba=_numbers([level / 255 for level in (*levels, 255)]))
    return link


def _add_vehicle(robot: Element, prefix: str, rig: Rig) -> None:
    base = _add_link(robot, prefix + BASE_LINK, rig.solids)
    hull = Solid("box", Pose(z_m=rig.body.height_m / 2), rig.body[:3], (0.0, 0.0, 0.0))
    _add_shape(SubElement(base, "collision"), hull)
    for link in rig.links:
        _add_link(robot, prefix + link.name, link.solids)
        joint = _add_joint(robot, prefix + link.parent, prefix + link.name, "continuous")
        SubElement(joint, "origin", xyz=_numbers(link.origin_m))
        SubElement(joint, "axis", xyz="0 1 0" if link.motion == "wheel" else "0 0 1")
