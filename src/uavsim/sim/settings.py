"""The flags and parameters that hold for every track and vehicle."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field

from uavsim.params import Params, WirePoint, WirePoints, any_case, bounded
from uavsim.sim.randomness import LEVELS, Randomisation
from uavsim.sim.records import NEVER, TICK_S, TICKS_PER_S

LONGEST_STEP_S = 30.0
LONGEST_S = 1e6  # of an episode time in a setting

# Existing clients send these. They are accepted anywhere and change nothing.
INERT_KEYS = frozenset({
    "camera.aniso", "camera.hdr", "camera.msaa", "camera.pan_norm", "camera.tilt_norm",
    "corridor.width_m", "goal.radius_m", "obstacle.count", "obstacle_density",
    "render.quality_profile", "runtime.headless",
})  # fmt: skip

Level = Annotated[Literal["off", "mild", "heavy"], any_case(*LEVELS)]


def duration(
    default_s: float | None, key: str, least_s: float, most_s: float, description: str
) -> Any:
    """A time of a `Params` group that is counted in ticks."""
    return Field(
        default_s, alias=key, ge=least_s, le=most_s, multiple_of=TICK_S, description=description
    )


def moment(key: str, description: str) -> Any:
    """An episode time of a `Params` group. By default it never comes."""
    return duration(None, key, 0, LONGEST_S, description)


def ticks_of(time_s: float | None) -> int:
    return -NEVER if time_s is None else round(time_s * TICKS_PER_S)


class Flags(Params):
    isolated: bool = Field(
        False, alias="agents.isolated", description="The default of the next two, reversed."
    )
    see_each_other: bool | None = Field(
        None,
        alias="agents.see_each_other",
        description="Whether cameras and range sensors notice other agents.",
    )
    collisions_enabled: bool | None = Field(
        None, alias="agents.collisions_enabled", description="Whether agents block each other."
    )
    allow_empty: bool = Field(
        False,
        alias="agents.allow_empty",
        description="With no agents listed, make none instead of `ego`.",
    )
    step_s: float | None = duration(
        None,
        "sim.step_s",
        TICK_S,
        LONGEST_STEP_S,
        "The length of a step, in place of 0.03 s × `timeScale`.",
    )
    duration_s: float | None = duration(
        None,
        "sim.duration_s",
        TICK_S,
        1e7,
        "When a playing world pauses, and when `rusim run` ends.",
    )
    end_on_collision: bool = Field(
        False,
        alias="sim.end_on_collision",
        description="Report `done` from an agent's first collision on.",
    )
    level: Level | None = Field(
        None,
        alias="randomisation.level",
        description="Sets the next four at once. Unset, looks are `mild` and the rest `off`.",
    )
    looks: Level | None = Field(
        None, alias="randomisation.looks", description="Colours, textures and light."
    )
    motors: Level | None = Field(
        None, alias="randomisation.motors", description="Motor gains, mass and damping."
    )
    camera: Level | None = Field(
        None, alias="randomisation.camera", description="The camera's mount."
    )
    latency: Level | None = Field(
        None, alias="randomisation.latency", description="The delay of commands."
    )

    @property
    def peers_visible(self) -> bool:
        return not self.isolated if self.see_each_other is None else self.see_each_other

    @property
    def peers_collide(self) -> bool:
        return not self.isolated if self.collisions_enabled is None else self.collisions_enabled

    @property
    def randomisation(self) -> Randomisation:
        others = (self.motors, self.camera, self.latency)
        return Randomisation(
            LEVELS[self.looks or self.level or "mild"],
            *(LEVELS[level or self.level or "off"] for level in others),
        )


class RouteParams(Params):
    waypoints_m: WirePoints = Field(
        (),
        alias="route.waypoints",
        description="`x,z` or `x,y,z`, split by `;`, `|` or new lines. Replaces the track's route.",
    )
    reach_m: float | None = Field(
        None,
        alias="route.reach_distance_m",
        gt=0,
        le=1000,
        description="How near counts as reaching a waypoint. By default 1 m; 0.25 in the corridor, "
        "1.5 in the city, 2.5 at the junction, and see `goal.radius_m` for a maze. For waypoints "
        "of your own it is at most a quarter of the way from the start to the farthest.",
    )
    loops: bool | None = Field(
        None, alias="route.loop", description="Start again after the last waypoint; never `done`."
    )


class SpawnParams(Params):
    track: str = Field(
        "",
        alias="spawn.track",
        description="The name of a track beside the main one, to use its spawn and route.",
    )
    position_m: WirePoint | None = Field(
        None, alias="spawn.position", description="`x,z` or `x,y,z`. Only aircraft use y."
    )
    yaw_deg: float | None = bounded(None, "spawn.yaw_deg", -3600, 3600, "Clockwise from +z.")
    jitter_m: float = bounded(0.0, "spawn.jitter_m", 0, 1000, "Uniform ± on x and z, seeded.")
    yaw_jitter_deg: float = bounded(0.0, "spawn.yaw_jitter_deg", 0, 360, "Uniform ±, seeded.")


def _runnable_gate(kind: str) -> str:
    if kind == "onnx":
        raise ValueError("no traffic light model exists for onnx to run; use ground_truth")
    return kind


DriverName = Literal["none", "waypoint_follower", "autopilot"]
Gate = Annotated[
    Literal["ground_truth"], BeforeValidator(_runnable_gate), any_case("ground_truth", "onnx")
]


class DriverParams(Params):
    profile: Annotated[DriverName, any_case(*get_args(DriverName))] = Field(
        "none",
        alias="controller.profile",
        description="A built-in driver: the route's follower, or an ONNX policy.",
    )
    speed_mps: float | None = Field(
        None,
        alias="controller.speed_mps",
        gt=0,
        le=100,
        description="Its cruising speed. By default 60% of the top speed, and at most 8 m/s.",
    )
    repeats: bool = Field(
        False,
        alias="controller.repeat",
        description="At the route's end, the vehicle is put back at its start and goes again.",
    )
    gate: Gate | None = Field(
        None,
        alias="gate.kind",
        description="Report the next traffic light, and make the built-in driver stop at red.",
    )
