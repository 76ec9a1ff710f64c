"""From a vehicle's files to its descriptor."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

from PIL import ImageColor

from uavsim.chassis.profile_files import profile_from
from uavsim.errors import quoted
from uavsim.files.document import Section, parse_document
from uavsim.params import Params
from uavsim.plugins.defaults import with_defaults
from uavsim.plugins.schema import VehicleFile
from uavsim.plugins.source import CONTRACT, DESCRIPTOR, PluginSource
from uavsim.sim.descriptors import (
    Agility,
    BodyShape,
    CameraMount,
    LineMount,
    RangeMount,
    VehicleDescriptor,
    VehicleModel,
)
from uavsim.sim.listing import ActuatorDescriptor, SensorDescriptor
from uavsim.sim.vehicles.arcade import ARCADE_CARS, PROMETEO
from uavsim.sim.vehicles.f1tenth import F1TENTH
from uavsim.sim.vehicles.ks0223 import KS0223
from uavsim.sim.vehicles.parking_params import FROM_PROFILE
from uavsim.sim.vehicles.parking_robot import (
    COMPACT_PARKING_ROBOT,
    PARKING_ROBOT,
    ParkingRobotDescriptor,
    described_robot,
)
from uavsim.sim.vehicles.quadrotor import QUADROTOR
from uavsim.sim.vehicles.resizing import resized
from uavsim.sim.vehicles.sedan import SEDAN
from uavsim.sim.vehicles.simple_drone import SIMPLE_DRONE
from uavsim.sim.world.surfaces import Colour, Material, Mesh

# The other built-in models have their dimensions in their own code.
_SCALABLE = (KS0223, PROMETEO, *ARCADE_CARS, SIMPLE_DRONE, SEDAN, QUADROTOR, F1TENTH)
BASES = {one.id: one for one in (*_SCALABLE, PARKING_ROBOT, COMPACT_PARKING_ROBOT)}

Shape = Callable[[Mesh, Colour], None]


def built_in_base(source: PluginSource) -> VehicleDescriptor:
    usual = SIMPLE_DRONE if "drone" in source.contract.device_type.lower() else KS0223
    return source.base_among(BASES, usual.id)


def coded_base(model: type[VehicleModel], params: type[Params]) -> VehicleDescriptor:
    return VehicleDescriptor(
        id="",
        display_name="",
        device_type="ground_robot",
        model=model,
        params=params,
        body=BodyShape(0.3, 0.2, 0.15),
        agility=Agility(1.0, math.pi),
    )


def vehicle_of(source: PluginSource, base: VehicleDescriptor) -> VehicleDescriptor:
    file, contract = source.descriptor, source.contract
    assert isinstance(file, VehicleFile)
    if isinstance(base, ParkingRobotDescriptor):
        base = _parking_robot(source, file, base)
    elif file.profile:
        problem = f"describes a parking robot, so base should be {PARKING_ROBOT.id}"
        raise source.error(DESCRIPTOR, ["profile"], problem)
    params = with_defaults(base.params, source, _size_settings(source, file))
    base = base.model.as_built(base, params.parse({}))
    body: BodyShape = _changed(base.body, file.body)
    base = resized(base, body[:3])
    nose_m = body.length_m / 2
    usual_mounts = {
        "camera": CameraMount(nose_m, body.height_m, 5.0, 60.0),
        "ultrasonic": RangeMount(nose_m, body.height_m / 2, 4.0),
        "line_tracker": LineMount(nose_m, body.width_m / 2, 0.12),
    }
    mounts: dict[str, Any] = {}
    for name, usual in usual_mounts.items():
        mount = getattr(base, name)
        if name in file.model_fields_set:
            given = getattr(file, name)
            mount = None if given is None else _changed(mount or usual, given)
        mounts[name] = mount
    rated = base.agility._replace(**base.model.rated_figures(params.parse({})))
    vehicle = dataclasses.replace(
        base,
        device_type=contract.device_type or base.device_type,
        params=params,
        body=body,
        agility=_changed(rated, file.agility),
        rgb=_colour(source, ["color"], file.color) or base.rgb,
        shape=_shape(source, file, base.shape),
        observation_schema=source.observation_schema,
        action_schema=source.action_schema,
        **mounts,
    )
    return _with_contract(vehicle, source)


def _size_settings(source: PluginSource, file: VehicleFile) -> dict[str, str]:
    """`body` as settings, for a model whose dynamics follow its size."""
    sides_m = {f"body.{name}": getattr(file.body, name) for name in BodyShape._fields[:3]}
    settings = {key: str(side_m) for key, side_m in sides_m.items() if side_m}
    for key in sorted(settings.keys() & file.params.keys()):
        raise source.error(DESCRIPTOR, ["params", key], "is given under body too")
    return settings


def _parking_robot(
    source: PluginSource, file: VehicleFile, base: ParkingRobotDescriptor
) -> ParkingRobotDescriptor:
    """Its size and limits stand only in its profile, which the real robot's driver reads too."""
    if file.body.model_fields_set:
        raise source.error(DESCRIPTOR, ["body"], "a parking robot's size belongs in its profile")
    for name, in_profile in FROM_PROFILE.items():
        if (key := base.params.model_fields[name].alias) and key in file.params:
            problem = f"belongs in the robot's profile, as motion.{in_profile}"
            raise source.error(DESCRIPTOR, ["params", key], problem)
    if not file.profile:
        return base
    if file.profile not in source.names:
        problem = f"the plugin has no file {quoted(file.profile)}"
        raise source.error(DESCRIPTOR, ["profile"], problem)
    root = parse_document(source.read(file.profile), source.place / file.profile)
    profile = profile_from(root)
    if not (profile.body and profile.arms):
        raise root.error("needs body and arms to be simulated")
    return described_robot(profile)


def _changed(record: Any, keys: Section) -> Any:
    given = {name: getattr(keys, name) for name in type(keys).model_fields}
    return record._replace(**{name: value for name, value in given.items() if value is not None})


def _with_contract(vehicle: VehicleDescriptor, source: PluginSource) -> VehicleDescriptor:
    """Only code can serve a sensor or an actuator that the model lacks."""
    entry, contract = vehicle.entry(), source.contract
    sensors = tuple(
        SensorDescriptor(s.id, s.sensor_type, s.unit, tuple(s.shape), s.rate_hz, s.format)
        for s in contract.sensors
        if s.id not in {one.id for one in entry.sensors}
    )
    channels = tuple(
        ActuatorDescriptor(a.id, a.actuator_type, a.min, a.max, a.unit)
        for a in contract.actuators
        if a.id not in {one.id for one in entry.actuators}
    )
    if source.descriptor.class_name:
        return dataclasses.replace(vehicle, sensors=sensors, channels=channels)
    for key, lacking in (("sensors", sensors), ("actuators", channels)):
        if lacking:
            names = ", ".join(one.id for one in lacking)
            problem = f"its model has no {names}, so /contract leaves that out"
            source.warnings.append(str(source.error(CONTRACT, [key], problem)))
    return vehicle


def _colour(source: PluginSource, path: list[str | int], text: str) -> Colour | None:
    if not text:
        return None
    try:
        # Pillow passes rgb(999, 0, 0); bytes() does not.
        red, green, blue = (part / 255 for part in bytes(ImageColor.getrgb(text)[:3]))
    except ValueError:
        problem = f"{quoted(text)} should be a name such as teal, or #RRGGBB"
        raise source.error(DESCRIPTOR, path, problem) from None
    return red, green, blue


def _shape(source: PluginSource, file: VehicleFile, base: Shape | None) -> Shape | None:
    if not file.blocks:
        return base
    blocks = [
        (block.centre_m, block.size_m, _colour(source, ["blocks", index, "color"], block.color))
        for index, block in enumerate(file.blocks)
    ]

    def draw(mesh: Mesh, rgb: Colour) -> None:
        for centre_m, size_m, own_rgb in blocks:
            mesh.box(centre_m, size_m, Material(own_rgb or rgb))

    return draw
