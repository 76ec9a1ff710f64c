"""Reading a scene's scenery and poses. Nothing here changes it."""

import numpy as np

from uavsim.scenario.runtime.scene import Scene
from uavsim.sim.records import FACE, Array
from uavsim.sim.render.project import STAND_IN_FACES
from uavsim.sim.render.renderer import looks_of
from uavsim.sim.scenery import (
    IMPORTED,
    POSE_COLUMNS,
    Figure,
    Scenery,
    Shape,
    WorldState,
)
from uavsim.sim.sensors.suite import lidar_mount
from uavsim.sim.tracks.network import main_junction_m
from uavsim.sim.vehicles.looks.road_users import CAR_SIZE_M, RGBS, Look, faces_of_look
from uavsim.sim.world.cutaway import cutaway_faces
from uavsim.sim.world.layout import joined
from uavsim.sim.world.road_network import NETWORK_KEY

_LIDAR_KEYS = ("lidar.ahead_m", "lidar.left_m", "lidar.turn_rad")
_FOCUS_KEYS = ("focus.east_m", "focus.north_m")
_LOOK_RGBS = np.array([RGBS[look] for look in Look])


def _rows(*columns: Array) -> bytes:
    return np.column_stack(columns).astype("<f4").tobytes()


def _shape(faces: Array) -> Shape:
    faces = faces[faces["lamp"] < 0]
    rest = (faces[name] for name in ("rgb", "cycle_ticks", "on_tick", "on_ticks"))
    return Shape(_rows(faces["corners_m"].reshape(-1, 12), *rest))


def _unit_shape(look: Look) -> Shape:
    faces = joined(FACE, [faces_of_look(look)[STAND_IN_FACES:]])
    faces["corners_m"] /= CAR_SIZE_M
    return _shape(faces)


def focus_m(scene: Scene) -> tuple[float, float] | None:
    """Where to watch its traffic: the first controlled junction, or a network's main one."""
    if junctions := scene.simulation.specs[scene.primary_world].layout.junctions:
        return junctions[0].east_m, junctions[0].north_m
    return main_junction_m(network) if (network := _network_text(scene)) else None


def _network_text(scene: Scene) -> str:
    return scene.config.track_params.get(NETWORK_KEY, "")


def _pose_rows(bodies: Array) -> Array:
    speeds_mps = np.hypot(bodies["east_mps"], bodies["north_mps"])
    return np.column_stack([*(bodies[name] for name in POSE_COLUMNS[:-1]), speeds_mps])


def road_user_rows(scene: Scene) -> Array:
    """`ROAD_USER_COLUMNS` of those on the scene. A shape's index is the number of its look."""
    present = scene.road_users()
    bodies = scene.simulation.state.bodies[present]
    numbers, looks = present - scene.pool.start + 1, looks_of(bodies["lamps_low"], len(Look))
    sizes_m = 2 * bodies["half_length_m"], 2 * bodies["half_width_m"], bodies["height_m"]
    return np.column_stack([_pose_rows(bodies), numbers, looks, *sizes_m, _LOOK_RGBS[looks]])


def scenery_of(scene: Scene) -> Scenery:
    layout = scene.simulation.specs[scene.primary_world].layout
    shapes = {_unit_shape(look): int(look) for look in Look if scene.has_road_users}
    figures = []
    for agent, _, route in scene.simulation.vehicles[: scene.lasting.stop]:
        faces, body = scene.simulation.cameras.faces_of(agent.index), agent.built.body
        shape = _shape(faces[STAND_IN_FACES:] if len(faces) > STAND_IN_FACES else faces)
        figures.append(
            Figure(
                agent.agent_id,
                agent.vehicle.id,
                shapes.setdefault(shape, len(shapes)),
                (body.length_m, body.width_m, body.height_m),
                agent.vehicle.rgb,
                tuple(part for waypoint in route.waypoints_m for part in waypoint),
                route.loops,
            )
        )
    imported = cutaway_faces(layout, any(agent.vehicle.body.flies for agent in scene.agents))
    imported["on_ticks"] = IMPORTED
    boxes = layout.boxes
    rest = ("half_length_m", "half_width_m", "bottom_m", "top_m", "red", "green", "blue")
    yaws_rad = np.arctan2(boxes["sin_yaw"], boxes["cos_yaw"])
    return Scenery(
        scene.episode,
        scene.blueprint.track.id,
        scene.primary,
        layout.look.horizon_rgb,
        layout.look.ground.rgb,
        _shape(joined(FACE, [layout.faces, imported])),
        _rows(boxes["x_m"], boxes["y_m"], yaws_rad, *(boxes[name] for name in rest)),
        tuple(shapes),
        tuple(figures),
    )


def world_state_of(
    scene: Scene | None, agent_id: str, playing: bool, emergency_stop: bool
) -> WorldState:
    """An unknown id is the primary agent's, since a watcher may not know of a reset yet."""
    world_state = WorldState(0, 0, playing, emergency_stop, 1.0, (), (), -1, {}, None)
    if scene is None:
        return world_state
    world_state = world_state._replace(
        episode=scene.episode, tick=scene.tick, time_scale=scene.time_scale
    )
    if not scene.agents:
        return world_state
    index = scene.index_of.get(agent_id, scene.primary)
    figures = scene.simulation.state.bodies[: scene.lasting.stop]
    rows = [*scene.lasting, *scene.road_users().tolist()]
    source = scene.arbiters[index].choice()[0]
    info = scene.observer.info(index)
    info |= {"control.source": source, "revision": scene.revision}
    if scan := scene.observer.perception.scan(index):
        info |= dict(zip(_LIDAR_KEYS, lidar_mount(scene.agents[index]), strict=True))
    if _network_text(scene):
        world_state = world_state._replace(road_users=tuple(road_user_rows(scene).ravel().tolist()))
        info |= dict(zip(_FOCUS_KEYS, focus_m(scene) or (), strict=True))
    return world_state._replace(
        poses=tuple(_pose_rows(figures).ravel().tolist()),
        watched=rows.index(index) if index in rows else -1,
        info=info,
        scan=scan,
        collisions=tuple(figures["collisions"].tolist()),
    )
