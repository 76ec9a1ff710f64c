import itertools

from uavsim.behavior.driving.path import Path
from uavsim.behavior.located import Location, Rotation, Transform
from uavsim.behavior.services.aim_server import AIMServerResponse
from uavsim.behavior.vehicle_build import Build

_WAYPOINTS = 5
_OFF_PATH_M = 0.5


def way_across(path: Path | None) -> tuple[Transform, ...]:
    if not (path and path.lane):
        return ()
    line_m, exit_m = path.lane.line_m, path.lane.exit_m
    places_m = (line_m + (exit_m - line_m) * n / (_WAYPOINTS - 1) for n in range(_WAYPOINTS))
    return tuple(
        Transform(Location(*path.point_m(at_m)), Rotation(yaw_rad=path.yaw_rad(at_m)))
        for at_m in places_m
    )


def projected(
    offer: AIMServerResponse, path: Path, near_m: float
) -> tuple[tuple[float, ...], bool]:
    """The offer's points as distances along `path`, and whether all of them lie on it."""
    places_m, is_on_path = [], True
    for x_m, y_m, _ in offer.trajectory:
        near_m, aside_m = path.locate(x_m, y_m, near_m)
        places_m.append(near_m)
        is_on_path &= abs(aside_m) < _OFF_PATH_M
    return tuple(places_m), is_on_path


def can_be_driven(places_m: tuple[float, ...], step_s: float, path: Path, build: Build) -> bool:
    """Forward only, within the vehicle's limits, and right through the junction."""
    assert path.lane
    speeds_mps = [(after - before) / step_s for before, after in itertools.pairwise(places_m)]
    return (
        places_m[-1] > path.lane.exit_m + build.length_m
        and all(
            -0.1 < speed_mps < 1.15 * path.limit_mps(at_m) + 0.5
            for at_m, speed_mps in zip(places_m, speeds_mps, strict=False)
        )
        and all(
            -build.hard_brake_mps2 < (after - before) / step_s < build.accel_mps2
            for before, after in itertools.pairwise(speeds_mps)
        )
    )
