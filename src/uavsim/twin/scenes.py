"""The world that an `init` asks for. Its names are looked up in a table, and never opened."""

import functools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import NamedTuple

from uavsim.errors import InputError, quoted
from uavsim.geometry.pose import Pose
from uavsim.geometry.wire import yaw_from_wire, yaw_to_wire
from uavsim.sim.config import AgentConfig, SceneConfig, Settings
from uavsim.sim.mirror import TWIN_ID, middle_of
from uavsim.twin.geodesy import Anchor, to_world
from uavsim.twin.gnss_hold import Site
from uavsim.twin.lesson.ground import ELSEWHERE, Ground, ground_of
from uavsim.twin.lesson.practice_ground import practice_ground
from uavsim.twin.messages import Fix, FrameRecord, InitConfig

AGENT_ID = "twin"
OPEN_GROUND = "OpenGround"
NEAR_M = 2000.0  # to a spawn point, for a fix to be in its scene
_SHIPPED_ANCHOR = Anchor(31.230416, 121.473701, 4.5)


class SceneEntry(NamedTuple):
    world: SceneConfig
    spawn_points: Mapping[str, Pose]  # of the rear axle's middle; the first is the default
    anchor: Anchor | None = None


@dataclass(frozen=True)
class TwinScene:
    name: str
    config: SceneConfig
    spawn: Pose  # on the ground below the rear axle's middle
    spawn_found: bool
    anchor: Anchor | None
    init: InitConfig = field(compare=False)
    known: Mapping[str, SceneEntry] = field(compare=False)
    _others: dict[str, "TwinScene"] = field(default_factory=dict, compare=False)

    @functools.cached_property
    def ground(self) -> Ground:
        return ground_of(self.config)

    def ground_at(self, frame: FrameRecord) -> Ground:
        ground = self.of(frame).ground
        return ELSEWHERE if ground.is_bare and not self.ground.is_bare else ground

    def locate(self, fix: Fix) -> Site:
        """This scene if the fix is near it, else the nearest other, else open ground at the fix."""
        away_m = {name: _away_m(fix, entry) for name, entry in self.known.items()}
        name = self.name if away_m[self.name] <= NEAR_M else min(away_m, key=away_m.__getitem__)
        anchor = self.known[name].anchor
        if anchor is None or away_m[name] > NEAR_M:
            name, anchor = _spelled(OPEN_GROUND, self.known) or self.name, Anchor(fix.lat, fix.lng)
        return Site(anchor, None if name == self.name else name)

    def of(self, frame: FrameRecord) -> "TwinScene":
        """The scene that a frame is in."""
        if (name := frame.scene_file) is None:
            return self
        if name not in self._others:
            wish = self.init.scene.model_copy(update={"scene_file": name, "spawn_point": ""})
            self._others[name] = resolve(self.init.model_copy(update={"scene": wish}), self.known)
        return self._others[name]


def _away_m(fix: Fix, entry: SceneEntry) -> float:
    if not (entry.anchor and (place_m := to_world(fix.lat, fix.lng, entry.anchor))):
        return math.inf
    return min(math.dist(place_m, spawn[:2]) for spawn in entry.spawn_points.values())


def spawn_point(east_m: float, north_m: float, heading_deg: float) -> Pose:
    return Pose(east_m, north_m, 0.0, yaw_from_wire(heading_deg))


BUILT_IN_SCENES: Mapping[str, SceneEntry] = MappingProxyType(
    {
        "CityRoad": SceneEntry(
            SceneConfig(track_id="track.city_polygon.v1"),
            {
                "SpawnPoint_A": spawn_point(-18.25, -48.0, 0.0),
                "SpawnPoint_B": spawn_point(-48.0, -21.75, 90.0),
                "SpawnPoint_C": spawn_point(18.25, 48.0, 180.0),
                "SpawnPoint_D": spawn_point(61.75, -48.0, 0.0),
            },
            _SHIPPED_ANCHOR,
        ),
        OPEN_GROUND: SceneEntry(
            SceneConfig(track_id="track.custom.v1"),
            {"SpawnPoint_A": spawn_point(0.0, 0.0, 0.0)},
            _SHIPPED_ANCHOR,
        ),
        "PracticeGround": SceneEntry(
            practice_ground(spawn_point(0.0, 0.0, 0.0)),
            {"SpawnPoint_A": spawn_point(0.0, 0.0, 0.0)},
            _SHIPPED_ANCHOR,
        ),
    }
)


def plain_name(name: str) -> str:
    """Names that agree in this are the same name."""
    return name.strip().casefold()


def _spelled(name: str, known: Iterable[str]) -> str | None:
    return next((one for one in known if plain_name(one) == plain_name(name)), None)


def resolve(init: InitConfig, scenes: Mapping[str, SceneEntry] = BUILT_IN_SCENES) -> TwinScene:
    """An unknown spawn point gives the scene's first, and `spawn_found` is false."""
    wish = init.scene
    if (name := _spelled(wish.scene_file, scenes)) is None:
        raise InputError(
            f"scene.sceneFile: no scene is named {quoted(wish.scene_file)}; "
            f"there are {', '.join(scenes)}"
        )
    world, points, anchor = scenes[name]
    point = _spelled(wish.spawn_point, points)
    spawn = points[point or next(iter(points))]
    return TwinScene(
        name,
        _with_twin(world, init, spawn),
        spawn,
        point is not None or not wish.spawn_point.strip(),
        anchor if wish.has_gps_mapping else None,
        init,
        scenes,
    )


def _without(settings: Settings, key: str) -> Settings:
    return {name: value for name, value in settings.items() if name != key}


def _with_twin(world: SceneConfig, init: InitConfig, spawn: Pose) -> SceneConfig:
    """A scenario's own agent `twin` keeps its sensors. The world runs in real time, without end."""
    middle = middle_of(spawn)
    place = {
        "spawn.position": f"{middle.x_m!r},{middle.y_m!r}",
        "spawn.yaw_deg": repr(yaw_to_wire(middle.yaw_rad)),
        "spawn.jitter_m": "0",
        "spawn.yaw_jitter_deg": "0",
    }
    build = {
        "body.color": init.vehicle.color,
        "chassis.wheelbase_m": repr(init.vehicle_params.wheelbase),
        "chassis.wheel_radius_m": repr(init.vehicle_params.wheel_radius),
        "controller.profile": "none",
    }
    agents = [
        agent._replace(track_params=_without(agent.track_params, "world.weather"))
        for agent in world.agents
    ]
    if all(agent.agent_id != AGENT_ID for agent in agents):
        agents.append(AgentConfig(AGENT_ID))
    return world._replace(
        time_scale=1.0,
        track_params={**world.track_params, "world.weather": init.scene.weather},
        flags=_without(world.flags, "sim.duration_s"),
        agents=tuple(
            agent._replace(
                vehicle_id=TWIN_ID,
                track_params={**agent.track_params, **place},
                vehicle_params={**agent.vehicle_params, **build},
            )
            if agent.agent_id == AGENT_ID
            else agent
            for agent in agents
        ),
    )
