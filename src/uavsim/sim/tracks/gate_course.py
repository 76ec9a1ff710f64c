"""A seeded course of gates over open ground."""

import math
from typing import Annotated, Literal

from pydantic import Field

from uavsim.geometry.pose import Pose
from uavsim.params import Params, any_case, bounded
from uavsim.sim.descriptors import TrackBase, TrackDescriptor
from uavsim.sim.randomness import Stream
from uavsim.sim.tracks.gates import add_gate, route_through
from uavsim.sim.tracks.outdoors import OUTDOOR_LOOK
from uavsim.sim.world.layout import Layout, LayoutBuilder
from uavsim.sim.world.parts import MOST_GATES
from uavsim.sim.world.tinting import varied

_NORTH_RAD = math.pi / 2
_LEG_SPREAD = 0.25
_SHORTEST_SPACING = 2  # gate sizes; any nearer, and one gate could stand in the next


class GateCourseParams(Params):
    seed: Annotated[int | Literal["auto"], any_case("auto")] = Field(
        42, alias="course.seed", description="Picks the course. `auto` follows the episode's seed."
    )
    count: int = bounded(6, "course.gates", 1, MOST_GATES, "How many.")
    size_m: float = bounded(1.5, "course.gate_size_m", 0.1, 100, "The side of an opening.")
    spacing: float = bounded(
        4.0,
        "course.spacing",
        _SHORTEST_SPACING,
        100,
        "From one gate to the next, in gate sizes. Each leg varies by ±25%.",
    )
    turn_deg: float = bounded(90.0, "course.max_turn_deg", 0, 120, "From one leg to the next.")
    climb_m: float = bounded(1.5, "course.max_climb_m", 0, 100, "Up or down, in one leg.")
    lowest_m: float = bounded(0.5, "course.min_sill_m", 0, 100, "Of an opening's lower edge.")
    range_m: float = bounded(3.0, "course.height_range_m", 0, 100, "How much higher it may be.")


class GateCourse(TrackBase[GateCourseParams]):
    """No leg heads south, so the course never crosses itself."""

    def reset_track(self, seed: int) -> Layout:
        params = self.params
        stream = Stream(seed if params.seed == "auto" else params.seed, "course")
        turn_rad, low_m = math.radians(params.turn_deg), params.lowest_m + params.size_m / 2
        high_m = low_m + params.range_m
        builder, gates = LayoutBuilder(), []
        at = spawn = Pose(0.0, 0.0, (low_m + high_m) / 2, _NORTH_RAD)
        for _ in range(params.count):
            leg_m = params.spacing * params.size_m * (1 + stream.within(_LEG_SPREAD))
            z_m = _step(stream, at.z_m, params.climb_m, low_m, high_m)
            onward_rad = _step(stream, at.yaw_rad, turn_rad, 0.0, math.pi)
            at = at.shifted(leg_m, 0.0)._replace(z_m=z_m)
            middle = at._replace(yaw_rad=(at.yaw_rad + onward_rad) / 2)
            gates.append(add_gate(builder, middle, params.size_m, params.size_m))
            at = at._replace(yaw_rad=onward_rad)
        builder.centre_line([spawn[:2], *(middle[:2] for middle, _ in gates)])
        layout = builder.build(spawn, route_through(gates), OUTDOOR_LOOK)
        looks = self.randomisation.looks
        return varied(layout, looks, seed) if looks else layout


def _step(stream: Stream, value: float, most: float, low: float, high: float) -> float:
    return stream.uniform(max(value - most, low), min(value + most, high))


GATE_COURSE = TrackDescriptor(
    id="track.gate_course.v1",
    display_name="Gate course",
    description="A generated line of gates for an aircraft, with turns and changes of height.",
    params=GateCourseParams,
    track=GateCourse,
)
