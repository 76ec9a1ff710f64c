"""Spawning, deleting and teleporting vehicles in a running scene. The others go on undisturbed."""

import dataclasses
import itertools
import math
from collections.abc import Iterable, Sequence

from uavsim.errors import InputError, NotFoundError, quoted
from uavsim.geometry.pose import Pose, Vector, wrap_angle
from uavsim.params import FARTHEST_M, did_you_mean
from uavsim.scenario.ros_names import ros_names
from uavsim.scenario.runtime.scene import Scene, Spawn
from uavsim.scenario.runtime.subsystem import vehicle_groups
from uavsim.sim.catalog import Catalog
from uavsim.sim.config import NO_SETTINGS, AgentConfig
from uavsim.sim.descriptors import MOTIONS, VehicleDescriptor
from uavsim.sim.reports import pose_of
from uavsim.sim.settings import DriverParams
from uavsim.sim.setup.blueprint import LONGEST_ID, MOST_AGENTS, Blueprint
from uavsim.sim.setup.placement import Placer
from uavsim.sim.specs import Agent, VehicleSpec
from uavsim.sim.world.instances import IDS_A_KIND
from uavsim.sim.world.layout import Route

_MOST_LEAN_RAD = 0.2  # a vehicle that cannot tilt is levelled from up to this
_NEGLIGIBLE = 1e-3  # m, m/s or rad/s: what a typed quaternion's rounding leaves
_MOST_SPEED_SHARE = 1.5  # of its top speed, since wind and strong motors take a vehicle past that
_FASTEST_SPIN_RADPS = 20.0


class NameTakenError(InputError):
    pass


class BadNameError(InputError):
    pass


class BadNamespaceError(InputError):
    pass


class BadPoseError(InputError):
    pass


class BadResourceError(InputError):
    """What describes a vehicle is wrong."""


def spawn(scene: Scene, catalog: Catalog, wish: Spawn, *, may_rename: bool = False) -> str:
    """Add a vehicle, at rest and with no driver. Returns its id."""
    if len(scene.own) >= MOST_AGENTS:
        raise InputError(f"The scene has {len(scene.own)} agents, which is the limit.")
    if wish.vehicle_id not in catalog.vehicles:
        hint = did_you_mean(wish.vehicle_id, catalog.vehicles)
        raise NotFoundError(f"Unknown vehicle id: {quoted(wish.vehicle_id)}.{hint}")
    vehicle = catalog.vehicles[wish.vehicle_id]
    wish = _named(scene, wish, may_rename)._replace(pose=_standing(wish.pose, vehicle))
    agent = _agent(scene, catalog, wish)
    wish = wish._replace(pose=agent.built.body.middle_at(wish.pose))
    _check_room(scene, wish.pose, agent, None)
    _add(scene, agent, wish)
    return wish.agent_id


def delete(scene: Scene, index: int) -> None:
    _check_free(scene, index, "deleted")
    agent_id = scene.agents[index].agent_id
    scene.replace_agents(leaving=index)
    del scene.ros_names[agent_id]
    scene.labels.pop(agent_id, None)
    if scene.spawned.pop(agent_id, None) is None:
        scene.deleted.append(agent_id)


def repeat_changes(
    scene: Scene, catalog: Catalog, deleted: Iterable[str], spawned: Iterable[Spawn]
) -> None:
    """Give a new scene the agents that an old one had, wherever its own stand now."""
    for agent_id in deleted:
        delete(scene, scene.find(agent_id))
    for wish in spawned:
        pose = _standing(wish.pose, catalog.vehicle(wish.vehicle_id))
        placed = _named(scene, wish, False)._replace(pose=pose)
        _add(scene, _agent(scene, catalog, placed), placed)


def check_spawned_starts(scene: Scene) -> None:
    for agent_id, wish in scene.spawned.items():
        index = scene.find(agent_id)
        try:
            _check_room(scene, wish.pose, scene.agents[index], index)
        except BadPoseError as error:
            raise InputError(f"{agent_id!r} cannot go back to its spawn. {error}") from None


def teleport(
    scene: Scene,
    index: int,
    pose: Pose | None,
    velocity_mps: Vector | None = None,
    spin_radps: Vector = (0.0, 0.0, 0.0),
) -> None:
    """Velocity and spin are in the world frame. Whoever drives the vehicle goes on driving.

    Without a pose it stays where it is. Without a velocity it keeps its own, in its body's frame.
    """
    _check_free(scene, index, "moved")
    simulation, vehicle = scene.simulation, scene.agents[index].vehicle
    before = pose_of(simulation.state.bodies[index])
    if pose is None:
        pose = before
    else:
        pose = scene.agents[index].built.body.middle_at(_standing(pose, vehicle))
        _check_room(scene, pose, scene.agents[index], index)
    if velocity_mps is None:
        east, north, up, *own_spin = simulation.motions[index].tolist()
        twist = (*before.to_body((east, north, up)), *own_spin)
    else:
        twist = (*pose.to_body(velocity_mps), *pose.to_body(spin_radps))
    settable = simulation.model_of(index).settable_motions
    kept = [value * (motion in settable) for motion, value in zip(MOTIONS, twist, strict=True)]
    if velocity_mps is not None:
        _check_twist(scene, index, twist, kept)
    forward, left, up, roll, pitch, yaw = kept
    simulation.teleport(index, pose, pose.to_parent((forward, left, up)), (roll, pitch, yaw))


def _check_twist(scene: Scene, index: int, asked: Sequence[float], kept: Sequence[float]) -> None:
    vehicle = scene.agents[index].vehicle
    settable = scene.simulation.model_of(index).settable_motions
    for motion, value in zip(MOTIONS, asked, strict=True):
        if motion not in settable and not abs(value) <= _NEGLIGIBLE:
            can = f"only {', '.join(settable)}" if settable else "none"
            raise InputError(f"A {vehicle.id} cannot be given a {motion} velocity; it takes {can}.")
    top_mps = _MOST_SPEED_SHARE * scene.agents[index].agility.top_speed_mps
    if not (math.hypot(*kept[:3]) <= top_mps and math.hypot(*kept[3:]) <= _FASTEST_SPIN_RADPS):
        limits = f"{top_mps:g} m/s and {_FASTEST_SPIN_RADPS:g} rad/s"
        raise InputError(f"The twist of a {vehicle.id} should be at most {limits}.")
    if any(kept) and scene.arbiters[index].emergency_stop:
        raise InputError("The emergency stop is latched, so the twist should be zero.")


def _check_free(scene: Scene, index: int, verb: str) -> None:
    if role := scene.role_of(index):
        raise InputError(f"{scene.agents[index].agent_id!r} {role.reason}, and cannot be {verb}.")


def _add(scene: Scene, agent: Agent, wish: Spawn) -> None:
    wish = wish._replace(instance_id=_instance_id(scene, wish))
    agent = dataclasses.replace(agent, instance_id=wish.instance_id)
    scene.replace_agents(coming=VehicleSpec(agent, wish.pose, Route()))
    scene.spawned[wish.agent_id], scene.ros_names[wish.agent_id] = wish, wish.ros_name


def _instance_id(scene: Scene, wish: Spawn) -> int:
    """The one that it had before, or else the next above the scenario's and all that are in use."""
    taken = {agent.instance_id for agent in (*scene.blueprint.agents, *scene.agents)}
    wanted = itertools.chain((wish.instance_id, max(taken, default=0) + 1), itertools.count(1))
    return next(one for one in wanted if 0 < one < IDS_A_KIND and one not in taken)


def _agent(scene: Scene, catalog: Catalog, wish: Spawn) -> Agent:
    """The scenario's vehicle settings are left out, since they may name a driver."""
    own = AgentConfig(wish.agent_id, wish.vehicle_id, vehicle_params=wish.params)
    config = scene.config._replace(agents=(own,), vehicle_params=NO_SETTINGS)
    for key in sorted(wish.params.keys() & {"chassis", *DriverParams.known_keys()}):
        raise BadResourceError(f"{key}: only a scenario can set this")
    try:
        blueprint = Blueprint(config, catalog, scene.overrides, vehicle_groups())
    except InputError as error:
        raise BadResourceError(str(error)) from None
    for key, agent_index, known in blueprint.unknown_keys:
        if agent_index is not None:
            raise BadResourceError(f"{quoted(key)}: unknown key.{did_you_mean(key, known)}")
    return dataclasses.replace(blueprint.agents[0], driver=DriverParams.parse({}))


def free_name(scene: Scene, name: str, usual: str, may_rename: bool, ros_name: str = "") -> str:
    """The name that a new entity gets. `ros_name` is its namespace, if it has asked for one."""
    taken = set(scene.ros_names.values())
    if len(name) > LONGEST_ID or not name.isprintable() or name != name.strip():
        rule = f"at most {LONGEST_ID} printable characters, with no space at either end"
        raise BadNameError(f"The name {quoted(name)} should be {rule}.")
    if not (name or may_rename):
        raise BadNameError("Give a name, or allow renaming.")
    if ros_name:
        if ros_names([ros_name]) != [ros_name] or len(ros_name) > LONGEST_ID:
            rule = "a letter, then letters, digits and single underscores"
            raise BadNamespaceError(f"The namespace {quoted(ros_name)} should be {rule}.")
        if ros_name in taken:
            raise BadNamespaceError(f"Another entity has the namespace {ros_name!r}.")
    stem = name or usual
    numbered = (f"{stem[: LONGEST_ID - 5]}_{number}" for number in itertools.count(2))
    for candidate in itertools.chain([stem], numbered if may_rename else ()):
        is_known = candidate in scene.index_of or candidate in scene.solids
        if not (is_known or taken & {candidate, ros_name or ros_names([candidate])[0]}):
            return candidate
    raise NameTakenError(f"The name {name!r} is taken, or its namespace is.")


def _named(scene: Scene, wish: Spawn, may_rename: bool) -> Spawn:
    usual = [*wish.vehicle_id.split(".")[1:], wish.vehicle_id][0]
    name = free_name(scene, wish.agent_id, usual, may_rename, wish.ros_name)
    return wish._replace(agent_id=name, ros_name=wish.ros_name or ros_names([name])[0])


def _standing(pose: Pose, vehicle: VehicleDescriptor) -> Pose:
    """A ground vehicle is put down on the ground, as if it had dropped."""
    if not all(abs(number) <= FARTHEST_M for number in pose):
        raise BadPoseError(f"A pose should hold finite numbers within ±{FARTHEST_M:.0f}.")
    if pose.z_m < -_NEGLIGIBLE:
        raise BadPoseError("The pose is under the ground.")
    body = vehicle.body
    z_m = max(pose.z_m, body.least_altitude_m) if body.flies else 0.0
    pose = pose._replace(z_m=z_m, yaw_rad=wrap_angle(pose.yaw_rad))
    if z_m and "roll" in vehicle.model.settable_motions:
        return pose
    if max(abs(pose.pitch_rad), abs(pose.roll_rad)) > _MOST_LEAN_RAD:
        raise BadPoseError(f"A {vehicle.id} has to stand level here.")
    return pose._replace(pitch_rad=0.0, roll_rad=0.0)


def _check_room(scene: Scene, pose: Pose, agent: Agent, own: int | None) -> None:
    simulation = scene.simulation
    world = scene.primary_world if own is None else int(simulation.state.world_of[own])
    spec = simulation.specs[world]
    placer = Placer(spec.layout, len(spec.vehicles) + 1, spec.flags.peers_collide)
    for other, _, _ in spec.vehicles:
        if other.index != own:
            placer.note(pose_of(simulation.state.bodies[other.index]), scene.shape_of(other.index))
    if obstacle := placer.obstacle_at(pose, agent.built.body):
        raise BadPoseError(f"At ({pose.x_m:g}, {pose.y_m:g}) it would be inside {obstacle}.")
