"""Where vehicles start: never inside a wall or another vehicle, nor beyond a wall by accident."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, product

import numpy as np

from uavsim.errors import InputError
from uavsim.geometry.pose import Pose, wrap_angle
from uavsim.geometry.wire import yaw_from_wire
from uavsim.sim.descriptors import BodyShape
from uavsim.sim.kernels.jit import device, kernel
from uavsim.sim.model_tables import ModelTables
from uavsim.sim.physics.model_contact import is_enclosed, overlap_models, ray_share_in_models
from uavsim.sim.physics.prisms import Prism, ray_share
from uavsim.sim.physics.rounded import overlap_any
from uavsim.sim.physics.triangle_tree import Models
from uavsim.sim.randomness import Stream
from uavsim.sim.records import OBSTACLE, TYRE_HALF_LENGTH_M, TYRE_HALF_WIDTH_M, TYRES, Array, Record
from uavsim.sim.settings import SpawnParams
from uavsim.sim.world.layout import Layout
from uavsim.sim.world.models import STEP_M

_JITTER_DRAWS = 20
_FURTHER_RANKS = 32  # enough for the smallest vehicle to clear a column of large ones
_MOST_ROADSIDE_PLACES = 100_000
_SPACING = 1.3  # body sizes between the centres of neighbours


@device
def _prism(own: Record) -> Prism:
    return Prism(
        own.x_m, own.y_m, own.cos_yaw, own.sin_yaw,
        own.half_length_m, own.half_width_m, own.bottom_m, own.top_m,
    )  # fmt: skip


@kernel
def _touches_boxes(trial: Array, boxes: Array) -> bool:
    for number in range(len(boxes)):
        if overlap_any(_prism(trial[0]), trial[0].corner_m, boxes[number], 0.0)[0] > 0.0:
            return True
    return False


@kernel
def _touches_peers(trial: Array, peers: Array) -> bool:
    for number in range(len(peers)):
        peer = peers[number]
        if overlap_any(_prism(trial[0]), trial[0].corner_m, peer, peer.corner_m)[0] > 0.0:
            return True
    return False


@kernel
def _meets_models(trial: Array, from_x_m: float, from_y_m: float, models: Models) -> bool:
    """Whether it touches a model, is inside one, or is hidden by one from a place."""
    own = trial[0]
    start_m = (from_x_m, from_y_m, max(own.bottom_m, STEP_M) + 0.01)
    ray_m = (own.x_m - from_x_m, own.y_m - from_y_m, 0.0)
    return (
        overlap_models(_prism(own), own.corner_m, models)[0] > 0.0
        or is_enclosed((own.x_m, own.y_m, max((own.bottom_m + own.top_m) / 2, start_m[2])), models)
        or ray_share_in_models(start_m, ray_m, models) <= 1.0
    )


@kernel
def _hidden(trial: Array, from_x_m: float, from_y_m: float, boxes: Array) -> bool:
    own = trial[0]
    start_m = (from_x_m, from_y_m, own.bottom_m + 0.01)
    ray_m = (own.x_m - from_x_m, own.y_m - from_y_m, 0.0)
    for number in range(len(boxes)):
        if ray_share(start_m, ray_m, boxes[number]) <= 1.0:
            return True
    return False


@dataclass
class Lineup:
    """The vehicles that start on one track. The first is the leader."""

    centre_lines_m: Array
    leader: Pose | None = None
    followers: int = 0
    roadside: dict[BodyShape, Iterator[Pose]] = field(default_factory=dict)


class Placer:
    """Places the vehicles of one world, one after another."""

    def __init__(self, layout: Layout, count: int, peers_collide: bool) -> None:
        self._layout = layout
        self._peers_collide = peers_collide
        self._placed = np.zeros(count * (1 + TYRES), OBSTACLE)
        self._count = 0
        self._models: Models | None = None
        if layout.models:
            tables = ModelTables(1)
            tables.load(0, layout.models)
            self._models = tables.of_layout(0)

    def place(
        self,
        lineup: Lineup,
        start: Pose,
        spawn: SpawnParams,
        body: BodyShape,
        follows: bool,
        stream: Stream,
    ) -> Pose:
        """A vehicle that `follows` lines up behind the leader, if there is one yet."""
        pose = start if spawn.position_m is None else Pose(*spawn.position_m, start.yaw_rad)
        follows = follows and lineup.leader is not None
        if follows and lineup.leader:
            pose = lineup.leader._replace(z_m=pose.z_m)
        if spawn.yaw_deg is not None:
            pose = pose._replace(yaw_rad=yaw_from_wire(spawn.yaw_deg))
        if not follows:
            pose = body.middle_at(pose)  # a spawn pose is that of a robot's root link
        pose = pose._replace(z_m=max(pose.z_m, body.least_altitude_m) if body.flies else 0.0)
        lineup.leader = lineup.leader or pose
        if follows:
            pose = self._in_formation(lineup, pose, body)
        elif self._meets_solid(pose, body, pose):
            raise InputError(
                "would start inside a wall or an obstacle, or is too large for the track.",
                "spawn.position",
            )
        elif self._peers_collide and self._meets_peer(pose, body):
            raise InputError("would start inside another vehicle.", "spawn.position")
        pose = self._jittered(pose, spawn, body, stream)
        self._count += self._pencil_parts(pose, body)
        return pose

    def note(self, pose: Pose, body: BodyShape) -> None:
        """A vehicle that is there already."""
        self._count += self._pencil_parts(pose, body)

    def obstacle_at(self, pose: Pose, body: BodyShape) -> str:
        """What a vehicle would be inside, if anything."""
        if self._meets_solid(pose, body, pose):
            return "a wall or an obstacle"
        return "another vehicle" if self._peers_collide and self._meets_peer(pose, body) else ""

    def _trial(self, pose: Pose, body: BodyShape) -> Array:
        """Pencil a vehicle into the next free record."""
        self._placed[self._count] = (
            pose.x_m, pose.y_m, math.cos(pose.yaw_rad), math.sin(pose.yaw_rad),
            body.length_m / 2, body.width_m / 2, pose.z_m, pose.z_m + body.height_m,
            body.is_round * min(body.length_m, body.width_m) / 2, -1,
        )  # fmt: skip
        return self._placed[self._count :]

    def _pencil_parts(self, pose: Pose, body: BodyShape) -> int:
        """The same as its peers meet it, on tyres if it has a clearance. Counts the records."""
        parts = self._trial(pose, body)
        if not body.clearance_m:
            return 1
        parts["bottom_m"][0] += body.clearance_m
        ahead_m, left_m = body.wheelbase_m / 2, body.width_m / 2 - TYRE_HALF_WIDTH_M
        for tyre, place_m in enumerate(product((ahead_m, -ahead_m), (left_m, -left_m)), 1):
            parts[tyre] = (
                *pose.shifted(*place_m)[:2], math.cos(pose.yaw_rad), math.sin(pose.yaw_rad),
                TYRE_HALF_LENGTH_M, TYRE_HALF_WIDTH_M, pose.z_m, pose.z_m + body.clearance_m,
                0.0, -1,
            )  # fmt: skip
        return 1 + TYRES

    def _meets_peer(self, pose: Pose, body: BodyShape) -> bool:
        first, placed = self._count, self._placed
        return first > 0 and any(
            _touches_peers(placed[first + part :], placed[:first])
            for part in range(self._pencil_parts(pose, body))
        )

    def _meets_solid(self, pose: Pose, body: BodyShape, seen_from: Pose) -> bool:
        """Whether it is in one, or one stands between it and `seen_from`."""
        trial, boxes, models = self._trial(pose, body), self._layout.boxes, self._models
        x_m, y_m = float(seen_from.x_m), float(seen_from.y_m)
        return (
            _touches_boxes(trial, boxes)
            or (seen_from is not pose and _hidden(trial, x_m, y_m, boxes))
            or (models is not None and _meets_models(trial, x_m, y_m, models))
        )

    def _suits(self, pose: Pose, body: BodyShape, seen_from: Pose) -> bool:
        return not (self._meets_solid(pose, body, seen_from) or self._meets_peer(pose, body))

    def _in_formation(self, lineup: Lineup, leader: Pose, body: BodyShape) -> Pose:
        """Odd followers go left and back, even ones right and back; failing that, on the road.

        On open ground a larger vehicle may cover that place, and then the next free rank serves.
        """
        lineup.followers += 1
        rank, side = (lineup.followers + 1) // 2, 1 if lineup.followers % 2 else -1
        back_m, aside_m = max(1.2, _SPACING * body.length_m), max(0.7, _SPACING * body.width_m)
        ranks = (
            leader.shifted(-number * back_m, side * number * aside_m)
            for number in range(rank, rank + _FURTHER_RANKS)
        )
        if self._suits(pose := next(ranks), body, leader):
            return pose
        if body not in lineup.roadside:
            places = islice(_along_the_road(lineup, leader.z_m, body), _MOST_ROADSIDE_PLACES)
            lineup.roadside[body] = (
                place for place, middle in places if self._suits(place, body, middle)
            )
        found = next(lineup.roadside[body], None) or next(
            (place for place in ranks if self._suits(place, body, leader)), None
        )
        if found is None and self._peers_collide:
            raise InputError(
                "finds no room on the track. Give it a spawn.position, or set agents.isolated.",
                "agents",
            )
        return found or leader

    def _jittered(self, pose: Pose, spawn: SpawnParams, body: BodyShape, stream: Stream) -> Pose:
        if not (spawn.jitter_m or spawn.yaw_jitter_deg):
            return pose
        for _ in range(_JITTER_DRAWS):
            shaken = pose._replace(
                x_m=pose.x_m + stream.within(spawn.jitter_m),
                y_m=pose.y_m + stream.within(spawn.jitter_m),
                yaw_rad=wrap_angle(
                    pose.yaw_rad + math.radians(stream.within(spawn.yaw_jitter_deg))
                ),
            )
            if self._suits(shaken, body, pose):
                return shaken
        return pose


def _along_the_road(lineup: Lineup, z_m: float, body: BodyShape) -> Iterator[tuple[Pose, Pose]]:
    """Places beside the centre lines, then on them, each with the line's nearest point."""
    aside_m, stride_m = _SPACING * body.width_m, _SPACING * body.length_m
    for offsets_m in ((aside_m, -aside_m), (0.0,)):
        for x0, y0, x1, y1 in lineup.centre_lines_m.tolist():
            start = Pose(x0, y0, z_m, math.atan2(y1 - y0, x1 - x0))
            for number in range(math.ceil(math.hypot(x1 - x0, y1 - y0) / stride_m)):
                middle = start.shifted(number * stride_m, 0.0)
                for offset_m in offsets_m:
                    yield middle.shifted(0.0, offset_m), middle
