"""Rigs as URDF. A built-in one holds only boxes and cylinders, so a reader needs no files."""

from collections.abc import Iterable, Mapping
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from uavsim.geometry.pose import Pose
from uavsim.nodes.views.rigs import BASE_LINK, Rig, Solid
from uavsim.sim.vehicles.urdf.description import Description, Visual
from uavsim.sim.world.surfaces import Colour

_UNRATED = {"effort": "0", "velocity": "0"}  # URDF demands these of a limit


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
        # A described robot may have a joint of the usual name.
        joint = f"{name}/{'uavsim_floating_joint' if rig.described else joint_name(BASE_LINK)}"
        _add_joint(robot, root_frame, rig.frame(name), "floating", joint)
        _add_vehicle(robot, rig.frame(name, ""), rig)
    return _text(robot)


def _text(robot: Element) -> str:
    indent(robot)
    return tostring(robot, encoding="unicode")


def _numbers(values: Iterable[float]) -> str:
    return " ".join(f"{round(value, 6) + 0.0:.7g}" for value in values)


def _add_joint(robot: Element, parent: str, child: str, kind: str, name: str = "") -> Element:
    joint = SubElement(robot, "joint", name=name or joint_name(child), type=kind)
    SubElement(joint, "parent", link=parent)
    SubElement(joint, "child", link=child)
    return joint


def _add_origin(element: Element, pose: Pose) -> None:
    SubElement(element, "origin", xyz=_numbers(pose[:3]), rpy=_numbers(pose[:2:-1]))


def _add_shape(element: Element, solid: Solid) -> None:
    _add_origin(element, solid.middle)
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
        _add_paint(visual, solid.rgb)
    return link


def _add_paint(visual: Element, rgb: Colour) -> None:
    levels = [round(255 * min(max(part, 0.0), 1.0)) for part in rgb]
    material = SubElement(visual, "material", name=f"paint_{bytes(levels).hex()}")
    SubElement(material, "color", rgba=_numbers([level / 255 for level in (*levels, 255)]))


def _add_visual(link: Element, own: Visual) -> None:
    visual = SubElement(link, "visual")
    _add_origin(visual, own.pose)
    radius = _numbers([own.size[0] / 2])
    figures = {
        "box": {"size": _numbers(own.size)},
        "cylinder": {"radius": radius, "length": _numbers(own.size[2:])},
        "sphere": {"radius": radius},
        "mesh": {"filename": own.uri, "scale": " ".join(map(str, own.size))},
    }
    SubElement(SubElement(visual, "geometry"), own.shape, figures[own.shape])
    if own.rgb:
        _add_paint(visual, own.rgb)


def _add_described(robot: Element, prefix: str, described: Description) -> None:
    for link in described.links:
        element = SubElement(robot, "link", name=prefix + link.name)
        for visual in link.visuals:
            _add_visual(element, visual)
        if link.parent and link.joint:
            ends = prefix + link.parent, prefix + link.name
            joint = _add_joint(robot, *ends, link.kind, prefix + link.joint)
            _add_origin(joint, link.origin)
            if link.kind != "fixed":
                SubElement(joint, "axis", xyz=_numbers(link.axis))
            if link.kind in ("revolute", "prismatic"):
                lower, upper = map(str, link.limits)
                SubElement(joint, "limit", _UNRATED, lower=lower, upper=upper)


def _add_vehicle(robot: Element, prefix: str, rig: Rig) -> None:
    if rig.described:
        _add_described(robot, prefix, rig.described)
        return
    base = _add_link(robot, prefix + BASE_LINK, rig.solids)
    hull = Solid("box", Pose(z_m=rig.body.height_m / 2), rig.body[:3], (0.0, 0.0, 0.0))
    _add_shape(SubElement(base, "collision"), hull)
    for link in rig.links:
        _add_link(robot, prefix + link.name, link.solids)
        joint = _add_joint(robot, prefix + link.parent, prefix + link.name, "continuous")
        SubElement(joint, "origin", xyz=_numbers(link.origin_m))
        SubElement(joint, "axis", xyz="0 1 0" if link.motion == "wheel" else "0 0 1")
