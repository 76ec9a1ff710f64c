"""`simulation_interfaces`: spawning, deleting, finding, reading and moving entities."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from geometry_msgs.msg import Accel, Twist
from simulation_interfaces import msg, srv
from std_msgs.msg import Header

from uavsim.errors import InputError, NotFoundError, quoted
from uavsim.geometry.pose import Pose, Quaternion, Vector
from uavsim.importers.entity_files import StaticModel, read_entity
from uavsim.importers.robots.reading import Robot
from uavsim.nodes.answering import log_unforeseen
from uavsim.nodes.limits import LONGEST_INFO, MOST_AGENTS_WITH_TOPICS
from uavsim.nodes.simulator.standard_services import Codes, RefusalError, StandardServices, tag_test
from uavsim.nodes.simulator.worlds import (
    TEXT_NAME,
    described_file,
    is_xml,
    parse_resource,
    resource_in,
)
from uavsim.nodes.views.spatial import pose_message, vector3
from uavsim.nodes.views.standard import stamp_of
from uavsim.scenario.format.translate import read_vehicle
from uavsim.scenario.ros_names import MAP_FRAME
from uavsim.scenario.runtime import entities, solids, spawning
from uavsim.scenario.runtime.entities import Motion, find_entity
from uavsim.scenario.runtime.name_pattern import matching
from uavsim.scenario.runtime.scene import Label, Spawn
from uavsim.sim.config import NO_SETTINGS, Settings
from uavsim.sim.records import Record
from uavsim.sim.world.model_text import decode_model

_Spawned, _Category, _Bounds = msg.SpawnResult, msg.EntityCategory, msg.Bounds
_SPAWN_CODES: Codes = {
    spawning.NameTakenError: _Spawned.NAME_NOT_UNIQUE,
    spawning.BadNameError: _Spawned.NAME_INVALID,
    spawning.BadNamespaceError: _Spawned.NAMESPACE_INVALID,
    spawning.BadResourceError: _Spawned.RESOURCE_PARSE_ERROR,
    spawning.BadPoseError: _Spawned.INVALID_POSE,
}
_POSE_CODES: Codes = {spawning.BadPoseError: srv.SetEntityState.Response.INVALID_POSE}
_CATEGORIES = {getattr(_Category, name) for name in dir(_Category) if name.startswith("CATEGORY_")}
_OTHER_FORMATS = (".mjcf", ".usd", ".usda", ".yaml")
_DESCRIPTIONS = (".sdf", ".urdf", ".xacro", ".xml")


def _xyz(message: Any) -> Vector:
    return message.x, message.y, message.z


def _pose_of(message: Any) -> Pose:
    turn = message.orientation
    return entities.pose_from(_xyz(message.position), Quaternion(*_xyz(turn), turn.w))


def _box_of(corners_m: tuple[Vector, Vector]) -> msg.Bounds:
    return _Bounds(type=_Bounds.TYPE_BOX, points=list(map(vector3, corners_m)))


def _overlap_test(bounds: msg.Bounds) -> Callable[[Record], bool]:
    if bounds.type == _Bounds.TYPE_EMPTY:
        return lambda _: True
    if bounds.type not in (_Bounds.TYPE_BOX, _Bounds.TYPE_SPHERE):
        problem = "bounds: should be a box (1) or a sphere (3)"
        raise RefusalError(msg.Result.RESULT_FEATURE_UNSUPPORTED, problem)
    points = list(map(_xyz, bounds.points))
    if len(points) != 2 or not all(map(math.isfinite, (*points[0], *points[1]))):
        raise InputError("bounds: should have two points of finite numbers")
    if bounds.type == _Bounds.TYPE_BOX:
        return lambda body: entities.meets_box(body, *points)
    return lambda body: entities.meets_sphere(body, points[0], points[1][0])


class _Vehicle(NamedTuple):
    vehicle_id: str
    settings: Settings = NO_SETTINGS
    warnings: Sequence[str] = ()


def _read(uri: str, text: str) -> _Vehicle | Robot | StaticModel:
    if not (uri or text.strip()):
        raise RefusalError(_Spawned.NO_RESOURCE, "Give a uri or a resource_string.")
    if uri.lower().endswith(_OTHER_FORMATS):
        wanted = "a uri from get_spawnables, URDF, SDF, or YAML text with vehicleId and params"
        raise RefusalError(_Spawned.UNSUPPORTED_FORMAT, f"An entity is {wanted}.")
    if uri and "/" not in uri and not uri.lower().endswith(_DESCRIPTIONS):
        return _Vehicle(uri)
    file = described_file(uri) if uri else None
    try:
        if file:
            return read_entity(file)
        if is_xml(text):
            return read_entity(TEXT_NAME, text)
        return _Vehicle(*read_vehicle(parse_resource(text)))
    except NotFoundError as error:
        raise RefusalError(_Spawned.MISSING_ASSETS, str(error)) from None
    except InputError as error:
        raise spawning.BadResourceError(str(error)) from None


class SimEntities:
    def __init__(self, services: StandardServices) -> None:
        self._services, self._runtime = services, services.runtime
        services.serve(srv.SpawnEntity, "spawn_entity", self._spawn_one, _SPAWN_CODES, in_turn=True)
        services.serve(srv.SpawnEntities, "spawn_entities", self._spawn_many, in_turn=True)
        services.serve(srv.DeleteEntity, "delete_entity", self._delete, in_turn=True)
        services.serve(
            srv.SetEntityState, "set_entity_state", self._move, _POSE_CODES, in_turn=True
        )
        services.serve(srv.GetSpawnables, "get_spawnables", self._spawnables)
        services.serve(srv.GetEntities, "get_entities", self._names)
        services.serve(srv.GetEntitiesStates, "get_entities_states", self._states)
        services.serve(srv.GetEntityState, "get_entity_state", self._state)
        services.serve(srv.GetEntityInfo, "get_entity_info", self._info)
        services.serve(srv.SetEntityInfo, "set_entity_info", self._set_info)
        services.serve(srv.GetEntityBounds, "get_entity_bounds", self._bounds)
        services.serve(srv.GetNamedPoses, "get_named_poses", self._named_poses)

    def _spawn_one(self, request: Any, response: Any) -> None:
        self._spawn(request, resource_in(request, "entity_resource"), response)

    async def _spawn_many(self, request: Any, response: Any) -> None:
        if len(request.spawn_requests) > MOST_AGENTS_WITH_TOPICS:
            raise InputError(f"At most {MOST_AGENTS_WITH_TOPICS} entities can be spawned at once.")
        for wish in request.spawn_requests:
            response.results.append(one := _Spawned(result=msg.Result(result=msg.Result.RESULT_OK)))
            try:
                self._spawn(wish, wish.entity_resource, one)
            except Exception as error:
                log_unforeseen(self._services.node, error)
                one.result = self._services.result_of(error, _SPAWN_CODES)
            await self._services.breathe()
        if failed := sum(not one.entity_name for one in response.results):
            problem = f"{failed} of {len(response.results)} could not be spawned."
            raise RefusalError(response.ENTITIES_SPAWN_FAILED, problem)

    def _spawn(self, request: Any, resource: Any, response: Any) -> None:
        scene, at, may_rename = self._services.scene(), request.initial_pose, request.allow_renaming
        read = _read(resource.uri.strip(), resource.resource_string)
        frame = entities.frame_motion(scene, at.header.frame_id)
        pose = frame.compose(Motion(_pose_of(at.pose))).pose
        if isinstance(read, StaticModel):
            with self._services.changing():
                name = solids.spawn_solid(
                    scene, request.name, read.text, pose, may_rename=may_rename
                )
        elif scene.pool.start >= MOST_AGENTS_WITH_TOPICS:
            raise InputError(f"At most {MOST_AGENTS_WITH_TOPICS} agents can have topics.")
        else:
            namespace = self._own(request.entity_namespace)
            wish = Spawn(request.name, read.vehicle_id, pose, read.settings, namespace)
            with self._services.changing():
                name = spawning.spawn(scene, self._runtime.catalog, wish, may_rename=may_rename)
        response.entity_name, response.result.error_message = name, "\n".join(read.warnings)

    def _own(self, namespace: str) -> str:
        """What follows the simulator's namespace."""
        home = self._services.node.get_namespace().rstrip("/") + "/"
        if namespace.startswith("/") and not namespace.startswith(home):
            cure = f"give the rest of {home}NAME alone, or leave it blank"
            raise spawning.BadNamespaceError(
                f"The namespace {quoted(namespace)} is outside; {cure}."
            )
        return namespace.removeprefix(home)

    def _entity(self, name: str) -> int | None:
        """A vehicle's index, or None for a static model."""
        scene = self._services.scene()
        return None if name in scene.solids else find_entity(scene, name)

    def _delete(self, request: Any, _response: Any) -> None:
        index = self._entity(request.entity)
        with self._services.changing():
            if index is None:
                solids.delete_solid(self._services.scene(), request.entity)
            else:
                self._runtime.delete(index)

    def _move(self, request: Any, _response: Any) -> None:
        scene, state, index = self._services.scene(), request.state, self._entity(request.entity)
        # Version 1 has no flags, and sets everything.
        sets_pose, sets_twist, sets_acceleration = (
            getattr(request, f"set_{part}", True) for part in ("pose", "twist", "acceleration")
        )
        if not (sets_pose or sets_twist or sets_acceleration):
            raise InputError("Nothing is set unless set_pose or set_twist is true.")
        is_static = (
            self._info_of(request.entity, index).category == _Category.CATEGORY_STATIC_OBJECT
        )
        if (is_static or index is None) and (
            (sets_twist and state.twist != Twist())
            or (sets_acceleration and state.acceleration != Accel())
        ):
            raise InputError("A static object takes no twist or acceleration.")
        frame = entities.frame_motion(scene, state.header.frame_id)
        pose = frame.compose(Motion(_pose_of(state.pose))).pose if sets_pose else None
        if index is None:
            if pose:
                with self._services.changing():
                    solids.move_solid(scene, request.entity, pose)
            return
        place_m = (pose or entities.motion_of(scene, index).pose)[:3]
        asked = Motion(Pose(), _xyz(state.twist.linear), _xyz(state.twist.angular))
        twist = frame.at(place_m).compose(asked)[1:] if sets_twist else ()
        if sets_pose or sets_twist:
            with self._services.changing():
                spawning.teleport(scene, index, pose, *twist)

    def _spawnables(self, request: Any, response: Any) -> None:
        for one in self._runtime.catalog.vehicles.values():
            bounds = _box_of(entities.corners_m(one.body))
            spawnable = msg.Spawnable(description=one.description, spawn_bounds=bounds)
            resource_in(spawnable, "entity_resource").uri = one.id
            response.spawnables.append(spawnable)
        if request.sources:
            names = ", ".join(map(quoted, request.sources))
            response.result.error_message = f"Unrecognised sources: {names}. Install a plugin."

    def _found(self, filters: Any) -> dict[str, int | None]:
        scene = self._services.scene()
        has_tags, overlaps = tag_test(filters.tags), _overlap_test(filters.bounds)
        categories = {one.category for one in filters.categories} or _CATEGORIES
        everyone = {**entities.entities_of(scene), **dict.fromkeys(scene.solids)}
        named = matching(filters.filter, everyone) if filters.filter else everyone
        return {
            name: index
            for name, index in everyone.items()
            if name in named
            and (info := self._info_of(name, index)).category in categories
            and has_tags(info.tags)
            and overlaps(
                entities.upright_box(*solids.corners_m(scene.solids[name][1]))
                if index is None
                else scene.simulation.state.bodies[index]
            )
        }

    def _names(self, request: Any, response: Any) -> None:
        response.entities = list(self._found(request.filters))

    def _states(self, request: Any, response: Any) -> None:
        found = self._found(request.filters)
        response.entities = list(found)
        response.states = [self._state_of(name, index) for name, index in found.items()]

    def _state(self, request: Any, response: Any) -> None:
        response.state = self._state_of(request.entity, self._entity(request.entity))

    def _state_of(self, name: str, index: int | None) -> msg.EntityState:
        scene = self._services.scene()
        header = Header(stamp=stamp_of(self._runtime.clock_ticks), frame_id=MAP_FRAME)
        if index is None:
            return msg.EntityState(header=header, pose=pose_message(scene.solids[name][0].pose))
        pose, velocity_mps, spin_radps = entities.motion_of(scene, index)
        linear, angular = map(vector3, entities.acceleration_of(scene, index))
        return msg.EntityState(
            header=header,
            pose=pose_message(pose),
            twist=Twist(linear=vector3(velocity_mps), angular=vector3(spin_radps)),
            acceleration=Accel(linear=linear, angular=angular),
        )

    def _info_of(self, name: str, index: int | None) -> Label:
        scene = self._services.scene()
        if index is None:
            usual = Label(_Category.CATEGORY_STATIC_OBJECT, "A static model.", ["spawned"])
            return scene.labels.get(name, usual)
        agent = scene.agents[index]
        is_robot = index not in scene.pool and agent.vehicle.agility.top_speed_mps > 0
        category = _Category.CATEGORY_ROBOT if is_robot else _Category.CATEGORY_DYNAMIC_OBJECT
        usual = Label(category, agent.vehicle.description, entities.tags_of(scene, index))
        return scene.labels.get(name, usual)

    def _info(self, request: Any, response: Any) -> None:
        label, info = self._info_of(request.entity, self._entity(request.entity)), response.info
        info.category.category, info.description, info.tags = label

    def _set_info(self, request: Any, _response: Any) -> None:
        scene, info = self._services.scene(), request.info
        self._entity(request.entity)
        if info.category.category not in _CATEGORIES:
            raise InputError(f"category: should be one of {sorted(_CATEGORIES)}")
        if len(" ".join([info.description, *info.tags])) > LONGEST_INFO:
            raise InputError(
                f"The description and tags should be at most {LONGEST_INFO} characters."
            )
        label = Label(info.category.category, info.description, info.tags)
        scene.labels[request.entity] = label

    def _bounds(self, request: Any, response: Any) -> None:
        scene = self._services.scene()
        if (index := self._entity(request.entity)) is None:
            corners_m = solids.corners_m(decode_model(scene.solids[request.entity][0].model))
        else:
            corners_m = entities.corners_m(scene.shape_of(index))
        response.bounds = _box_of(corners_m)

    def _named_poses(self, request: Any, response: Any) -> None:
        has_tags = tag_test(request.tags)
        response.poses = [
            msg.NamedPose(name=name, description=about, tags=list(tags), pose=pose_message(pose))
            for name, about, tags, pose in entities.places_of(self._services.scene())
            if has_tags(tags)
        ]
