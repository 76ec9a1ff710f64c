"""A vehicle as links and joints, worked out from its looks, so that a plugin's has them too."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from uavsim.geometry.planar import Point2D
from uavsim.geometry.pose import Pose, Vector
from uavsim.nodes.views.mesh_parts import Disc, as_rotor, as_wheel, box_within, on_wheel, pieces_of
from uavsim.scenario.topics.robot_frames import description_of
from uavsim.sim.descriptors import BodyShape, VehicleDescriptor
from uavsim.sim.records import FACE, Array
from uavsim.sim.render.project import STAND_IN_FACES
from uavsim.sim.simulation import Simulation
from uavsim.sim.specs import Agent
from uavsim.sim.vehicles.looks.parts import RUBBER, STEEL
from uavsim.sim.vehicles.looks.twin import twin_look
from uavsim.sim.vehicles.parking_robot import ParkingRobotDescriptor
from uavsim.sim.vehicles.twin import TwinParams
from uavsim.sim.vehicles.urdf.description import Description
from uavsim.sim.world.surfaces import Colour

BASE_LINK = "base_link"
STEER_FIELD = "steer_rad"  # of a model's state: the angle of its front wheels, to the left
CORNERS = ("front_left", "front_right", "rear_left", "rear_right")

_MOST_SOLIDS, _MOST_DISCS = 24, 16
_SKIN_GAP = 0.015  # of the vehicle's width: the z-buffer has to tell a solid from the skin over it
_POINTER_RGB = (0.95, 0.2, 0.15)

Motion = Literal["wheel", "steering", "rotor", "arm"]


class Solid(NamedTuple):
    shape: Literal["box", "cylinder"]  # a cylinder stands along z, and is `size_m[0]` across
    middle: Pose
    size_m: Vector
    rgb: Colour


class Link(NamedTuple):
    """A wheel turns about its y axis, and the others about z."""

    name: str
    parent: str
    motion: Motion
    origin_m: Vector
    solids: tuple[Solid, ...] = ()
    radius_m: float = 0.0  # of a wheel
    sense: float = 1.0  # in which a rotor spins or an arm swings out
    module: int = 0  # which of a parking robot's wheels it belongs to


class Rig(NamedTuple):
    body: BodyShape
    solids: tuple[Solid, ...]  # of `base_link`
    links: tuple[Link, ...]  # each after its parent
    skin: Array  # the faces that do not move, which show more than the solids under them
    described: Description | None = None  # a robot's own links, in place of the three above
    has_prefix: bool = True  # whether its frames on /tf have its name in front

    @property
    def root(self) -> str:
        return self.described.links[0].name if self.described else BASE_LINK

    def frame(self, name: str, link: str | None = None) -> str:
        """The frame on /tf of a link of the vehicle `name`, by default of its root."""
        return (f"{name}/" if self.has_prefix else "") + (self.root if link is None else link)


def rig_of(simulation: Simulation, agent: Agent) -> Rig:
    if described := description_of(agent):
        return Rig(agent.built.body, (), (), np.zeros(0, FACE), described)
    if isinstance(params := agent.params, TwinParams):
        look = twin_look(params.rgb, params.wheelbase_m, params.wheel_radius_m)
        faces = look.faces(Pose(), (0.0,) * 4, 0.0, 0.0)
    else:
        faces = simulation.cameras.faces_of(agent.index)
    return _rig(agent.built, faces[STAND_IN_FACES:].tobytes())


@functools.lru_cache(maxsize=128)
def _rig(vehicle: VehicleDescriptor, packed_faces: bytes) -> Rig:
    faces: Array = np.frombuffer(packed_faces, FACE)
    body = vehicle.body
    faces = faces[(faces["lamp"] < 0) & (faces["cycle_ticks"] == 0)]
    corners_m, moves = faces["corners_m"], np.zeros(len(faces), bool)
    pieces = pieces_of(faces)
    links: list[Link] = []
    find = as_rotor if body.flies else as_wheel
    found = [(disc, piece) for piece in pieces if (disc := find(corners_m[piece]))][:_MOST_DISCS]
    for name, (disc, piece) in zip(_names([disc for disc, _ in found]), found, strict=True):
        rgb = _rgb(faces[piece[0]])
        moves[piece] = True
        if body.flies:
            links.append(_rotor(name, disc, rgb))
            continue
        own = on_wheel(corners_m, disc)
        moves |= own
        hub_rgb = next((one for one in map(_rgb, faces[own]) if one != rgb), STEEL.rgb)
        steers = name.startswith("front") and STEER_FIELD in (vehicle.model.state_type.names or ())
        links += _wheel(name, disc, rgb, hub_rgb, () if steers else None)
    parks = isinstance(vehicle, ParkingRobotDescriptor)
    if isinstance(vehicle, ParkingRobotDescriptor):
        links += _modules(body, vehicle.profile.geometry.wheels_in_body)
    solids = []
    pieces.sort(key=lambda piece: -np.ptp(corners_m[piece], axis=(0, 1)).prod())
    for piece in [piece for piece in pieces if not moves[piece].any()][:_MOST_SOLIDS]:
        if box := box_within(corners_m[piece], _SKIN_GAP * body.width_m):
            solid = Solid("box", *box, _rgb(faces[piece[0]]))
            if parks and np.allclose(solid.rgb, STEEL.rgb):
                links.append(_arm(corners_m[piece], solid.rgb))
                moves[piece] = True
            else:
                solids.append(solid)
    if not solids:
        size_m = (0.5 if len(faces) else 1.0) * np.array(body[:3])
        solids = [Solid("box", Pose(z_m=body.height_m / 2), tuple(size_m.tolist()), vehicle.rgb)]
    return Rig(body, tuple(solids), tuple(links), faces[~moves])


def _rgb(face: Array) -> Colour:
    red, green, blue = face["rgb"].tolist()
    return red, green, blue


def _corner(ahead_m: float, left_m: float) -> str:
    return CORNERS[2 * (ahead_m <= 0) + (left_m < 0)]


def _names(discs: list[Disc]) -> Iterator[str]:
    seen: list[str] = []
    for disc in discs:
        seen.append(name := _corner(*disc.centre_m[:2]))
        yield name if seen.count(name) == 1 else f"{name}_{seen.count(name)}"


def _wheel(
    name: str, disc: Disc, rgb: Colour, hub_rgb: Colour, steered: tuple[Solid, ...] | None
) -> list[Link]:
    """`steered` is what turns with its steering, or None if it has none."""
    across, (centre_m, radius_m, width_m) = Pose(roll_rad=math.pi / 2), disc
    hub_m, proud_m = 1.3 * radius_m, radius_m / 16
    solids = (
        Solid("cylinder", across, (2 * radius_m, 2 * radius_m, width_m), rgb),
        Solid("cylinder", across, (hub_m, hub_m, width_m + proud_m), hub_rgb),
        Solid("box", Pose(), (hub_m, width_m + 2 * proud_m, hub_m / 5), rgb),  # shows it turning
    )
    wheel = Link(f"{name}_wheel", BASE_LINK, "wheel", centre_m, solids, radius_m)
    if steered is None:
        return [wheel]
    steering = Link(f"{name}_steering", BASE_LINK, "steering", centre_m, steered)
    return [steering, wheel._replace(parent=steering.name, origin_m=(0.0, 0.0, 0.0))]


def _rotor(name: str, disc: Disc, rgb: Colour) -> Link:
    (x, y, _), radius_m = disc.centre_m, disc.radius_m
    solids = (
        Solid("box", Pose(), (2 * radius_m, radius_m / 5, radius_m / 40), rgb),
        Solid("cylinder", Pose(), (radius_m / 4, radius_m / 4, radius_m / 10), rgb),
    )
    sense = -math.copysign(1.0, x * y)  # the front left one spins clockwise
    return Link(f"{name}_rotor", BASE_LINK, "rotor", disc.centre_m, solids, sense=sense)


def _modules(body: BodyShape, wheels: Sequence[Point2D]) -> Iterator[Link]:
    """A parking robot's looks hide its wheels. These show through the deck, behind a pointer."""
    radius_m = 0.6 * body.height_m
    place = Pose(radius_m, 0.0, body.height_m - radius_m)
    pointer = Solid("box", place, (1.6 * radius_m, radius_m / 3, radius_m / 8), _POINTER_RGB)
    discs = [Disc((x, y, radius_m), radius_m, 0.8 * radius_m) for x, y in wheels]
    for module, (name, disc) in enumerate(zip(_names(discs), discs, strict=True)):
        for link in _wheel(name, disc, RUBBER.rgb, STEEL.rgb, (pointer,)):
            yield link._replace(module=module)


def _arm(corners_m: Array, rgb: Colour) -> Link:
    """It lies along the robot's side, and swings out about the end that is far from the middle."""
    x, y, z = corners_m.mean(axis=(0, 1)).tolist()
    length_m, width_m, height_m = np.ptp(corners_m, axis=(0, 1)).tolist()
    reach_m = math.copysign((length_m - width_m) / 2, x)
    solid = Solid("box", Pose(-reach_m), (length_m, width_m, height_m), rgb)
    sense = -math.copysign(1.0, x * y)
    return Link(
        f"{_corner(x, y)}_arm", BASE_LINK, "arm", (x + reach_m, y, z), (solid,), sense=sense
    )
