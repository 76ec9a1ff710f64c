"""The teacher. It knows the route, and steers for a point a little way along it."""

from typing import NamedTuple

import numpy as np

from uavsim.autopilot.actions import ACTION_NAMES
from uavsim.sim.records import Array

STOP, FORWARD, BACK, LEFT, RIGHT = range(len(ACTION_NAMES))

# Long enough to turn while the camera still sees a corner, short enough to pass its waypoint.
LOOK_AHEAD_M = 0.38
TURN_BEYOND_RAD = 0.29  # about what one decision turns
STOP_WITHIN_M = 0.1
_FACING_RAD = 0.6  # it stops only where it sees the marker, since a bare corner could be anywhere
_COAST_S = 0.08  # a turn goes on after its command
_OVERHANG_M = 0.3  # the track goes on so far before the first waypoint and after the last
_SOFTNESS_RAD, _SOFTNESS_M = 0.06, 0.02


class Advice(NamedTuple):
    bearing_rad: Array  # of the point to steer for; positive to the left
    remaining_m: Array  # along the route

    def shares(self) -> Array:
        """How right each action is, by row. Near a boundary both sides are partly right."""
        shares = np.zeros((len(self.bearing_rad), len(ACTION_NAMES)), np.float32)
        shares[:, LEFT] = _step((self.bearing_rad - TURN_BEYOND_RAD) / _SOFTNESS_RAD)
        shares[:, RIGHT] = _step((-self.bearing_rad - TURN_BEYOND_RAD) / _SOFTNESS_RAD)
        shares[:, FORWARD] = np.maximum(1 - shares.sum(1), 0)
        stop = _step((STOP_WITHIN_M - self.remaining_m) / _SOFTNESS_M)
        stop *= _step((_FACING_RAD - abs(self.bearing_rad)) / _SOFTNESS_RAD)
        shares *= 1 - stop[:, None]
        shares[:, STOP] = stop
        return shares


def _step(values: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(values / 2))


def advise(bodies: Array, routes_m: Array) -> Advice:
    """For bodies whose routes have two waypoints or more and never run beside themselves."""
    rows, last = np.arange(len(bodies)), bodies["waypoint_count"] - 2
    points_m = routes_m[:, : last.max() + 2, 0] + 1j * routes_m[:, : last.max() + 2, 1]
    at_m = bodies["x_m"] + 1j * bodies["y_m"]
    legs_m = np.diff(points_m)
    real = np.arange(legs_m.shape[1]) <= last[:, None]
    lengths_m = np.where(real, np.maximum(abs(legs_m), 1e-9), 1.0)
    ways = legs_m / lengths_m
    starts_m = lengths_m.cumsum(1) - lengths_m

    least_m, most_m = np.zeros_like(lengths_m), lengths_m.copy()
    least_m[:, 0], most_m[rows, last] = -_OVERHANG_M, lengths_m[rows, last] + _OVERHANG_M
    offsets_m = at_m[:, None] - points_m[:, :-1]
    along_m = (offsets_m * ways.conj()).real.clip(least_m, most_m)
    nearest = np.where(real, abs(offsets_m - along_m * ways), np.inf).argmin(1)
    done_m = (starts_m + along_m)[rows, nearest]

    aim_m = done_m + LOOK_AHEAD_M
    leg = ((starts_m <= aim_m[:, None]) & real)[:, 1:].sum(1)
    target_m = points_m[rows, leg] + ways[rows, leg] * (aim_m - starts_m[rows, leg])
    yaws_rad = bodies["yaw_rad"] + _COAST_S * bodies["spin_z_radps"]
    return Advice(
        np.angle((target_m - at_m) * np.exp(-1j * yaws_rad)),
        (starts_m + lengths_m)[rows, last] - done_m,
    )
