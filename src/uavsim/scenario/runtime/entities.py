"""A scene's vehicles as the entities of `simulation_interfaces`: finding and reading them."""

import math
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from uavsim.errors import InputError, NotFoundError, quoted
from uavsim.geometry.pose import Pose, Quaternion, Vector
from uavsim.params import did_you_mean
from uavsim.scenario.runtime.scene import Scene
from uavsim.scenario.runtime.spawning import BadPoseError
from uavsim.sim.descriptors import BodyShape
from uavsim.sim.records import TICK_S, Array, Record, record
from uavsim.sim.reports import pose_of

WORLD_FRAMES = ("", "world", "map")
_BODY_FRAMES = ("base_link", "base_footprint")
_NORM_TOLERANCE = 0.01  # passes a quaternion that was typed to two decimals
_BOX = record("x_m y_m z_m cos_yaw sin_yaw half_length_m half_width_m height_m")
_STILL = (0.0, 0.0, 0.0)


class Motion(NamedTuple):
    """Everything is in the frame that the pose is in."""

    pose: Pose = Pose()
    velocity_mps: Vector = _STILL
    spin_radps: Vector = _STILL

    def compose(self, inner: "Motion") -> "Motion":
        """What is observed in this moving frame, as its parent observes it."""
        turn = np.array(self.pose.axes()).T
        arm_m = turn @ inner.pose[:3]
        velocity_mps = (
            turn @ inner.velocity_mps + np.cross(self.spin_radps, arm_m) + self.velocity_mps
        )
        return Motion(
            _pose(arm_m + self.pose[:3], turn @ np.array(inner.pose.axes()).T),
            _vector(velocity_mps),
            _vector(turn @ inner.spin_radps + self.spin_radps),
        )

    def at(self, place_m: Vector) -> "Motion":
        """The same moving frame, with its origin shifted to a place in the parent's frame."""
        swing_mps = np.cross(self.spin_radps, np.subtract(place_m, self.pose[:3]))
        pose = Pose(*place_m, *self.pose[3:])
        return Motion(pose, _vector(swing_mps + self.velocity_mps), self.spin_radps)


class Place(NamedTuple):
    name: str
    description: str
    tags: tuple[str, ...]
    pose: Pose


def _vector(array: Array) -> Vector:
    x, y, z = array.tolist()
    return x, y, z


def _pose(position_m: Array, turn: Array) -> Pose:
    (xx, _, _), (yx, _, _), (zx, zy, zz) = turn.tolist()
    angles_rad = (math.atan2(yx, xx), math.atan2(-zx, math.hypot(xx, yx)), math.atan2(zy, zz))
    return Pose(*_vector(position_m), *(angle + 0.0 for angle in angles_rad))


def pose_from(position_m: Vector, turn: Quaternion) -> Pose:
    if not all(map(math.isfinite, position_m)):
        raise BadPoseError("The position should hold finite numbers.")
    if not abs((norm := math.hypot(*turn)) - 1) <= _NORM_TOLERANCE:
        raise BadPoseError(f"The orientation should be a unit quaternion; its length is {norm:g}.")
    x, y, z, w = (part / norm for part in turn)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return _pose(np.array(position_m), np.eye(3) + 2 * w * cross + 2 * cross @ cross)


def entities_of(scene: Scene) -> dict[str, int]:
    """Bodies by name. A vehicle of the pool is an entity while it is on the scene."""
    present = sorted(body for one in scene.participants for body in one.present_pool())
    return {scene.agents[body].agent_id: body for body in (*scene.own, *present)}


def find_entity(scene: Scene, name: str) -> int:
    if name not in (entities := entities_of(scene)):
        raise NotFoundError(f"No entity is named {quoted(name)}.{did_you_mean(name, entities)}")
    return entities[name]


def motion_of(scene: Scene, index: int) -> Motion:
    """Of the vehicle's origin, which for a described robot is its root link."""
    pose, motion = pose_of(scene.simulation.state.bodies[index]), scene.simulation.motions[index]
    middle = Motion(pose, _vector(motion[:3]), pose.to_parent(_vector(motion[3:])))
    body = scene.agents[index].built.body
    return middle.at(body.origin_at(pose)[:3]) if any(body.origin_m) else middle


def acceleration_of(scene: Scene, index: int) -> tuple[Vector, Vector]:
    """Linear and angular, in the world frame, over the last tick."""
    simulation = scene.simulation
    assert simulation.last_motions is not None
    change = (simulation.motions[index] - simulation.last_motions[index]) / TICK_S
    pose = pose_of(simulation.state.bodies[index])
    return _vector(change[:3]), pose.to_parent(_vector(change[3:]))


def frame_motion(scene: Scene, frame: str) -> Motion:
    """The world, an entity by its name, or an entity's own frame in TF."""
    if frame in WORLD_FRAMES:
        return Motion()
    if frame in scene.solids:
        return Motion(scene.solids[frame][0].pose)
    frames = entities_of(scene)
    for agent_id, name in scene.ros_names.items():
        frames |= {f"{name}/{link}": frames[agent_id] for link in _BODY_FRAMES}
    if frame not in frames:
        known = "map, world, an entity's name or its base_link"
        raise BadPoseError(f"The frame {quoted(frame)} is unknown; use {known}.")
    motion = motion_of(scene, frames[frame])
    if frame.endswith("/base_footprint"):
        x_m, y_m, _, yaw_rad, _, _ = motion.pose
        level = (*motion.velocity_mps[:2], 0.0), (0.0, 0.0, motion.spin_radps[2])
        return Motion(Pose(x_m, y_m, 0.0, yaw_rad), *level)
    return motion


def tags_of(scene: Scene, index: int) -> list[str]:
    agent = scene.agents[index]
    tags = [agent.vehicle.id, "aircraft" if agent.vehicle.body.flies else "ground"]
    tags += [role.tag] if (role := scene.role_of(index)) else []
    return tags + ["spawned"] * (agent.agent_id in scene.spawned)


def has_tags(own: Collection[str], wanted: Collection[str], needs_all: bool) -> bool:
    return not wanted or (all if needs_all else any)(tag in own for tag in wanted)


def corners_m(body: BodyShape) -> tuple[Vector, Vector]:
    """The upper and the lower corner of a vehicle's box, in its own frame."""
    ahead_m, left_m = body.length_m / 2, body.width_m / 2
    corners_m = np.array([(ahead_m, left_m, body.height_m), (-ahead_m, -left_m, 0.0)])
    upper_m, lower_m = map(_vector, corners_m - body.origin_m)
    return upper_m, lower_m


def upright_box(upper_m: Vector, lower_m: Vector) -> Record:
    """A box along the world's axes, as `meets_sphere` and `meets_box` take a body."""
    (x_m, y_m, _), size_m = np.add(upper_m, lower_m) / 2, np.subtract(upper_m, lower_m)
    row = (x_m, y_m, lower_m[2], 1.0, 0.0, size_m[0] / 2, size_m[1] / 2, size_m[2])
    box: Record = np.array([row], _BOX)[0]
    return box


def meets_sphere(body: Record, centre_m: Vector, radius_m: float) -> bool:
    """Here and in `meets_box` a vehicle is the upright box with which it collides."""
    if not radius_m >= 0:
        raise InputError("bounds: a sphere's radius should not be negative")
    east_m, north_m = centre_m[0] - body["x_m"], centre_m[1] - body["y_m"]
    cos, sin, half_height_m = body["cos_yaw"], body["sin_yaw"], body["height_m"] / 2
    gaps_m = (
        abs(cos * east_m + sin * north_m) - body["half_length_m"],
        abs(cos * north_m - sin * east_m) - body["half_width_m"],
        abs(centre_m[2] - body["z_m"] - half_height_m) - half_height_m,
    )
    return math.hypot(*(max(gap_m, 0.0) for gap_m in gaps_m)) <= radius_m


def meets_box(body: Record, corner_m: Vector, opposite_m: Vector) -> bool:
    middle_m, half_m = np.add(corner_m, opposite_m) / 2, abs(np.subtract(corner_m, opposite_m)) / 2
    cos, sin, half_height_m = body["cos_yaw"], body["sin_yaw"], body["height_m"] / 2
    own_axes = np.array([(cos, sin, 0.0), (-sin, cos, 0.0), (0.0, 0.0, 1.0)])
    own_half_m = np.array((body["half_length_m"], body["half_width_m"], half_height_m))
    apart_m = middle_m - (body["x_m"], body["y_m"], body["z_m"] + half_height_m)
    axes = np.vstack([own_axes, np.eye(3)])
    reach_m = abs(axes) @ half_m + abs(axes @ own_axes.T) @ own_half_m
    return bool((abs(axes @ apart_m) <= reach_m).all())


def places_of(scene: Scene) -> Iterator[Place]:
    """The track's spawn, and where each agent starts and its route ends."""
    simulation = scene.simulation
    usual = simulation.specs[scene.primary_world].layout.spawn._replace(z_m=0.0)
    yield Place("spawn", "Where the track starts a vehicle.", ("spawn",), usual)
    for agent, start, route in simulation.vehicles[: scene.pool.start]:
        name, kind = agent.agent_id, agent.vehicle.id
        start = agent.built.body.origin_at(start)
        yield Place(f"{name}/start", f"Where {name} started.", ("spawn", kind), start)
        if route.waypoints_m and not route.loops:
            before_m, (x_m, y_m, z_m) = (start[:3], *route.waypoints_m)[-2:]
            yaw_rad = math.atan2(y_m - before_m[1], x_m - before_m[0])
            goal = Pose(x_m, y_m, z_m * agent.vehicle.body.flies, yaw_rad)
            yield Place(
                f"{name}/goal", f"Where {name}'s route ends.", ("navigation_goal", kind), goal
            )
