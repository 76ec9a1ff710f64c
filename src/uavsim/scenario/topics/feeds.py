"""Which topics an agent has, and how each message is made."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from uavsim.geometry.pose import Pose
from uavsim.geometry.transforms import matrix_of, pose_from
from uavsim.scenario.ros_names import MAP_FRAME
from uavsim.scenario.runtime.scene import Scene
from uavsim.scenario.topics import messages
from uavsim.scenario.topics.frames import base_state, counted_pose, frame_names
from uavsim.scenario.topics.messages import Message
from uavsim.scenario.topics.robot_frames import RobotJoints, described_mount, description_of
from uavsim.sim.descriptors import CAMERA, LINE_TRACKER, ULTRASONIC
from uavsim.sim.records import TICKS_PER_S
from uavsim.sim.reports import VehicleState, pose_of
from uavsim.sim.sensor_params import SensorParams
from uavsim.sim.sensors.cameras import Cameras
from uavsim.sim.vehicles.common import POWERTRAIN
from uavsim.sim.vehicles.urdf.params import RobotParams

POSE_RATE_HZ, JOINT_RATE_HZ = 50, 20
IMAGE = "sensor_msgs/Image"
_ODOMETRY, _NUMBERS = "nav_msgs/Odometry", "std_msgs/Float32MultiArray"
_PIXELS = {
    "depth": (Cameras.depths_m, "32FC1"),
    "segmentation": (Cameras.labels, "mono8"),
    "instances": (Cameras.instances, "32SC1"),
}
_POWER_KEYS = ("power.battery.voltage_v", "power.battery.current_a", "power.motor.estimated_w")


class Feed(NamedTuple):
    topic: str
    message_type: str
    frame: str
    rate_hz: float
    make: Callable[[Message], Message]
    sample_rate_hz: float = TICKS_PER_S  # of the sensor, whose last sample gives the stamp


def _sampled(
    topic: str,
    kind: str,
    frame: str,
    params: SensorParams,
    usual_hz: float,
    make: Callable[[Message], Message],
) -> Feed:
    """A sensor that samples on every tick unless told otherwise is published at its usual rate."""
    rate_hz = (
        params.rate_hz if "rate_hz" in params.model_fields_set else min(params.rate_hz, usual_hz)
    )
    return Feed(topic, kind, frame, rate_hz, make, params.rate_hz)


def feeds_of(scene: Scene, index: int, prefix: str) -> Iterator[Feed]:
    """`prefix` goes before the names of the agent's frames."""
    simulation, perception = scene.simulation, scene.observer.perception
    sensors, kit, own = simulation.sensors, simulation.agents[index].sensors, np.array([index])
    agent, names = simulation.agents[index], frame_names(simulation, index)
    base = prefix + names.base
    lidar, imu = (described_mount(simulation, index, kind) for kind in ("lidar", "imu"))

    def truth(header: Message) -> Message:
        state = VehicleState.of(simulation.state.bodies[index], 0, {})
        return messages.odometry(header, base, base_state(agent, state))

    def echo(header: Message) -> Message:
        mount = sensors.range_mounts[index]
        assert mount is not None
        return messages.ultrasonic(header, mount, float(sensors.ranges_m(own)[0]))

    def sweep(header: Message) -> Message:
        scan = perception.scan(index)
        assert scan is not None
        if lidar and math.cos(lidar[1].roll_rad) < 0:
            scan = messages.upside_down(scan)
        return messages.laser_scan(header, scan, kit.lidar.rate_hz, kit.lidar.min_m)

    def wheels(header: Message) -> Message:
        moment = sensors.moment(kit.odometry.rate_hz)
        body, sensed = moment.bodies[index], moment.sensed[index]
        true, counted = VehicleState.of(body, 0, {}), counted_pose(simulation, index, moment)
        pose = true.pose._replace(x_m=counted.x_m, y_m=counted.y_m, yaw_rad=counted.yaw_rad)
        _, left_mps, up_mps = Pose(yaw_rad=true.pose.yaw_rad).to_body(true.velocity_mps)
        state = true._replace(
            pose=pose,
            velocity_mps=counted.to_parent((sensed["forward_mps"], left_mps, up_mps)),
            spin_radps=(*true.spin_radps[:2], sensed["yaw_rate_radps"]),
        )
        state = base_state(agent, state)
        return messages.counted_odometry(header, base, state, kit.odometry, body["distance_m"])

    def inertia(header: Message) -> Message:
        reading = sensors.imus(own)[0]
        if not imu:
            return messages.imu(header, reading, kit.imu)
        on_body, body = matrix_of(imu[1]), sensors.moment(kit.imu.rate_hz).bodies[index]
        turned = (reading.reshape(2, 3) @ on_body[:3, :3]).ravel()
        return messages.imu(header, turned, kit.imu, pose_from(matrix_of(pose_of(body)) @ on_body))

    def fix(header: Message) -> Message:
        return messages.fix(header, sensors.fixes(own)[0], kit.gnss.noise_m)

    def lines(_header: Message) -> Message:
        return messages.numbers(sensors.lines(own)[0])

    def power(_header: Message) -> Message:
        values = map(simulation.states([index])[0].telemetry.get, _POWER_KEYS)
        return messages.numbers([v if isinstance(v, float | int) else math.nan for v in values])

    yield Feed("ground_truth", _ODOMETRY, MAP_FRAME, POSE_RATE_HZ, truth)
    if not sensors.has("odometry", index):
        yield Feed("odom", _ODOMETRY, prefix + names.odom, POSE_RATE_HZ, truth)
    if sensors.has("ultrasonic", index):
        frame = prefix + names.ultrasonic
        yield _sampled(
            "ultrasonic/front", "sensor_msgs/Range", frame, kit.ultrasonic, ULTRASONIC.rate_hz, echo
        )
    for sensor, topic, kind, frame, make in (
        ("lidar", "scan", "sensor_msgs/LaserScan", names.lidar, sweep),
        ("odometry", "odom", _ODOMETRY, names.odom, wheels),
        ("imu", "imu", "sensor_msgs/Imu", names.imu, inertia),
        ("gnss", "gnss/fix", "sensor_msgs/NavSatFix", names.middle, fix),
    ):
        if sensors.has(sensor, index):
            yield _sampled(topic, kind, prefix + frame, getattr(kit, sensor), TICKS_PER_S, make)
    if described := description_of(agent):
        make = functools.partial(_joint_state, RobotJoints(simulation, index, described))
        yield Feed("joint_states", "sensor_msgs/JointState", "", JOINT_RATE_HZ, make)
    vehicle = agent.vehicle
    if vehicle.line_tracker:
        yield Feed("line_tracker/front_norm", _NUMBERS, base, LINE_TRACKER.rate_hz, lines)
    if any(sensor.id == POWERTRAIN.id for sensor in vehicle.sensors):
        yield Feed("powertrain/estimate", _NUMBERS, base, POWERTRAIN.rate_hz, power)
    yield from _camera_feeds(scene, index, prefix)


def _joint_state(joints: RobotJoints, header: Message) -> Message:
    states = joints.states()
    angles_rad = {name: angle_rad for name, (angle_rad, _) in states.items()}
    return messages.joint_state(header, angles_rad, [speed for _, speed in states.values()])


def _camera_feeds(scene: Scene, index: int, prefix: str) -> Iterator[Feed]:
    agent, cameras, own = scene.agents[index], scene.simulation.cameras, np.array([index])
    sensors, frame = scene.simulation.sensors, prefix + frame_names(scene.simulation, index).camera
    if not (camera := agent.camera):
        return

    def colour(header: Message) -> Message:
        return messages.image(header, scene.observer.perception.pictures([index])[index], "rgb8")

    def pixels(sensor: str, header: Message) -> Message:
        read, encoding = _PIXELS[sensor]
        values = read(cameras, own)[0]
        if sensor == "depth" and agent.sensors.depth.min_m:
            values = np.where(values == 0, np.float32(-np.inf), values)  # REP 117: too near
        return messages.image(header, values, encoding)

    def info(header: Message) -> Message:
        return messages.camera_info(header, cameras.mount_of(index), camera.width, camera.height)

    def servos(header: Message) -> Message:
        pan_rad, tilt_rad = cameras.servos_rad(own, sensors.now)[0].tolist()
        return messages.joint_state(header, {"camera_pan": pan_rad, "camera_tilt": tilt_rad})

    images = []
    if agent.built.camera:
        described = agent.params.sensor("camera") if isinstance(agent.params, RobotParams) else None
        rate_hz = (described and described.rate_hz) or CAMERA.rate_hz
        images.append(Feed("camera/front/image_raw", IMAGE, frame, rate_hz, colour))
    for sensor in _PIXELS:
        if sensors.has(sensor, index):
            params, make = getattr(agent.sensors, sensor), functools.partial(pixels, sensor)
            images.append(
                _sampled(f"camera/{sensor}/image_raw", IMAGE, frame, params, CAMERA.rate_hz, make)
            )
    for feed in images:
        yield feed
        topic = feed.topic.replace("image_raw", "camera_info")
        yield feed._replace(topic=topic, message_type="sensor_msgs/CameraInfo", make=info)
    if any(channel.actuator_type == "camera.servo" for channel in agent.vehicle.channels):
        kind, link = "sensor_msgs/JointState", prefix + "camera_link"
        yield Feed("camera/joint_states", kind, link, CAMERA.rate_hz, servos)
