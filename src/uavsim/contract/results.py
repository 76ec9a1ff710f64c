"""From the simulator's reports to the replies of `/reset`, `/step` and `/health`."""

import functools
import itertools
import math
from collections.abc import Sequence

import pybase64

from uavsim.contract import replies
from uavsim.geometry.pose import Pose, Vector
from uavsim.geometry.wire import rotation_to_wire, spin_to_wire, vector_to_wire
from uavsim.sim.camera import camera_matrix
from uavsim.sim.command import Values
from uavsim.sim.records import TICKS_PER_S
from uavsim.sim.reports import (
    AgentReport,
    CameraView,
    Frame,
    Percepts,
    Status,
    StepReport,
    VehicleState,
    list_keys,
)

_TIME_BASE = "sim_ms"
_MS_A_TICK = 1000 // TICKS_PER_S
_FINE_KEYS = ("sensor.gnss.", "sensor.imu.", "sensor.odometry.")  # 0.001° would be 111 m
_NO_FRAME = Frame(0, 0, 0, 0, "", b"")
_NOBODY = AgentReport("", "", VehicleState(0, Pose(), (0.0, 0.0, 0.0), (0.0, 0.0, 0.0), {}))


@functools.lru_cache(maxsize=256)  # most readings are what they were a step ago
def _pair(key: str, value: float | str) -> replies.KeyValue:
    if isinstance(value, str):
        return {"key": key, "value": value}
    text = (
        (f"{value:.9f}" if key.startswith(_FINE_KEYS) else f"{value:.3f}").rstrip("0").rstrip(".")
    )
    return {"key": key, "value": "0" if text == "-0" else text}


def _pairs(values: Values) -> list[replies.KeyValue]:
    return list(itertools.starmap(_pair, values.items()))


def _vector(wire: Vector) -> replies.Vector3f:
    return {"x": wire[0], "y": wire[1], "z": wire[2]}


def _pose(pose: Pose) -> replies.Posef:
    x, y, z, w = rotation_to_wire(pose)
    return {
        "position": _vector(vector_to_wire(pose[:3])),
        "rotation": {"x": x, "y": y, "z": z, "w": w},
    }


def _state(state: VehicleState) -> replies.VehicleState:
    pose = state.pose
    return {
        "pose": _pose(pose),
        "linearVelocity": _vector(vector_to_wire(state.velocity_mps)),
        "angularVelocity": _vector(spin_to_wire(pose.to_parent(state.spin_radps))),
        "speed": state.speed_mps,
        "timestamp": state.tick * _MS_A_TICK,
        "timeBase": _TIME_BASE,
        "telemetry": _pairs(state.telemetry),
    }


def _camera(view: CameraView, width: int, height: int) -> replies.CameraView:
    (fx, _, cx), (_, fy, cy), _ = camera_matrix(view.focal_px, width, height).tolist()
    return {
        "fx": fx,
        "fy": fy,
        "cx": cx,
        "cy": cy,
        "pose": _pose(view.pose),
        "panDeg": 0.0 - math.degrees(view.pan_rad),
        "tiltDeg": 0.0 - math.degrees(view.tilt_rad),
    }


def _frame(frame: Frame | None) -> replies.CameraFrame:
    number, tick, width, height, pixel_format, data, view = frame or _NO_FRAME
    packed: replies.CameraFrame = {
        "frameId": f"{number:012d}" if number else "",  # padded, so it rises as text too
        "width": width,
        "height": height,
        "format": pixel_format,
        "encoding": "base64",
        "timestamp": tick * _MS_A_TICK,
        "timeBase": _TIME_BASE,
        "bytesLength": len(data),
        "dataRef": "",
        "dataBase64": pybase64.b64encode_as_string(data),
    }
    if view:
        packed["camera"] = _camera(view, width, height)
    return packed


def _fitted(percepts: Percepts) -> replies.FittedSensors:
    fitted: replies.FittedSensors = {}
    if percepts.depth:
        fitted["depthFrame"] = _frame(percepts.depth)
    if percepts.segmentation:
        fitted["segmentationFrame"] = _frame(percepts.segmentation)
    if percepts.instances:
        fitted["instancesFrame"] = _frame(percepts.instances)
    if scan := percepts.scan:
        fitted["scan"] = {
            "timestamp": scan.tick * _MS_A_TICK,
            "angleMinRad": scan.first_angle_rad,
            "angleIncrementRad": scan.step_rad,
            "rangeMaxM": scan.max_m,
            "rangesM": scan.ranges_m,
        }
    return fitted


def _agent(agent: AgentReport) -> replies.AgentStepResult:
    percepts = agent.percepts or Percepts()
    return {
        "agentId": agent.agent_id,
        "vehicleId": agent.vehicle_id,
        "state": _state(agent.state),
        "reward": agent.reward_m,
        "done": agent.done,
        "frame": _frame(percepts.frame),
        **_fitted(percepts),  # type: ignore[typeddict-item]
    }


def step_result(report: StepReport, unknown_fields: Sequence[str] = ()) -> replies.StepResult:
    agents = [_agent(agent) for agent in report.agents]
    if any("instancesFrame" in agent for agent in agents):
        for agent, reported in zip(agents, report.agents, strict=True):
            agent["instanceId"] = reported.instance_id
    active, info = agents[report.active] if agents else _agent(_NOBODY), report.info
    if unknown_fields:
        listed = [str(info["unknown_keys"])] if "unknown_keys" in info else []
        info = {**info, "unknown_keys": list_keys([*listed, *unknown_fields])}
    result: replies.StepResult = {
        "episode": report.episode,
        "activeAgentId": active["agentId"],
        "activeVehicleId": active["vehicleId"],
        "state": active["state"],
        "reward": active["reward"],
        "done": active["done"],
        "info": _pairs(info),
        "frame": active["frame"],
        "modelFrame": _frame(report.model_frame),
        "agents": agents,
    }
    for name in replies.FittedSensors.__optional_keys__ & active.keys():
        result[name] = active[name]  # type: ignore[literal-required]
    return result


def health(status: Status) -> replies.SimulatorHealthStatus:
    return {
        "status": "ok",
        "pluginRegistrySource": "BuiltIn+Installed" if status.plugin_count else "BuiltIn",
        "availableVehicles": status.vehicle_count,
        "availableTracks": status.track_count,
        "activeAgentId": status.agent_ids[status.primary] if status.agent_ids else "",
        "activeVehicleId": status.vehicle_ids[status.primary] if status.vehicle_ids else "",
        "activeTrackId": status.track_id,
        "activeVehicleCount": len(status.agent_ids),
        "activeAgentIds": list(status.agent_ids),
        "activeVehicleIds": list(status.vehicle_ids),
        "playing": status.playing,
        "emergencyStop": status.emergency_stop,
        "automationHeld": status.automation_held,
        "takenAgentIds": list(status.taken_ids),
        "episode": status.episode,
        "tick": status.tick,
        "brokenPlugins": [
            {"id": name, "reason": reason} for name, reason in status.broken_plugins.items()
        ],
    }
