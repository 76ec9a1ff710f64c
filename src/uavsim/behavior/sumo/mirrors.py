"""The scene's own agents and solids as SUMO is told of them, and where those agents must wait."""

import itertools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from uavsim.behavior.driving.path import Path
from uavsim.behavior.exchange import Sighting
from uavsim.behavior.traffic.solids import Solids
from uavsim.behavior.vehicle_build import AT_LINE_M, HEADROOM_M, STANDING_MPS
from uavsim.errors import InputError, quoted
from uavsim.geometry.pose import Pose
from uavsim.sim.descriptors import BodyShape
from uavsim.sim.world.road_network import RoadLane, RoadNetwork
from uavsim.sumo_worker.names import GO, LOOK, MIRROR, RED, STOP_SIGN

SOLID = f"{MIRROR}solid"
MOST_BLOCKAGES = 500

_CAR = BodyShape(5.0, 2.0, 1.5)
_BLOCK_M, _LANE_M, _CLEARANCE_M = 1.0, 4.0, 0.3
_SAME_WAY_COS = 0.8
_ON_LANE_M, _OFF_ROAD_M = 2.5, 25.0
_SAMPLES_A_STRIDE = 4
_SIGHT_M, _LOOKS_FROM_M = 150.0, 12.0
_DECIDED_MPS2 = 5.0  # if stopping takes more, a driver goes on


class Line(NamedTuple):
    """Where a path leaves one lane of the network for another: at its end, or sideways."""

    along_m: float
    from_lane: str
    to_lane: str
    is_sideways: bool = False


def mirrors_of(
    network: RoadNetwork, seen: Sighting, wanted_lane: str = ""
) -> dict[str, list[float]]:
    """By a suffix of its name. SUMO sees a vehicle in one lane, so it gets a mirror in each lane
    that it reaches into or is about to change to. An aircraft overhead is in nobody's way.
    """
    if seen.z_m > HEADROOM_M:
        return {}
    middle = Pose(seen.x_m, seen.y_m, 0.0, seen.yaw_rad)
    nose, speed_mps = middle.shifted(seen.length_m / 2, 0.0), max(seen.speed_mps, 0.0)
    found, is_in_lane = {}, False
    for lane, along_m, _ in network.beside(middle[:2], seen.length_m / 2 + _LANE_M):
        centre = lane.pose_at(along_m)
        off_rad = seen.yaw_rad - centre.yaw_rad
        cos, sin = math.cos(off_rad), abs(math.sin(off_rad))
        long_m = abs(cos) * seen.length_m + sin * seen.width_m
        wide_m = abs(cos) * seen.width_m + sin * seen.length_m
        aside_m = math.dist(centre[:2], middle[:2])
        if cos > _SAME_WAY_COS and aside_m < lane.width_m / 2 and not is_in_lane:
            is_in_lane = True
        elif (
            aside_m - wide_m / 2 < min(_CAR.width_m, lane.width_m) / 2 + _CLEARANCE_M
            or lane.id == wanted_lane
        ):
            front = lane.pose_at(min(along_m + long_m / 2, float(lane.reached_m[-1]) - 0.01))
            found[f"#{lane.id}"] = _mirror(front, max(cos, 0.0) * speed_mps, long_m, _CAR.width_m)
    if is_in_lane or not found:
        found[""] = _mirror(nose, speed_mps, seen.length_m, seen.width_m)
    return found


def _mirror(nose: Pose, speed_mps: float, length_m: float, width_m: float) -> list[float]:
    bearing_deg = (90 - math.degrees(nose.yaw_rad)) % 360
    return [round(one, 3) for one in (*nose[:2], bearing_deg, speed_mps, length_m, width_m)]


def blockages(network: RoadNetwork, solids: Solids) -> dict[str, list[float]]:
    """A standing vehicle wherever something solid is in a lane."""
    found: list[list[float]] = []
    if len(solids.layout.boxes) or solids.layout.models:
        for lane in network.lanes.values():
            if lane.is_for_wheels:
                found += _blockages_of(lane, solids)
    if len(found) > MOST_BLOCKAGES:
        problem = (
            f"The world's solids block lanes in {len(found)} places; the limit is {MOST_BLOCKAGES}"
        )
        raise InputError(f"{problem}. Check that they are in the network's coordinates.")
    return {f"{SOLID}{number}": one for number, one in enumerate(found)}


def _blockages_of(lane: RoadLane, solids: Solids) -> Iterator[list[float]]:
    points_m, reached_m, at_m = lane.shape_m, lane.reached_m, 0.0
    body = _CAR._replace(width_m=min(_CAR.width_m, lane.width_m))
    while (at_m := at_m + solids.first_m(points_m, 0.0, body)) < reached_m[-1]:
        nose = lane.pose_at(min(at_m + _BLOCK_M, float(reached_m[-1]) - 0.01))
        yield _mirror(nose, 0.0, _BLOCK_M, body.width_m)
        at_m += _CAR.length_m
        points_m = np.vstack([lane.pose_at(at_m)[:2], lane.shape_m[reached_m > at_m]])


def _check_on_roads(network: RoadNetwork, path: Path) -> None:
    stride, was_against = 8 * _SAMPLES_A_STRIDE, False
    places = zip(path.points_m[::stride].tolist(), path.yaws_rad[::stride], strict=True)
    for (east_m, north_m), yaw_rad in places:
        where = f"near x = {east_m:.0f}, z = {north_m:.0f}"
        if not any(network.near((east_m, north_m), _OFF_ROAD_M)):
            raise ValueError(f"{where} there is no lane")
        under = network.beside((east_m, north_m), _CAR.width_m / 2)
        ways = [math.cos(lane.pose_at(at_m).yaw_rad - yaw_rad) for lane, at_m, _ in under]
        is_against = max(ways, default=0.0) < -_SAME_WAY_COS
        if is_against and was_against:
            raise ValueError(f"{where} it runs against the traffic")
        was_against = is_against


def lines_of(network: RoadNetwork, path: Path, managed: Collection[str]) -> list[Line]:
    """Raises `ValueError` where the path leaves the roads, or goes between two that do not join."""
    _check_on_roads(network, path)
    points_m, yaws_rad = (
        path.points_m[::_SAMPLES_A_STRIDE],
        np.array(path.yaws_rad)[::_SAMPLES_A_STRIDE],
    )
    places = zip(
        path.along_m[::_SAMPLES_A_STRIDE].tolist(),
        network.nearest(points_m, yaws_rad, _ON_LANE_M),
        strict=True,
    )
    # Inside a junction, the nearest lane is met at its end, and may be any that begins there.
    on_lanes = [
        (along_m, found)
        for along_m, found in places
        if found and (0 < found.along_m < found.lane.reached_m[-1] - 1e-6 or found.away_m < 0.7)
    ]
    lines = []
    for (along_m, last), (_, then) in itertools.pairwise(on_lanes + on_lanes[: int(path.loops)]):
        if last.lane.edge == then.lane.edge and last.lane is not then.lane:
            lines.append(Line(along_m, last.lane.id, then.lane.id, is_sideways=True))
        if last.lane.edge == then.lane.edge or network.end_nodes[last.lane.edge] in managed:
            continue
        links = [
            one
            for one in network.links(last.lane.edge)
            if network.lanes[one.to_lane].edge == then.lane.edge
        ]
        if not links:
            east_m, north_m = path.point_m(along_m)
            edges = f"from the edge {quoted(last.lane.edge)} to {quoted(then.lane.edge)}"
            raise ValueError(
                f"near x = {east_m:.0f}, z = {north_m:.0f} it goes {edges}, which no lane does"
            )
        link = max(
            links, key=lambda one: (one.from_lane == last.lane.id, one.to_lane == then.lane.id)
        )
        line_m, _ = path.locate(*last.lane.end[:2], along_m)
        lines.append(Line(line_m, link.from_lane, link.to_lane))
    return lines


def lines_ahead(lines: Sequence[Line], path: Path, nose_m: float) -> list[Line]:
    """Those in sight, each with its distance from the nose."""
    lap_m = path.length_m if path.loops else math.inf
    ahead = (line._replace(along_m=(line.along_m - nose_m) % lap_m) for line in lines)
    return sorted(line for line in ahead if line.along_m < _SIGHT_M)


def give_way_m(
    ahead: Sequence[Line], states: Mapping[str, str], speed_mps: float, stopped_at: list[str]
) -> float:
    """To the first line that it may not pass. `stopped_at` remembers the last that it stood at."""
    for to_line_m, from_lane, *_ in ahead:
        if to_line_m < AT_LINE_M and speed_mps < STANDING_MPS:
            stopped_at[:] = [from_lane]
        state = states.get(from_lane, RED)
        has_looked = to_line_m < _LOOKS_FROM_M if state == LOOK else stopped_at == [from_lane]
        if state == GO or (state in (LOOK, STOP_SIGN) and has_looked):
            continue
        if speed_mps**2 / (2 * _DECIDED_MPS2) <= to_line_m:
            return to_line_m
    return math.inf
