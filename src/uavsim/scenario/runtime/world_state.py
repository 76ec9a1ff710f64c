"""Reading a scene's scenery and poses. Nothing here changes it."""

import numpy as np

from uavsim.scenario.runtime.scene import Scene
from uavsim.sim.records import FACE, Array
from uavsim.sim.render.project import STAND_IN_FACES
from uavsim.sim.scenery import IMPORTED, POSE_COLUMNS, Figure, Scenery, Shape, WorldState
from uavsim.sim.sensors.suite import lidar_mount
from uavsim.sim.world.cutaway import cutaway_faces
from uavsim.sim.world.layout import joined

_LIDAR_KEYS = ("lidar.ahead_m", "lidar.left_m", "lidar.turn_rad")


def _rows(*columns: Array) -> bytes:
    return np.column_stack(columns).astype("<f4").tobytes()


def _shape(faces: Array) -> Shape:
    faces = faces[faces["lamp"] < 0]
    rest = (faces[name] for name in ("rgb", "cycle_ticks", "on_tick", "on_ticks"))
    return Shape(_rows(faces["corners_m"].reshape(-1, 12), *rest))


def scenery_of(scene: Scene) -> Scenery:
    layout = scene.simulation.specs[scene.primary_world].layout
    shapes: dict[Shape, int] = {}
    figures = []
    for agent, _, route in scene.simulation.vehicles:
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
    world_state = WorldState(0, 0, playing, emergency_stop, 1.0, (), -1, {}, None)
    if scene is None:
        return world_state
    world_state = world_state._replace(
        episode=scene.episode, tick=scene.tick, time_scale=scene.time_scale
    )
    if not scene.agents:
        return world_state
    bodies, index = (
        scene.simulation.state.bodies,
        scene.index_of.get(agent_id, scene.primary),
    )
    speeds_mps = np.hypot(bodies["east_mps"], bodies["north_mps"])
    poses = np.column_stack([*(bodies[name] for name in POSE_COLUMNS[:-1]), speeds_mps])
    source = scene.arbiters[index].choice()[0]
    info = scene.observer.info(index)
    info |= {"control.source": source, "revision": scene.revision}
    if scan := scene.observer.perception.scan(index):
        info |= dict(zip(_LIDAR_KEYS, lidar_mount(scene.agents[index]), strict=True))
    return world_state._replace(
        poses=tuple(poses.ravel().tolist()),
        watched=index,
        info=info,
        scan=scan,
    )
