"""The world that an `init` asks for. Its names are looked up in a table, and never opened."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import NamedTuple

from uavsim.errors import InputError, quoted
from uavsim.geometry.pose import Pose
from uavsim.geometry.wire import yaw_from_wire, yaw_to_wire
from uavsim.sim.config import AgentConfig, SceneConfig, Settings
from uavsim.sim.mirror import TWIN_ID, middle_of
from uavsim.twin.messages import InitConfig

AGENT_ID = "twin"


class Anchor(NamedTuple):
    """Where the world's origin is on WGS 84. The world's axes point east and north."""

    latitude_deg: float
    longitude_deg: float
    altitude_m: float = 0.0


class SceneEntry(NamedTuple):
    world: SceneConfig
    spawn_points: Mapping[str, Pose]  # of the rear axle's middle; the first is the default
    anchor: Anchor | None = None


class TwinScene(NamedTuple):
    config: SceneConfig
    spawn: Pose  # on the ground below the rear axle's middle
    spawn_found: bool
    anchor: Anchor | None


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
            Anchor(31.230416, 121.473701, 4.5),
        )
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
        _with_twin(world, init, spawn),
        spawn,
        point is not None or not wish.spawn_point.strip(),
        anchor if wish.has_gps_mapping else None,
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
