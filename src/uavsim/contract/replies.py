"""The shapes of the runtime API's replies. They feed the OpenAPI pages and the type checker."""

from collections.abc import Sequence
from typing import NotRequired

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12


class KeyValue(TypedDict):
    key: str
    value: str


class Vector3f(TypedDict):
    """x is east, y is up and z is north."""

    x: float
    y: float
    z: float


class Quaternionf(Vector3f):
    w: float


class Posef(TypedDict):
    position: Vector3f
    rotation: Quaternionf


class VehicleState(TypedDict):
    """`timestamp` is milliseconds of the episode, and `timeBase` is `sim_ms`."""

    pose: Posef
    linearVelocity: Vector3f
    angularVelocity: Vector3f
    speed: float
    timestamp: int
    timeBase: str
    telemetry: list[KeyValue]


class CameraView(TypedDict):
    """The true pinhole when a frame was sampled. Its own x is right, y up and z ahead.

    The pose includes the servos, whose angles count to the right and up.
    """

    fx: float
    fy: float
    cx: float
    cy: float
    pose: Posef
    panDeg: float
    tiltDeg: float


class CameraFrame(TypedDict):
    """Top row first. An absent frame has an empty `dataBase64`."""

    frameId: str
    width: int
    height: int
    format: str
    encoding: str
    timestamp: int
    timeBase: str
    bytesLength: int
    dataRef: str
    dataBase64: str
    camera: NotRequired[CameraView]


class LidarScan(TypedDict):
    """From right to left; angles are positive to the left. No return reads `rangeMaxM`."""

    timestamp: int
    angleMinRad: float
    angleIncrementRad: float
    rangeMaxM: float
    rangesM: Sequence[float]


class FittedSensors(TypedDict, total=False):
    """Present for an addressed agent that has the sensor."""

    depthFrame: CameraFrame
    segmentationFrame: CameraFrame
    instancesFrame: CameraFrame
    scan: LidarScan


class AgentStepResult(FittedSensors):
    """Only an addressed agent has pixels and a reward."""

    agentId: str
    vehicleId: str
    state: VehicleState
    reward: float
    done: bool
    frame: CameraFrame
    instanceId: NotRequired[int]  # in a reply that has an `instancesFrame`


class StepResult(FittedSensors):
    """`reward` is metres of progress along the route, and `done` is its completion."""

    episode: int
    activeAgentId: str
    activeVehicleId: str
    state: VehicleState
    reward: float
    done: bool
    info: list[KeyValue]
    frame: CameraFrame
    modelFrame: CameraFrame
    agents: list[AgentStepResult]


class BrokenPlugin(TypedDict):
    id: str
    reason: str


class SimulatorHealthStatus(TypedDict):
    status: str
    pluginRegistrySource: str
    availableVehicles: int
    availableTracks: int
    activeAgentId: str
    activeVehicleId: str
    activeTrackId: str
    activeVehicleCount: int
    activeAgentIds: list[str]
    activeVehicleIds: list[str]
    playing: bool
    emergencyStop: bool
    automationHeld: bool
    takenAgentIds: NotRequired[list[str]]  # a runtime at an address may be a released one
    episode: int
    tick: int
    brokenPlugins: list[BrokenPlugin]


class SensorDescriptor(TypedDict):
    id: str
    sensorType: str
    format: str
    unit: str
    shape: list[int]
    rateHz: float


class ActuatorDescriptor(TypedDict):
    id: str
    actuatorType: str
    unit: str
    min: float
    max: float


class PluginDescriptor(TypedDict):
    displayName: str
    description: str
    version: str
    parametersSchemaJson: str


class DeviceContractDescriptor(PluginDescriptor):
    deviceId: str
    deviceType: str
    sensors: list[SensorDescriptor]
    actuators: list[ActuatorDescriptor]
    observationSchemaJson: str
    actionSchemaJson: str


class TrackContractDescriptor(PluginDescriptor):
    trackId: str


class SimulatorContractDescriptor(TypedDict):
    simulatorId: str
    simulatorName: str
    contractVersion: str
    transportInfo: list[KeyValue]
    availableVehicles: list[DeviceContractDescriptor]
    availableTracks: list[TrackContractDescriptor]


class Error(TypedDict):
    error: str
