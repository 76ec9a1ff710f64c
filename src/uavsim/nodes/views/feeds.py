"""Which topics an agent has, and how each message is made."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from nav_msgs.msg import Odometry
from sensor_msgs.msg import CameraInfo, Image, Imu, LaserScan, NavSatFix, Range
from std_msgs.msg import Header

from uavsim.geometry.pose import Pose
from uavsim.nodes.views import standard
from uavsim.nodes.views.frames import counted_pose
from uavsim.nodes.views.spatial import MAP_FRAME
from uavsim.scenario.runtime.scene import Scene
from uavsim.sim.descriptors import CAMERA, ULTRASONIC
from uavsim.sim.records import TICKS_PER_S
from uavsim.sim.reports import VehicleState
from uavsim.sim.sensor_params import SensorParams

POSE_RATE_HZ = 50


class Feed(NamedTuple):
    topic: str
    message_type: type
    frame: str
    rate_hz: float
    make: Callable[[Header], Any]
    sample_rate_hz: float = TICKS_PER_S  # of the sensor, whose last sample gives the stamp


def _sampled(
    topic: str,
    kind: type,
    frame: str,
    params: SensorParams,
    usual_hz: float,
    make: Callable[[Header], Any],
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
    base = prefix + "base_link"

    def truth(header: Header) -> Odometry:
        state = VehicleState.of(simulation.state.bodies[index], 0, {})
        return standard.odometry(header, base, state)

    def echo(header: Header) -> Range:
        mount = sensors.range_mounts[index]
        assert mount is not None
        return standard.ultrasonic(header, mount, float(sensors.ranges_m(own)[0]))

    def sweep(header: Header) -> LaserScan:
        scan = perception.scan(index)
        assert scan is not None
        return standard.laser_scan(header, scan, kit.lidar.rate_hz)

    def wheels(header: Header) -> Odometry:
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
        return standard.counted_odometry(header, base, state, kit.odometry, body["distance_m"])

    def inertia(header: Header) -> Imu:
        return standard.imu(header, sensors.imus(own)[0], kit.imu)

    def fix(header: Header) -> NavSatFix:
        return standard.fix(header, sensors.fixes(own)[0], kit.gnss.noise_m)

    yield Feed("ground_truth", Odometry, MAP_FRAME, POSE_RATE_HZ, truth)
    if not sensors.has("odometry", index):
        yield Feed("odom", Odometry, prefix + "odom", POSE_RATE_HZ, truth)
    if sensors.has("ultrasonic", index):
        frame = prefix + "ultrasonic"
        yield _sampled("ultrasonic/front", Range, frame, kit.ultrasonic, ULTRASONIC.rate_hz, echo)
    for sensor, topic, kind, frame, make in (
        ("lidar", "scan", LaserScan, "lidar", sweep),
        ("odometry", "odom", Odometry, "odom", wheels),
        ("imu", "imu", Imu, "base_link", inertia),
        ("gnss", "gnss/fix", NavSatFix, "base_link", fix),
    ):
        if sensors.has(sensor, index):
            yield _sampled(topic, kind, prefix + frame, getattr(kit, sensor), TICKS_PER_S, make)
    yield from _camera_feeds(scene, index, prefix + "camera_optical")


def _camera_feeds(scene: Scene, index: int, frame: str) -> Iterator[Feed]:
    agent, cameras, own = scene.agents[index], scene.simulation.cameras, np.array([index])
    if not ((camera := agent.camera) and agent.vehicle.camera):
        return

    def colour(header: Header) -> Image:
        return standard.image(header, scene.observer.perception.pictures([index])[index], "rgb8")

    def depth(header: Header) -> Image:
        return standard.image(header, cameras.depths_m(own)[0], "32FC1")

    def labels(header: Header) -> Image:
        return standard.image(header, cameras.labels(own)[0], "mono8")

    def info(header: Header) -> CameraInfo:
        return standard.camera_info(header, cameras.mount_of(index), camera.width, camera.height)

    images = [Feed("camera/front/image_raw", Image, frame, CAMERA.rate_hz, colour)]
    for sensor, make in (("depth", depth), ("segmentation", labels)):
        if scene.simulation.sensors.has(sensor, index):
            params = getattr(agent.sensors, sensor)
            images.append(
                _sampled(f"camera/{sensor}/image_raw", Image, frame, params, CAMERA.rate_hz, make)
            )
    for feed in images:
        yield feed
        yield feed._replace(
            topic=feed.topic.replace("image_raw", "camera_info"), message_type=CameraInfo, make=info
        )
