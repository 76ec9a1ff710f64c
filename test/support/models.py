"""Made-up models, and a vehicle of any shape that moves exactly as it is told."""

import functools
import math

import numpy as np
import trimesh

from support.scenes import start, track_of
from uavsim.sim.descriptors import (
    Agility,
    BodyShape,
    CameraMount,
    VehicleDescriptor,
    VehicleModel,
)
from uavsim.sim.records import FORWARD_MPS, TICK_S
from uavsim.sim.world.models import Model, Placement, Surface

SQUARE = BodyShape(0.4, 0.4, 0.3)
ROUND = SQUARE._replace(is_round=True)
FLYING = SQUARE._replace(flies=True)


def block(low_m, high_m):
    return trimesh.creation.box(bounds=[low_m, high_m])


def surface_of(mesh, rgb=(0.8, 0.2, 0.2), **paint):
    return Surface(mesh.vertices.astype(np.float32), mesh.faces.astype(np.uint32), rgb, **paint)


def model_of(*meshes, to_model=None, **named):
    named = {f"thing-{number}": mesh for number, mesh in enumerate(meshes)} | named
    matrix = np.eye(4) if to_model is None else to_model
    placements = (Placement(name, number, matrix) for number, name in enumerate(named))
    return Model(tuple(map(surface_of, named.values())), tuple(placements))


def mesh_of(model):
    corners_m = np.concatenate([model.corners_m(one) for one in model.placements])
    return trimesh.Trimesh(**trimesh.triangles.to_kwargs(corners_m), process=False)


def clutter(seed, count=12):
    """Tumbled, stretched and mirrored solids, and loose triangles, clear of the origin."""
    random = np.random.default_rng(seed)
    loose = trimesh.Trimesh(random.uniform(-1, 1, (30, 3)), np.arange(30).reshape(-1, 3))
    shapes = [trimesh.creation.box(), trimesh.creation.icosphere(1, 0.6), loose]
    placements = []
    for number in range(count):
        matrix = trimesh.transformations.random_rotation_matrix(random.random(3))
        matrix[:3, :3] *= random.uniform(0.4, 1.0, 3) * random.choice([-1, 1], 3)
        angle_rad, away_m = random.uniform(0, math.tau), random.uniform(2.2, 4)
        matrix[:3, 3] = away_m * math.cos(angle_rad), away_m * math.sin(angle_rad), random.random()
        placements.append(Placement(f"thing-{number}", number % 3, matrix))
    return Model(tuple(map(surface_of, shapes)), tuple(placements))


def distances_m(mesh, origin_m, directions):
    """To the first triangle along each unit direction, by trimesh."""
    origins_m = np.tile(origin_m, (len(directions), 1))
    places_m, rays, _ = mesh.ray.intersects_location(origins_m, directions)
    nearest_m = np.full(len(directions), math.inf)
    np.minimum.at(nearest_m, rays, np.linalg.norm(places_m.reshape(-1, 3) - origin_m, axis=1))
    return nearest_m


class Puck(VehicleModel):
    """It takes a twist as east, north, up and turn."""

    def reset(self, slot, setup, body):
        pass

    def advance(self, bodies, commands, moving):
        moves = np.nan_to_num(commands[self.members, FORWARD_MPS : FORWARD_MPS + 4]) * TICK_S
        for column, name in enumerate(("move_x_m", "move_y_m", "move_z_m", "move_yaw_rad")):
            bodies[name][self.members] = moves[:, column]


@functools.cache
def puck(body):
    return VehicleDescriptor(
        id="vehicle.puck.v1",
        display_name="Puck",
        device_type="puck",
        model=Puck,
        body=body,
        agility=Agility(1, 1),
        camera=CameraMount(0.0, 0.25, 0.0, 80.0),
    )


def scene_with(*models, body=SQUARE, spawn=None, **config):
    track = track_of(lambda builder: [builder.add_model(model) for model in models], spawn)
    return start(track, (puck(body),), vehicle_id=puck(body).id, **config).scene


def drive(simulation, ticks, east=0.0, north=0.0, up=0.0, turn=0.0):
    """Move the first body, and return it."""
    simulation.commands[0, FORWARD_MPS : FORWARD_MPS + 4] = east, north, up, turn
    simulation.advance(ticks)
    return simulation.state.bodies[0]
