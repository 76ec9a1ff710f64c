"""`rusim run --record`, read by rosbags with Jazzy's own message definitions."""

import json
from collections import defaultdict

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

from support.plugins import run
from support.robots import ROVER
from uavsim.errors import InputError

JAZZY = get_typestore(Stores.ROS2_JAZZY)
SCENARIO = """
world: {boxes: [{position: [0, 3.5], size: [6, 2, 1]}]}
route: {waypoints: [[0, 0], [0.2, 0.2], [-1, 2]], reachDistanceM: 0.1}
agents: {vehicles: [{agentId: robot-1, vehicleId: vehicle.ks0223.v1}]}
sensors:
  lidar: {beams: 8}
  imu: {enabled: true}
  odometry: {noise: 0.2}
  gnss: {enabled: true}
  depth: {rate_hz: 7}
  segmentation: {enabled: true}
  instances: {rate_hz: 7}
"""
RATES_HZ = {
    "ground_truth": 50,
    "odom": 50,
    "scan": 10,
    "imu": 100,
    "gnss/fix": 5,
    "ultrasonic/front": 10,
    "line_tracker/front_norm": 30,
    "powertrain/estimate": 20,
    "camera/joint_states": 15,
    **{
        f"camera/{sensor}/{topic}": rate_hz
        for sensor, rate_hz in (("front", 15), ("depth", 7), ("segmentation", 15), ("instances", 7))
        for topic in ("image_raw", "camera_info")
    },
}
OWN = "/uavsim/robot_1/"


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    (folder / "all.yaml").write_text(SCENARIO)
    settings = "sim.duration_s=1 randomisation.level=heavy controller.profile=waypoint_follower"
    run("run", folder / "all.yaml", "--record", folder, *(f"--set={s}" for s in settings.split()))
    return folder / "data.mcap"


@pytest.fixture(scope="module")
def topics(recording):
    found = defaultdict(dict)
    with Reader(recording) as reader:
        for connection, time_ns, data in reader.messages():
            message = JAZZY.deserialize_cdr(data, connection.msgtype)
            assert bytes(JAZZY.serialize_cdr(message, connection.msgtype)) == data
            found[connection.topic][time_ns] = message
    return found


def test_each_sensor_has_its_topic_and_its_rate(topics):
    counts = {OWN + topic: rate_hz + 1 for topic, rate_hz in RATES_HZ.items()}
    counts |= {"/robot_1/odom": 51, "/tf": 101}
    assert {topic: len(messages) for topic, messages in topics.items()} == counts
    assert topics[OWN + "imu"][0].linear_acceleration.z == pytest.approx(9.81)
    assert topics[OWN + "ultrasonic/front"][0].range == np.inf
    assert len(topics[OWN + "line_tracker/front_norm"][0].data) == 5
    true, drifted, plain = (
        topics[topic][10**9] for topic in (OWN + "ground_truth", OWN + "odom", "/robot_1/odom")
    )
    assert plain.pose.pose == true.pose.pose != drifted.pose.pose
    assert (plain.header.frame_id, drifted.header.frame_id) == ("map", "robot_1/odom")


def test_its_own_schemas_decode_it_and_name_the_instances(recording):
    with recording.open("rb") as file:
        reader = make_reader(file, decoder_factories=[DecoderFactory()])
        last = {one.channel.topic: one.decoded_message for one in reader.iter_decoded_messages()}
        (about,) = reader.iter_metadata()
    assert json.loads(about.metadata["instance_ids"]) == {"robot-1": 1}
    assert last[OWN + "camera/joint_states"].name == ["camera_pan", "camera_tilt"]
    assert last[OWN + "camera/instances/image_raw"].encoding == "32SC1"


def in_map(points_m, frame, transforms):
    links = {one.child_frame_id: one for one in transforms}
    while frame != "map":
        at, turn = links[frame].transform.translation, links[frame].transform.rotation
        points_m = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).apply(points_m)
        points_m, frame = np.add(points_m, (at.x, at.y, at.z)), links[frame].header.frame_id
    return points_m


def test_depth_lands_on_the_world_through_its_camera_info_and_tf(topics):
    for time_ns, image in topics[OWN + "camera/depth/image_raw"].items():
        assert image.header.stamp.sec * 10**9 + image.header.stamp.nanosec == time_ns
        depth_m = image.data.view("<f4").reshape(image.height, image.width)
        matrix = topics[OWN + "camera/depth/camera_info"][time_ns].k.reshape(3, 3)
        rows, columns = np.nonzero(depth_m < 10)
        rays = np.linalg.solve(matrix, [columns, rows, np.ones(len(rows))])
        own_m = (rays * depth_m[rows, columns]).T
        points_m = in_map(own_m, image.header.frame_id, topics["/tf"][time_ns].transforms)
        ids = topics[OWN + "camera/instances/image_raw"][time_ns].data.view("<i4")
        on_box = ids.reshape(depth_m.shape)[rows, columns] == 100_000
        assert np.abs(points_m[~on_box, 2]).max() < 1e-3
        assert np.abs(points_m[on_box, 1] - 3).max() < 1e-3


def test_a_picture_that_could_not_be_read_back_is_refused(tmp_path):
    size = [f"--set=camera.{side}=4096" for side in ("width", "height")]
    with pytest.raises(InputError, match="pictures of up to"):
        run("run", "maze-demo", "--record", tmp_path, *size)
    assert not any(tmp_path.iterdir())


def test_both_odometries_of_a_urdf_robot_tell_of_its_root_link(tmp_path):
    (tmp_path / "rover.urdf").write_text(ROVER)
    (tmp_path / "s.yaml").write_text("{vehicle: {urdf: rover.urdf}, flags: {sim.duration_s: 0.04}}")
    run("run", tmp_path / "s.yaml", "--record", tmp_path / "out")
    with (tmp_path / "out/data.mcap").open("rb") as file:
        reader = make_reader(file, decoder_factories=[DecoderFactory()])
        topics = ["/ego/odom", "/uavsim/ego/ground_truth"]
        last = {channel.topic: one for _, channel, _, one in reader.iter_decoded_messages(topics)}
    short, true = (last[topic] for topic in topics)
    assert short.child_frame_id == true.child_frame_id == "ego/base"
    assert str(short.pose.pose) == str(true.pose.pose)
    assert short.pose.pose.position.z == pytest.approx(0.05)
