"""A model's links as one tree, each with the joint that it hangs on."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from uavsim.errors import quoted
from uavsim.importers.elements import Element
from uavsim.importers.model_builder import ModelBuilder
from uavsim.importers.notes import Notes
from uavsim.importers.poses import IDENTITY
from uavsim.importers.robots.findings import Source
from uavsim.importers.sdf_geometry import sdf_shape
from uavsim.importers.sdf_models import Attached, Joint, Link, SdfModel
from uavsim.importers.shapes import moved
from uavsim.sim.records import Array
from uavsim.sim.vehicles.urdf.description import LARGEST, MOST_LINKS, JointKind, check_name


@dataclass(eq=False)
class Part:
    """A link. As in URDF, its `frame` is its joint's. Everything is in the model's frame."""

    link: Link
    frame: Array
    joint: Joint | None = None
    parent: "Part | None" = None
    children: list["Part"] = field(default_factory=list)
    kind: JointKind = "fixed"
    limits: tuple[float, float] = (0.0, 0.0)
    top_rate: float = math.inf  # of its joint, in rad/s or m/s
    points_m: Array = field(default_factory=lambda: np.zeros((0, 3)))  # of its solid shapes
    wheel_radius_m: float | None = None
    wheel_offset_m: float = 0.0  # along its axis
    steers: bool = False

    @property
    def name(self) -> str:
        return self.link.name

    @property
    def element(self) -> Element:
        return (self.joint or self.link).element

    @property
    def axis(self) -> Array:
        assert self.joint
        axis: Array = self.frame[:3, :3] @ self.joint.axis
        return axis

    @property
    def centre_m(self) -> Array:
        """Of a wheel, or of a steering joint."""
        centre_m: Array = self.frame[:3, 3] + self.wheel_offset_m * self.axis
        return centre_m

    def above(self) -> Iterator["Part"]:
        """Its parent, and so on up to the root."""
        part = self.parent
        while part:
            yield part
            part = part.parent

    def with_all_below(self) -> list["Part"]:
        parts = [self]
        for part in parts:
            parts += part.children
        return parts

    def add_frame(self, name: str, frame: Array, source: Element) -> "Part":
        """Hang a bare link on this one."""
        part = Part(Link(checked_name(name, source), source, frame, (), (), ()), frame, parent=self)
        self.children.append(part)
        return part


def checked_name(name: str, element: Source) -> str:
    try:
        return check_name(name)
    except ValueError as error:
        raise element.error(f"the name {error}") from None


def tree_of(model: SdfModel, notes: Notes) -> Part:
    """The root, whose frame is the model's own. An SDF link with no joint is fixed to it."""
    if not 0 < len(model.links) <= MOST_LINKS:
        raise model.element.error(f"should have 1 to {MOST_LINKS} links, not {len(model.links)}")
    parts: dict[str, Part] = {}
    for link in model.links:
        if checked_name(link.name, link.element) in parts:
            raise link.element.error("an earlier link has this name")
        parts[link.name] = Part(link, link.to_model)
    for joint in model.joints:
        checked_name(joint.name, joint.element)
        if joint.parent == "world" and joint.parent not in parts:
            notes.leave_out(joint.element, "a robot is not fixed to the world")
            continue
        for name in (name for name in (joint.parent, joint.child) if name not in parts):
            raise joint.element.error(f"{quoted(name)} is no link")
        parent, child = parts[joint.parent], parts[joint.child]
        if child.parent or child in (parent, *parent.above()):
            notes.leave_out(joint.element, "it closes a loop")
        else:
            _hang(child, parent, joint)
    roots = [part for part in parts.values() if not part.parent]
    root = max(roots, key=lambda part: len(part.with_all_below()))
    root.frame = IDENTITY
    for loose in (part for part in roots if part is not root):
        loose.parent = root
        root.children.append(loose)
    return root


def _hang(child: Part, parent: Part, joint: Joint) -> None:
    element, kind = joint.element, joint.element.value("@type")
    child.joint, child.parent, child.frame = joint, parent, joint.to_model
    parent.children.append(child)
    figures: dict[str, float] = {}
    for key, unlimited in (("lower", -math.inf), ("upper", math.inf), ("velocity", 0.0)):
        if element.value("parent/@link"):  # URDF, where an absent limit is 0
            figures[key] = element.number(f"limit/@{key}", 0.0)
        elif element.value(f"axis/limit/{key}").lower().lstrip("+-") == "inf":
            figures[key] = unlimited
        else:
            figures[key] = element.number(f"axis/limit/{key}", unlimited)
    lower, upper = (min(max(figures[key], -LARGEST), LARGEST) for key in ("lower", "upper"))
    if kind == "continuous" or (kind == "revolute" and upper - lower > LARGEST):
        child.kind = "continuous"
    elif kind in ("revolute", "universal", "revolute2", "prismatic"):
        child.kind, child.limits = (
            "prismatic" if kind == "prismatic" else "revolute",
            (lower, upper),
        )
    if child.kind != "fixed" and not joint.axis.any():
        raise element.error("its axis has no direction")
    child.top_rate = figures["velocity"] if figures["velocity"] > 0 else math.inf


def points_of(link: Link, shapes: Sequence[Attached], builder: ModelBuilder) -> Array:
    """The corners of some of a link's shapes, in the model's frame."""
    points_m = [np.zeros((0, 3))]
    for one in shapes:
        with np.errstate(all="ignore"):
            pieces = moved(sdf_shape(one.element, builder), link.to_model @ one.to_link)
            points_m += [piece.points_m() for piece in pieces]
        if not all((np.abs(own) <= LARGEST).all() for own in points_m[-len(pieces) :]):
            raise one.element.error(f"reaches beyond the limit of {LARGEST:.0f} m")
    return np.vstack(points_m)
