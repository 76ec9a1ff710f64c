"""The read-only view of a batch that reward, termination and observation functions take."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from uavsim.errors import InputError, quoted
from uavsim.sim.kernels.jit import kernel
from uavsim.sim.records import TICKS_PER_S, Array, indexes
from uavsim.sim.scenery import DEPOT_NORTH_M

if TYPE_CHECKING:
    from uavsim.sim.simulation import Simulation

_DEPOT_RADIUS_M = 1000.0

# The columns of a table of vehicles. Vectors take three.
_POSITION, _ORIENTATION, _VELOCITY, _SPIN, _GOAL = range(0, 15, 3)
_GOAL_DISTANCE, _REACH, _PROGRESS, _STEP_PROGRESS, _WAYPOINTS, _LAPS, _DONE = range(15, 22)
TICK, TOUCHED, COLLISIONS, CRASHED, _COLUMNS = range(22, 27)


@kernel
def _gather(
    chosen: Array,
    world_of: Array,
    worlds: Array,
    bodies: Array,
    crashes: Array,
    routes_m: Array,
    told_progress_m: Array,
    step_ticks: int,
    table: Array,
) -> None:
    for number in range(len(chosen)):
        index, row = chosen[number], table[number]
        body, tick = bodies[index], worlds[world_of[index]].tick
        goal_m = (body.x_m, body.y_m, body.z_m)
        if body.waypoint_count:
            waypoint_m = routes_m[index, min(body.waypoint, body.waypoint_count - 1)]
            goal_m = (waypoint_m[0], waypoint_m[1], waypoint_m[2] if body.flies else body.z_m)
        vectors = (
            body.x_m, body.y_m, body.z_m, body.roll_rad, body.pitch_rad, body.yaw_rad,
            body.east_mps, body.north_mps, body.up_mps,
            body.spin_x_radps, body.spin_y_radps, body.spin_z_radps, *goal_m,
        )  # fmt: skip
        for column in range(len(vectors)):
            row[column] = vectors[column]
        row[_GOAL_DISTANCE] = math.sqrt(
            (goal_m[0] - body.x_m) ** 2 + (goal_m[1] - body.y_m) ** 2 + (goal_m[2] - body.z_m) ** 2
        )
        row[_REACH], row[_PROGRESS], row[_LAPS] = body.reach_m, body.progress_m, max(body.laps, 0)
        row[_STEP_PROGRESS] = body.progress_m - told_progress_m[index]
        row[_WAYPOINTS] = body.laps * body.waypoint_count + body.waypoint
        row[_DONE] = body.waypoint == body.waypoint_count > 0
        row[TICK], row[COLLISIONS] = tick, body.collisions
        row[TOUCHED] = body.contact_tick > tick - step_ticks
        row[CRASHED] = crashes[index].crashed


def gather(
    simulation: "Simulation", bodies: Array, progress_before_m: Array, step_ticks: int
) -> Array:
    """A new table, with a row for each of `bodies`."""
    state, table = simulation.state, np.empty((len(bodies), _COLUMNS))
    state.shortcuts[_gather](
        indexes(bodies), state.world_of, state.worlds, state.bodies, state.crashes, state.routes_m,
        progress_before_m, step_ticks, table,
    )  # fmt: skip
    return table


def _read_only(array: Array) -> Array:
    view = array.view()
    view.setflags(write=False)
    return view


class VehicleStates:
    """The true state of vehicles. A vector is the last axis of its array.

    The world's axes are east, north and up, so a scenario's `[x, y, z]` is `[x, z, y]` here. A
    body's are forward, left and up. Angles are anticlockwise, and yaw counts from east.
    """

    def __init__(self, table: Array) -> None:
        self._table = _read_only(table)

    @property
    def position_m(self) -> Array:
        """East, north and up, of the middle of the vehicle's underside."""
        return self._table[..., _POSITION:_ORIENTATION]

    @property
    def orientation_rad(self) -> Array:
        """Roll, pitch and yaw."""
        return self._table[..., _ORIENTATION:_VELOCITY]

    @property
    def velocity_mps(self) -> Array:
        """East, north and up."""
        return self._table[..., _VELOCITY:_SPIN]

    @property
    def speed_mps(self) -> Array:
        """The length of the velocity."""
        speeds_mps: Array = np.sqrt(np.square(self.velocity_mps).sum(-1))
        return speeds_mps

    @property
    def angular_velocity_radps(self) -> Array:
        """About the body's axes."""
        return self._table[..., _SPIN:_GOAL]

    @property
    def touched(self) -> Array:
        """Whether it was in contact with anything during the last step."""
        return self._table[..., TOUCHED] > 0

    @property
    def collisions(self) -> Array:
        """How many it has had in this episode."""
        return self._table[..., COLLISIONS].astype(np.int64)

    @property
    def crashed(self) -> Array:
        """Whether it has crashed, which only a quadrotor can. That ends a learner's episode."""
        return self._table[..., CRASHED] > 0

    @property
    def goal_m(self) -> Array:
        """The next waypoint, or the last once the route is done. With no route, `position_m`."""
        return self._table[..., _GOAL:_GOAL_DISTANCE]

    @property
    def goal_distance_m(self) -> Array:
        """From `position_m` to `goal_m`."""
        return self._table[..., _GOAL_DISTANCE]

    @property
    def at_goal(self) -> Array:
        """Whether `goal_m` is within the route's reach."""
        return self._table[..., _GOAL_DISTANCE] <= self._table[..., _REACH]

    @property
    def progress_m(self) -> Array:
        """How much nearer it has come to each next waypoint, summed over the episode.

        On a race track it is the distance along the centre line.
        """
        return self._table[..., _PROGRESS]

    @property
    def step_progress_m(self) -> Array:
        """What the last step added to `progress_m`."""
        return self._table[..., _STEP_PROGRESS]

    @property
    def waypoints_reached(self) -> Array:
        """How many, over all laps."""
        return self._table[..., _WAYPOINTS].astype(np.int64)

    @property
    def laps(self) -> Array:
        """How many it has completed, on a route that loops."""
        return self._table[..., _LAPS].astype(np.int64)

    @property
    def route_done(self) -> Array:
        """Whether it has reached its last waypoint. A route that loops is never done."""
        return self._table[..., _DONE] > 0

    @property
    def present(self) -> Array:
        """False for a learner that has finished and left, and for a spare traffic car."""
        from_depot_m: Array = np.abs(self._table[..., _POSITION + 1] - DEPOT_NORTH_M)
        return from_depot_m > _DEPOT_RADIUS_M

    @property
    def time_s(self) -> Array:
        """Since the episode began."""
        times_s: Array = self._table[..., TICK] / TICKS_PER_S
        return times_s


class BatchState(VehicleStates):
    """One learner in every world of a batch. Each array has a row for each world.

    It holds until the next step or reset.

    Attributes:
        agent_id: The learner's.
        other_ids: Those of the scene's other agents, in the order of `others`.
    """

    def __init__(
        self,
        table: Array,
        agent_id: str,
        other_ids: tuple[str, ...],
        actions: Array,
        gather_others: Callable[[], Array],
        sensors: Mapping[str, Callable[[], Array]],
    ) -> None:
        self._table = _read_only(table)
        self.agent_id, self.other_ids = agent_id, other_ids
        self._actions, self._gather_others, self._sensors = actions, gather_others, sensors
        self.readings: dict[str, Array] = {}

    def __len__(self) -> int:
        return len(self._table)

    @property
    def action(self) -> Array:
        """The last step's, from -1 to 1. A discrete one is its throttle and steer. 0 at first."""
        return _read_only(self._actions[0].copy())

    @property
    def previous_action(self) -> Array:
        """The action of the step before the last."""
        return _read_only(self._actions[1].copy())

    @functools.cached_property
    def others(self) -> VehicleStates:
        """The other agents. Its arrays have a row for each world and a column for each agent.

        One that is not `present` has NaN for its place, motion and goal.
        """
        table = self._gather_others()
        table[~VehicleStates(table).present, :_REACH] = math.nan
        return VehicleStates(table)

    def observation(self, name: str) -> Array:
        """Any built-in observation that the learner has, whether or not the policy sees it."""
        if name not in self.readings:
            if name not in self._sensors:
                has = ", ".join(sorted(self._sensors))
                raise InputError(f"{self.agent_id} has no observation {quoted(name)}, only {has}")
            self.readings[name] = self._sensors[name]()
        return _read_only(self.readings[name])
