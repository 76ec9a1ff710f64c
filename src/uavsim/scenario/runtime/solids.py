"""Static models that are spawned into a running scene, moved and deleted."""

import itertools
import math
from collections.abc import Iterable

import numpy as np

from uavsim.errors import InputError
from uavsim.geometry.pose import Pose, Vector
from uavsim.scenario.runtime.scene import Scene, Solid
from uavsim.scenario.runtime.spawning import BadPoseError, free_name
from uavsim.sim.reports import pose_of
from uavsim.sim.setup.placement import Placer
from uavsim.sim.world.layout import LayoutBuilder
from uavsim.sim.world.model_text import decode_model
from uavsim.sim.world.models import FARTHEST_M, Model

MOST_SOLIDS = 256


def spawn_solid(scene: Scene, name: str, text: str, pose: Pose, *, may_rename: bool) -> str:
    """Add the packed model `text` to every world. Returns its name."""
    if len(scene.solids) >= MOST_SOLIDS:
        raise InputError(f"The scene has {MOST_SOLIDS} static models, which is the limit.")
    name = free_name(scene, name, "model", may_rename)
    model = _placed(solid := Solid(name, text, pose, pose))
    _check_room(scene, model)
    _add(scene, solid, model)
    return name


def move_solid(scene: Scene, name: str, pose: Pose) -> None:
    model = _placed(solid := scene.solids[name][0]._replace(pose=pose))
    _check_room(scene, model)
    scene.simulation.remove_model(scene.solids.pop(name)[1])
    _add(scene, solid, model)


def delete_solid(scene: Scene, name: str) -> None:
    scene.simulation.remove_model(scene.solids.pop(name)[1])
    scene.labels.pop(name, None)
    scene.revision += 1


def repeat_solids(scene: Scene, solids: Iterable[Solid], *, at_start: bool = False) -> None:
    """Give a new scene those of an old one, where they stood or where they were spawned."""
    for solid in itertools.islice(solids, MOST_SOLIDS):
        solid = solid._replace(pose=solid.start) if at_start else solid
        model = _placed(solid)
        if at_start:
            _check_room(scene, model)
        _add(scene, solid._replace(name=free_name(scene, solid.name, "", False)), model)


def corners_m(model: Model) -> tuple[Vector, Vector]:
    """The upper and the lower corner of a model's box."""
    points_m = np.vstack([model.corners_m(one).reshape(-1, 3) for one in model.placements])
    return tuple(points_m.max(axis=0).tolist()), tuple(points_m.min(axis=0).tolist())


def _placed(solid: Solid) -> Model:
    model, matrix = decode_model(solid.model), np.eye(4)
    reach_m = math.hypot(*solid.pose[:3]) + 2 * np.abs(corners_m(model)).max()
    if not (reach_m <= FARTHEST_M and all(map(math.isfinite, solid.pose))):
        raise BadPoseError(f"A static model should lie within {FARTHEST_M:.0f} m of the origin.")
    matrix[:3] = np.column_stack([*solid.pose.axes(), solid.pose[:3]])
    placements = (
        one._replace(name=solid.name, to_model=matrix @ one.to_model) for one in model.placements
    )
    return Model(model.surfaces, tuple(placements), model.images)


def _check_room(scene: Scene, model: Model) -> None:
    """It may reach into walls and other models, as a static one in Gazebo may."""
    alone = LayoutBuilder()
    alone.add_model(model)
    placer = Placer(alone.build(Pose()), 1, peers_collide=False)
    for agent in scene.agents:
        pose = pose_of(scene.simulation.state.bodies[agent.index])
        if placer.obstacle_at(pose, agent.built.body):
            raise BadPoseError(f"The model would reach into {agent.agent_id!r}.")


def _add(scene: Scene, solid: Solid, model: Model) -> None:
    scene.simulation.add_model(model)
    scene.solids[solid.name] = solid, model
    scene.revision += 1
