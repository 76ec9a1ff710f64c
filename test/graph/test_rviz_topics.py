"""What the shipped rviz2 configuration reads, through resets."""

# ruff: noqa: E402
from support.processes import ROOT, Process, launch, require_ros, wait_for

require_ros()

import math
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import yaml
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage
from uavsim_msgs import srv
from visualization_msgs.msg import Marker, MarkerArray

from support.probe import Probe
from uavsim.nodes.convert import to_message
from uavsim.nodes.shell import LATCHED
from uavsim.scenario.format.loader import load_scenario

LAYOUT = yaml.safe_load((ROOT / "config/rviz/sim.rviz").read_text())["Visualization Manager"]
TOPICS = {
    display["Name"]: topic["Value"]
    for display in LAYOUT["Displays"]
    if (topic := display.get("Topic") or display.get("Description Topic"))
}
DISPLAYS = {display["Name"]: display for display in LAYOUT["Displays"]}


def test_the_layout_has_the_scans_and_frames_of_a_plain_robot_and_of_the_valet_fleets():
    fleets = yaml.safe_load((ROOT / "config/scenarios/parking-valet.yaml").read_text())["fleets"]
    members = {f"/uavsim/{one['agentId']}/scan" for fleet in fleets for one in fleet["members"]}
    scans = {one["Topic"]["Value"] for one in DISPLAYS["Other scans"]["Displays"]}
    assert scans == {"/scan", *members}
    frames = ["base_link", "ego/base_link", "arm_base_link", "ego/lidar"]
    shown = re.compile(DISPLAYS["TF"]["Filter (whitelist)"])
    assert list(filter(shown.search, frames)) == frames[:2]


def names(description, tag):
    return {one.get("name") for one in ElementTree.fromstring(description.data).iter(tag)}


def test_the_displays_have_publishers_and_a_reset_leaves_nothing_stale(tmp_path):
    arguments = ("scenario:=showcase", "autopilot:=false", "twin:=false", "http:=false")
    with launch(*arguments) as graph, Probe() as probe:

        def reset(name):
            config = to_message(load_scenario(name).config, type(srv.Reset.Request().config))
            reply = probe.call("/uavsim/reset", srv.Reset.Request(config=config), srv.Reset)
            assert not reply.error.kind, graph.output

        world = probe.listen(MarkerArray, TOPICS["World"], LATCHED)
        models = probe.listen(String, TOPICS["Vehicles"], LATCHED)
        tf = probe.listen(TFMessage, "/tf")
        for name in TOPICS:
            wait_for(lambda name=name: probe.node.count_publishers(TOPICS[name]), name)
        frames = {"map", *(link.child_frame_id for link in tf[-1].transforms)}
        assert {"drone/front_left_rotor", "front/rear_left_arm"} < names(models[-1], "link")
        assert names(models[-1], "link") <= frames
        assert set() < {one.header.frame_id for one in world[-1].markers[1:]} <= frames
        own = probe.listen(String, "/uavsim/front/robot_description", LATCHED)[-1]
        states = probe.listen(JointState, "/uavsim/front/joint_states")[-1]
        assert set(states.name) == names(own, "joint")
        assert len(states.position) == len(states.name) == 12
        drives = probe.listen(JointState, "/uavsim/front/chassis/joint_states")[-1]
        assert len(drives.name) == 10
        assert probe.node.count_publishers("/uavsim/front/joint_states") == 1
        fleet = probe.listen(MarkerArray, TOPICS["Fleets"])
        wanted = {"path", "gcp", "outlines"}
        wait_for(lambda: wanted <= {one.ns for one in fleet[-1].markers}, "the fleet")
        bays = probe.listen(MarkerArray, TOPICS["Bays"])
        wait_for(lambda: "16" in {one.text for sent in list(bays) for one in sent.markers}, "bays")

        lights = probe.listen(MarkerArray, TOPICS["Traffic lights"])
        reset("intersection-signal")
        wait_for(lambda: names(models[-1], "link") == {"map"}, "a model without vehicles")
        wait_for(lambda: [one.ns for one in world[-1].markers] == ["", "track"], "the track alone")
        wait_for(lambda: len(lights[-1].markers) == 2, "the lit lamps")
        assert world[-1].markers[0].action == Marker.DELETEALL
        for topic in ("/uavsim/front/robot_description", "/uavsim/front/joint_states"):
            wait_for(lambda topic=topic: not probe.node.count_publishers(topic), f"no {topic}")
        fixed = probe.listen(TFMessage, "/tf_static", LATCHED)
        assert fixed[-1].transforms[0].header.frame_id == LAYOUT["Global Options"]["Fixed Frame"]

        wait_for(lambda: len(bays[-1].markers) == len(fleet[-1].markers) == 1, "no garage")

        reset("corridor")
        wait_for(lambda: len(lights[-1].markers) == 1, "no lamps")
        wait_for(lambda: "ego/front_left_wheel" in names(models[-1], "link"), "the robot")

        # `echo` stands in for rviz2.
        layout = shutil.copy(ROOT / "config/rviz/sim.rviz", tmp_path)
        with Process(["ros2", "run", "uavsim", "aim_rviz", "echo", "-d", layout]) as aim:
            aim.expect(f"-d {layout}")
        view = yaml.safe_load(Path(layout).read_text())["Visualization Manager"]["Views"]["Current"]
        assert 3 < view["Distance"] < 10
        assert math.hypot(*view["Focal Point"].values()) < 2
        assert "/uavsim/ego/scan" in Path(layout).read_text()

        reset("nav2-two-robots")
        with Process(["ros2", "run", "uavsim", "aim_rviz", "echo", "-d", layout]) as aim:
            aim.expect(f"-d {layout}")
        assert "/uavsim/robot1/camera/front/image_raw" in Path(layout).read_text()
        assert "ego/" not in Path(layout).read_text()
