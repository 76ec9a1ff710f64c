"""SDF models, with their includes read, their nested models flattened and their poses resolved."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from uavsim.errors import NotFoundError, quoted
from uavsim.importers.elements import Element
from uavsim.importers.notes import Notes
from uavsim.importers.poses import IDENTITY, sdf_pose
from uavsim.importers.resources import Resources, not_found
from uavsim.importers.xml_files import read_xml
from uavsim.sim.records import Array

DEEPEST_MODEL = 16
MOST_PARTS = 200_000  # models, links, joints, shapes and so on, with every include written out

_COUNTED = ("link", "joint", "frame", "plugin", "link/visual", "link/collision", "link/sensor")
_BUILT_IN = re.compile(r"(?:model:/|https?://.*/models)/(sun|ground[_ ]plane)(?:/\d*)?", re.I)
_IN_MODEL_FRAME = "use_parent_model_frame"
_UNSIMULATED = {
    "light": "lights are not simulated",
    "actor": "actors are not simulated",
    "road": "roads are not drawn",
}


class Attached(NamedTuple):
    """A visual, a collision or a sensor."""

    element: Element
    to_link: Array


class Link(NamedTuple):
    name: str  # `inner::name` in a nested model, as for joints and frames
    element: Element
    to_model: Array
    visuals: tuple[Attached, ...]
    collisions: tuple[Attached, ...]
    sensors: tuple[Attached, ...]


class Joint(NamedTuple):
    name: str
    element: Element
    parent: str
    child: str
    to_model: Array
    axis: Array  # a unit vector in the joint's own frame


@dataclass
class SdfModel:
    """A model or a world. Each matrix leads to its own frame, wherever its `<pose>` puts that."""

    name: str
    element: Element
    links: list[Link] = field(default_factory=list)
    joints: list[Joint] = field(default_factory=list)
    plugins: list[Element] = field(default_factory=list)
    frames: dict[str, Array] = field(default_factory=dict)
    nested: list["Nested"] = field(default_factory=list)  # their links are among `links` too
    weight: int = 1  # as `MOST_PARTS` counts


class Nested(NamedTuple):
    name: str
    element: Element  # the `<model>` or `<include>`
    model: SdfModel
    to_model: Array


class _Frame(NamedTuple):
    element: Element
    pose: Array
    relative_to: str


def _frame(element: Element, usual: str = "") -> _Frame:
    named = element.value("pose/@relative_to") or element.value("pose/@frame")
    return _Frame(element, sdf_pose(element.find("pose")), named or usual)


class _Frames:
    """The frames of one model, each given relative to another."""

    def __init__(self, own_name: str) -> None:
        self.given: dict[str, _Frame] = {}
        self.known: dict[str, Array] = {"": IDENTITY, own_name: IDENTITY}

    def to_model(self, frame: _Frame) -> Array:
        chain: dict[str, _Frame] = {}
        last = frame
        while (name := last.relative_to) not in self.known:
            if name in chain:
                raise last.element.error(f"its pose is relative to itself, by way of {name!r}")
            if name not in self.given:
                raise last.element.error(f"there is no link, joint or frame {quoted(name)}")
            last = chain[name] = self.given[name]
        for name, one in reversed(chain.items()):
            self.known[name] = self.known[one.relative_to] @ one.pose
        matrix: Array = self.known[frame.relative_to] @ frame.pose
        return matrix


class SdfReader:
    """Reads each included file once."""

    def __init__(self, resources: Resources, notes: Notes) -> None:
        self._resources, self._notes = resources, notes
        self._included: dict[Path, SdfModel | None] = {}
        self._open: list[Path] = [resources.file.resolve()]
        self._depth, self._weight = 0, 0

    def model(self, element: Element) -> SdfModel:
        """Read a `<model>` or a `<world>`."""
        if self._depth == DEEPEST_MODEL:
            raise element.error(f"models are nested deeper than the limit of {DEEPEST_MODEL}")
        self._depth += 1
        model = SdfModel(element.name, element, plugins=element.all("plugin"))
        frames = _Frames("world" if element.tag == "world" else "__model__")
        inner = self._inner_models(model, frames)
        self._depth -= 1
        # Before SDF 1.7 a joint may have a link's name, which then means the link.
        for joint in element.all("joint"):
            frames.given[joint.name] = _frame(joint, joint.value("child"))
        for one in element.all("frame"):
            frames.given[one.name] = _frame(one, one.value("@attached_to"))
        frames.given |= {link.name: _frame(link) for link in element.all("link")}
        if element.name not in frames.given:  # Gazebo's own examples name a model's frame so
            frames.known[element.name] = IDENTITY
        model.links = [self._link(link, frames) for link in element.all("link")]
        model.joints = [_joint(joint, frames) for joint in element.all("joint")]
        for nested, frame in inner:
            _adopt(model, nested._replace(to_model=frames.to_model(frame)))
        model.frames = {name: frames.to_model(one) for name, one in frames.given.items()}
        return model

    def document(self, root: Element) -> SdfModel:
        """Read the first `<model>` of an `<sdf>`."""
        if re.fullmatch(r"1\.[0-4]", root.value("@version")):  # their axes are in the model's frame
            for axis in root.all("model/joint/axis"):
                axis.children.append(Element(_IN_MODEL_FRAME, {}, axis.file, axis.line, "true"))
        return self.model(root.all("model")[0])

    def _inner_models(self, model: SdfModel, frames: _Frames) -> list[tuple[Nested, _Frame]]:
        found = []
        model.weight += sum(len(model.element.all(path)) for path in _COUNTED)
        for element, inner in self._children(model.element):
            model.weight += inner.weight
            self._weight += inner.weight
            if model.weight > MOST_PARTS or self._weight > 4 * MOST_PARTS:
                raise element.error(f"this makes more than the limit of {MOST_PARTS} parts")
            name = element.value("name") or inner.name
            frame = _frame(element if element.find("pose") else inner.element)
            placed = element.value("placement_frame") or inner.element.value("@placement_frame")
            if placed and placed != "__model__":
                if placed not in inner.frames:
                    raise element.error(f"its placement frame {quoted(placed)} is not there")
                frame = frame._replace(pose=frame.pose @ np.linalg.inv(inner.frames[placed]))
            prefix = _prefix(element, name)
            frames.given[name] = frame
            for inner_name, matrix in (*inner.frames.items(), ("__model__", IDENTITY)):
                frames.given[prefix + inner_name] = frame._replace(pose=frame.pose @ matrix)
            frames.given.pop("__model__", None)
            found.append((Nested(name, element, inner, IDENTITY), frame))
        return found

    def _children(self, parent: Element) -> Iterator[tuple[Element, SdfModel]]:
        for element in parent.children:
            if element.tag == "model":
                yield element, self.model(element)
            elif element.tag == "include" and (included := self._include(element)):
                yield element, included
            elif element.tag in _UNSIMULATED:
                self._notes.leave_out(
                    element, _UNSIMULATED[element.tag], warns=element.tag != "light"
                )

    def _include(self, include: Element) -> SdfModel | None:
        if not (uri := include.value("uri")):
            raise include.error("has no <uri>")
        if built_in := _BUILT_IN.fullmatch(unquote(uri)):
            if built_in[1].lower() != "sun":
                return self.model(_ground_plane(include))
            self._notes.leave_out(include, _UNSIMULATED["light"])
            return None
        if (found := self._resources.find(uri, include.file)) is None:
            raise NotFoundError(include.located(not_found(uri)))
        if (file := model_file(found, self._resources)) is None:
            raise include.error(f"{found} has no model.config that names a file, and no model.sdf")
        if (key := file.resolve()) in self._open:
            raise include.error(f"{quoted(uri, 200)} would include itself")
        if key not in self._included:
            self._open.append(key)
            self._included[key] = self._file_model(read_xml(file, self._resources), include)
            self._open.pop()
        return self._included[key]

    def _file_model(self, root: Element, include: Element) -> SdfModel | None:
        if root.find("model"):
            return self.document(root)
        if root.tag == "robot":
            self._notes.leave_out(
                include, "it is a URDF robot; name it as `vehicle.urdf`", warns=True
            )
        elif other := next((one for one in root.children if one.tag in _UNSIMULATED), None):
            self._notes.leave_out(include, _UNSIMULATED[other.tag], warns=other.tag != "light")
        else:
            raise include.error(f"{root.file} holds no <model>")
        return None

    def _link(self, link: Element, frames: _Frames) -> Link:
        to_model = frames.to_model(_frame(link))

        def attached(element: Element) -> Attached:
            frame = _frame(element)
            if not frame.relative_to:
                return Attached(element, frame.pose)
            return Attached(element, np.linalg.inv(to_model) @ frames.to_model(frame))

        for light in link.all("light"):
            self._notes.leave_out(light, _UNSIMULATED["light"])
        kinds = (tuple(map(attached, link.all(tag))) for tag in ("visual", "collision", "sensor"))
        return Link(link.name, link, to_model, *kinds)


def model_file(path: Path, resources: Resources) -> Path | None:
    """`path`, or for a model's folder, the file of the newest SDF version that it offers."""
    if not path.is_dir():
        return path
    names = ["model.sdf"]
    if config := resources.inside(path, "model.config"):
        offered = read_xml(config, resources).all("sdf")
        offered.sort(key=lambda one: [*map(int, re.findall(r"\d{1,9}", one.value("@version")))])
        names += [one.text for one in offered]
    return next(filter(None, (resources.inside(path, name) for name in reversed(names))), None)


def _ground_plane(include: Element) -> Element:
    inner: list[Element] = []
    for tag in ("plane", "geometry", "collision", "link", "model"):
        inner = [Element(tag, {"name": "ground_plane"}, include.file, include.line, "", inner)]
    inner[0].children.append(Element("static", {}, include.file, include.line, "true"))
    return inner[0]


def _joint(joint: Element, frames: _Frames) -> Joint:
    to_model = frames.to_model(_frame(joint, joint.value("child")))
    axis = np.array(joint.numbers("axis/xyz", 3) or (0.0, 0.0, 1.0))
    given_in = joint.value("axis/xyz/@expressed_in")
    if given_in or joint.truth(f"axis/{_IN_MODEL_FRAME}"):
        turn = frames.to_model(_Frame(joint, IDENTITY, given_in))[:3, :3]
        axis = to_model[:3, :3].T @ turn @ axis
    axis /= np.linalg.norm(axis) or 1.0
    return Joint(joint.name, joint, joint.value("parent"), joint.value("child"), to_model, axis)


def _prefix(element: Element, name: str) -> str:
    return "" if element.truth("@merge") else f"{name}::"


def _adopt(model: SdfModel, nested: Nested) -> None:
    prefix, inner, matrix = _prefix(nested.element, nested.name), nested.model, nested.to_model
    model.nested.append(nested)
    model.links += (
        link._replace(name=prefix + link.name, to_model=matrix @ link.to_model)
        for link in inner.links
    )
    model.joints += (
        joint._replace(
            name=prefix + joint.name,
            parent=joint.parent if joint.parent == "world" else prefix + joint.parent,
            child=prefix + joint.child,
            to_model=matrix @ joint.to_model,
        )
        for joint in inner.joints
    )
    model.plugins += inner.plugins
    if nested.element.tag == "include":
        model.plugins += nested.element.all("plugin")
