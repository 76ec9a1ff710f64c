"""What a twin's recording holds: its own messages, typed, and the standard ones beside them."""

import dataclasses
import math
import types
import typing
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel

from uavsim.geometry.pose import wrap_angle
from uavsim.recording import ros_messages
from uavsim.recording.bag_writer import Messages
from uavsim.recording.cdr import MessageType
from uavsim.sim.mirror import REAR_AXLE_M, middle_of
from uavsim.twin.gnss_hold import MOST_GLIDE_MPS
from uavsim.twin.lesson.ground import Ground
from uavsim.twin.lesson.signals import Signals
from uavsim.twin.messages import DriveData, FrameRecord, InitConfig, VehicleParams, View
from uavsim.twin.mirroring import mirror_of

INIT, DRIVE, FRAME, VIEW = "/twin/init", "/twin/drive", "/twin/frame", "/twin/view"
GROUND, SIGNALS = "/twin/ground", "/twin/signals"
_VEHICLE = "twin"
_PRIMITIVES = {bool: "bool", int: "int64", float: "float64", str: "string"}


def _ros_type(annotation: Any, definitions: dict[str, str]) -> str:
    """Adds a model's definition, and those of its parts, to `definitions`."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        return _ros_type(arguments[0], definitions)
    if origin in (typing.Union, types.UnionType):  # with None
        return _ros_type(arguments[0], definitions) + "[<=1]"
    if origin is Literal:
        return "string"
    if annotation in _PRIMITIVES:
        return _PRIMITIVES[annotation]
    fields = annotation.__annotations__
    if issubclass(annotation, BaseModel):
        fields = {name: field.annotation for name, field in annotation.model_fields.items()}
    name = f"uavsim_twin/{annotation.__name__}"
    definitions[name] = "\n".join(
        f"{_ros_type(kind, definitions)} {field}" for field, kind in fields.items()
    )
    return name


def _message_type(model: type) -> MessageType:
    definitions: dict[str, str] = {}
    return MessageType.of(_ros_type(model, definitions), definitions)


_INIT, _DRIVE, _FRAME = map(_message_type, (InitConfig, DriveData, FrameRecord))
_GROUND_FIELDS = "float64[] lines\nstring[] line_ids\nfloat64[] walls\nbool is_elsewhere"
_SETTINGS = {
    View: (VIEW, _message_type(View)),
    Signals: (SIGNALS, _message_type(Signals)),
    Ground: (GROUND, MessageType.of("uavsim_twin/Ground", {"uavsim_twin/Ground": _GROUND_FIELDS})),
}
Setting = View | Signals | Ground  # each holds until the next of its kind


def messages_of(
    time_ns: int,
    init: InitConfig,
    drive: DriveData,
    frame: FrameRecord,
    before: FrameRecord | None,
    new_settings: Sequence[Setting],
) -> Messages:
    """`before` is the frame recorded last."""
    if before is None:
        # JSON can carry half a surrogate pair, and `avatar` is the one text that is not checked.
        avatar = init.driver.avatar.encode(errors="replace").decode()
        driver = init.driver.model_copy(update={"avatar": avatar})
        yield INIT, _INIT, init.model_copy(update={"driver": driver})
    for one in new_settings:
        yield *_SETTINGS[type(one)], _flat(one) if isinstance(one, Ground) else one
    yield DRIVE, _DRIVE, drive
    yield FRAME, _FRAME, frame
    mirror = mirror_of(frame)
    pose = middle_of(mirror.pose)
    yaw_rate_radps = _yaw_rate_radps(frame, before, init.vehicle_params)
    east_mps, north_mps, up_mps = mirror.velocity_mps
    swing_mps = -REAR_AXLE_M * yaw_rate_radps  # of the middle about the rear axle
    velocity_mps = (
        east_mps - swing_mps * math.sin(pose.yaw_rad),
        north_mps + swing_mps * math.cos(pose.yaw_rad),
        up_mps,
    )
    spin_radps = pose.to_body((0.0, 0.0, yaw_rate_radps))
    links = ros_messages.vehicle_links(_VEHICLE, pose)
    yield "/tf", ros_messages.TF, ros_messages.transforms(time_ns, links)
    odometry = ros_messages.odometry(time_ns, _VEHICLE, pose, velocity_mps, spin_radps)
    yield f"/{_VEHICLE}/odom", ros_messages.ODOMETRY, odometry
    if (gps := frame.gps).valid:
        fix = ros_messages.fix(time_ns, _VEHICLE, gps.lat, gps.lng, gps.alt)
        yield f"/{_VEHICLE}/gnss/fix", ros_messages.FIX, fix


def _flat(ground: Ground) -> Ground:
    return dataclasses.replace(
        ground,
        lines=ground.lines.ravel(),
        line_ids=list(ground.line_ids),
        walls=ground.walls.ravel(),
    )


def is_continuous(before: FrameRecord, frame: FrameRecord) -> bool:
    """False across a pause, a reset or a jump of the clock."""
    step_s = (frame.ts - before.ts) / 1000
    step_m = math.hypot(frame.pos.x - before.pos.x, frame.pos.z - before.pos.z)
    fastest_mps = max(abs(before.vel.speed), abs(frame.vel.speed)) / 3.6
    fastest_mps += MOST_GLIDE_MPS * (frame.gps.accuracy is not None)
    return 0 < step_s <= 1 and step_m <= 1.5 * fastest_mps * step_s + 0.01


def _yaw_rate_radps(
    frame: FrameRecord, before: FrameRecord | None, vehicle: VehicleParams
) -> float:
    if before and is_continuous(before, frame):
        turn_rad = wrap_angle(math.radians(before.euler.yaw - frame.euler.yaw))
        return turn_rad * 1000 / (frame.ts - before.ts)
    heading_rad = math.radians(frame.euler.yaw)
    forward_mps = frame.vel.x * math.sin(heading_rad) + frame.vel.z * math.cos(heading_rad)
    return -forward_mps * math.tan(math.radians(frame.wheels.steer_angle)) / vehicle.wheelbase
