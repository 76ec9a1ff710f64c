"""Finding a vehicle's quickest way across that keeps clear of every reservation.

Each candidate brakes for a while and then drives as fast as it may. So time is lost early, and
the junction is crossed at speed. All candidates are rolled out at once.
"""

import math
from collections.abc import Sequence

import numpy as np

from uavsim.behavior.driving.crossing import MERGING_M, Crossing, Zone
from uavsim.behavior.services.aim_server.types import Applicant, Reservation
from uavsim.behavior.vehicle_build import HEADWAY_S, Build
from uavsim.sim.records import Array

BUFFER_S = 0.15  # between one vehicle leaving a zone and the next entering it
RUN_OUT_M = 25.0  # beyond the exit, by when merging cars have sorted themselves out
_STEP_S, _STEPS = 0.2, 130
_BRAKING_STEPS = np.arange(0.0, 50.0, 0.5)


def find_passage(
    crossing: Crossing, applicant: Applicant, reply_s: float, others: Sequence[Reservation]
) -> tuple[float, tuple[float, ...]] | None:
    """The step and the distances from the applicant's time on. It acts only from `reply_s`."""
    build, lanes = applicant.request.build, crossing.junction.lanes
    own, path = lanes[applicant.lane], crossing.path(applicant.lane, build)
    sluggishness = max(1.0, 6.0 / path.limits_mps.max(), math.sqrt(2.0 / build.easy_accel_mps2))
    step_s = _STEP_S * sluggishness
    times_s = applicant.time_s + step_s * np.arange(_STEPS + 1)
    ceiling_m = np.full(len(times_s), math.inf)
    for other in others:
        if lanes[other.lane].entry == own.entry:
            zone = crossing.zones.get((other.lane, applicant.lane), Zone(0.0, math.inf))
            along_m, stops_at_m = _motion(other, times_s, build)
            ceiling_m = np.minimum(ceiling_m, np.where(along_m <= zone.to_m, stops_at_m, math.inf))
    end_m = own.exit_m + RUN_OUT_M
    places_m, speeds_mps = _roll_out(crossing, applicant, step_s, reply_s, ceiling_m, end_m)
    times_s = times_s[: len(places_m)]
    is_fit = (places_m[-1] >= end_m) & (places_m <= ceiling_m[: len(times_s), None] + 1).all(0)
    for other in others:
        theirs = lanes[other.lane]
        if theirs.entry == own.entry or (other.lane, applicant.lane) not in crossing.zones:
            continue
        from_s, to_s = map(other.passage.time_at_s, crossing.zones[other.lane, applicant.lane])
        zone = crossing.zones[applicant.lane, other.lane]
        is_through = (
            _at(places_m, (from_s - other.sooner_s - BUFFER_S - times_s[0]) / step_s) > zone.to_m
        )
        waits = _at(places_m, (to_s + BUFFER_S - times_s[0]) / step_s) < zone.from_m
        is_fit &= is_through | waits
        if theirs.exit == own.exit:
            beyond_m = places_m - own.exit_m
            is_fit &= _merges(beyond_m, speeds_mps, build, other, theirs.exit_m, times_s)
    if not is_fit.any():
        return None
    best_m = places_m[:, is_fit.argmax()]
    return step_s, tuple(best_m[: max(int((best_m < end_m).sum()) + 1, 2)].tolist())


def _roll_out(
    crossing: Crossing,
    applicant: Applicant,
    step_s: float,
    reply_s: float,
    ceiling_m: Array,
    end_m: float,
) -> tuple[Array, Array]:
    """Distances and speeds, with a row for each step and a column for each candidate."""
    build = applicant.request.build
    path, firm_mps2 = crossing.path(applicant.lane, build), build.firm_brake_mps2
    steps = np.arange(_STEPS)[:, None] - (reply_s - applicant.time_s) / step_s
    acting = np.clip(steps + 1, 0.0, 1.0)  # the share of each step after the reply
    driving = np.clip(steps + 1 - _BRAKING_STEPS, 0.0, 1.0)
    gains_mps = step_s * (
        driving * build.easy_accel_mps2 - (acting - driving) * build.easy_brake_mps2
    )
    places_m = np.empty((_STEPS + 1, len(_BRAKING_STEPS)))
    speeds_mps = np.empty_like(places_m)
    places_m[0], speeds_mps[0] = applicant.along_m, max(applicant.speed_mps, 0.0)
    slack_mps = firm_mps2 * HEADWAY_S
    for step in range(_STEPS):
        at_m, speed_mps = places_m[step], speeds_mps[step]
        soon_m = at_m + speed_mps * step_s
        wanted_mps = np.minimum(
            speed_mps + gains_mps[step], np.interp(soon_m, path.along_m, path.limits_mps)
        )
        if ceiling_m[step + 1] < math.inf:
            room_m = np.maximum(ceiling_m[step + 1] - soon_m, 0.0)
            wanted_mps = np.minimum(
                wanted_mps, np.sqrt(slack_mps**2 + 2 * firm_mps2 * room_m) - slack_mps
            )
        speeds_mps[step + 1] = np.maximum(
            wanted_mps, np.maximum(speed_mps - firm_mps2 * step_s, 0.0)
        )
        places_m[step + 1] = at_m + (speed_mps + speeds_mps[step + 1]) * (step_s / 2)
        if places_m[step + 1, -1] >= end_m:
            return places_m[: step + 2], speeds_mps[: step + 2]
    return places_m, speeds_mps


def _motion(leader: Reservation, times_s: Array, follower: Build) -> tuple[Array, Array]:
    """Where a leader will be, and where its follower's middle must be able to stop by then."""
    passage = leader.passage
    steps = (times_s - passage.start_s) / passage.step_s
    planned_m = np.array(passage.along_m)
    index = np.clip(steps, 0, len(planned_m) - 2).astype(np.int64)
    stride_m = planned_m[index + 1] - planned_m[index]
    along_m = planned_m[index] + stride_m * (steps - index)
    braking_m = (stride_m / passage.step_s) ** 2 / (2 * follower.firm_brake_mps2)
    return along_m, along_m + braking_m - _spacing_m(leader.build, follower)


def _spacing_m(leader: Build, follower: Build) -> float:
    return (leader.length_m + follower.length_m) / 2 + follower.standing_gap_m


def _at(places_m: Array, steps: float) -> Array:
    if steps < 0:  # before its start, a candidate is in nobody's way
        return np.full(places_m.shape[1], -math.inf)
    index = min(int(steps), len(places_m) - 2)
    return np.asarray(places_m[index] + (places_m[index + 1] - places_m[index]) * (steps - index))


def _merges(
    beyond_m: Array,
    speeds_mps: Array,
    build: Build,
    other: Reservation,
    exit_m: float,
    times_s: Array,
) -> Array:
    """Whether the second of two cars on one exit never has to brake for the first."""
    along_m, stops_at_m = _motion(other, times_s, build)
    theirs_m, their_mps = (along_m - exit_m)[:, None], np.gradient(along_m, times_s)[:, None]
    needed_m = speeds_mps * (HEADWAY_S + speeds_mps / (2 * build.firm_brake_mps2))
    crowds_them = beyond_m + needed_m > (stops_at_m - exit_m)[:, None]
    firm_mps2 = other.build.firm_brake_mps2
    their_need_m = their_mps * (HEADWAY_S + their_mps / (2 * firm_mps2))
    is_crowded = theirs_m + their_need_m > beyond_m + speeds_mps**2 / (2 * firm_mps2) - _spacing_m(
        build, other.build
    )
    too_near = np.where(theirs_m > beyond_m, crowds_them, is_crowded)
    matters = (np.maximum(theirs_m, beyond_m) > -MERGING_M) & (
        np.minimum(theirs_m, beyond_m) < RUN_OUT_M
    )
    return np.asarray(~(too_near & matters).any(0))
