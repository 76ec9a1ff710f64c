"""Large pictures reach stock subscribers."""

# ruff: noqa: E402
from support.processes import NO_CONTROLLERS, launch, require_ros, wait_for

require_ros()

import gc
import os
import re
from pathlib import Path

import pytest
from rclpy.qos import qos_profile_sensor_data
from rclpy.utilities import get_rmw_implementation_identifier
from sensor_msgs.msg import Image

from support.probe import Probe
from uavsim.client import SimClient

TOPIC = "/uavsim/ego/camera/front/image_raw"
SETTINGS = "set:=camera.profile=high sim.step_s=0.1"
ARGUMENTS = ("scenario:=corridor", SETTINGS, "twin:=false", *NO_CONTROLLERS)


@pytest.fixture(scope="module")
def client():
    """In a domain of its own: Cyclone DDS keeps a domain's settings while any of it is unfreed."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROS_DOMAIN_ID", "8")
        with launch(*ARGUMENTS) as graph, SimClient(graph.url(), timeout_s=120) as client:
            client.pause()
            yield client


@pytest.fixture
def best_effort(monkeypatch):
    """Fast DDS needs no setting. Cyclone DDS needs the one in docs/guides/ros/dds.md."""
    if is_cyclone():
        if int(Path("/proc/sys/net/core/rmem_max").read_text()) < 4 * 2**20:
            pytest.skip("net.core.rmem_max leaves Cyclone DDS no room for a large picture")
        gc.collect()  # on Lyrical an ended node keeps the old settings in force until it is freed
        room = '<Internal><SocketReceiveBufferSize min="4MiB"/></Internal>'
        monkeypatch.setenv("CYCLONEDDS_URI", f"{os.environ['CYCLONEDDS_URI']},{room}")
    return qos_profile_sensor_data


@pytest.fixture
def reliable():
    return 10


def is_cyclone():
    return "cyclone" in get_rmw_implementation_identifier()


def stamp_s(image):
    return image.header.stamp.sec + image.header.stamp.nanosec / 1e9


@pytest.mark.parametrize("reliability", ["reliable", "best_effort"])
def test_no_picture_of_1280_by_720_is_lost(client, reliability, request):
    qos = request.getfixturevalue(reliability)
    with Probe() as probe:
        images = probe.listen(Image, TOPIC, qos)
        for _ in range(60):
            before_s = stamp_s(images[-1])
            client.step({})
            wait_for(lambda was_s=before_s: stamp_s(images[-1]) > was_s, "the step's picture", 10)
            assert len(images[-1].data) == 1280 * 720 * 3
            while len(images) > 1:
                images.popleft()


def test_a_best_effort_subscriber_that_joins_a_paused_world_gets_its_picture(client, best_effort):
    for _ in range(5):
        with Probe() as probe:
            assert probe.listen(Image, TOPIC, best_effort)[-1].width == 1280


def test_a_launch_leaves_none_of_its_shared_memory_behind():
    with launch(*ARGUMENTS, ROS_DOMAIN_ID="9") as graph:
        graph.url()
        maps = Path(f"/proc/{graph.pids('sim_runtime')[0]}/maps").read_text()
    # A port's file is shared with whoever else is in the domain.
    segments = {Path(name) for name in re.findall(r"/dev/shm/fast\w+_[0-9a-f]{16}$", maps, re.M)}
    assert segments or is_cyclone()
    assert [path for path in segments if path.exists()] == []
