"""docs/reference/ros-reference.md, held to the running showcase."""

# ruff: noqa: E402
from support.processes import NO_CONTROLLERS, ROOT, launch, require_ros, wait_for

require_ros()

import contextlib
import functools
import runpy

import yaml
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosidl_runtime_py import message_to_yaml
from rosidl_runtime_py.utilities import get_message

from support.probe import Probe
from support.twin_samples import COMMAND, DRIVE, INIT, Controller

REFERENCE = runpy.run_path(str(ROOT / "tools/make_ros_reference.py"))
ON_AN_EVENT = {
    "/uavsim/chassis_driver/transition_event",
    "/uavsim/mirror",
    "/uavsim/twin_link/frames",
}


def first_messages(node):
    """The topics that our nodes publish, and a dictionary that fills with one message of each."""
    heard, subscriptions = {}, {}

    def hear(topic, message):
        heard[topic] = message
        if topic in subscriptions:  # or five cameras would go on drawing
            node.destroy_subscription(subscriptions[topic])

    for topic, (kind,) in node.get_topic_names_and_types():
        offers = [one.qos_profile for one in node.get_publishers_info_by_topic(topic)]
        if offers and "/_action/" not in topic and topic != "/parameter_events":
            # As `ros2 topic echo` chooses.
            latched = all(o.durability == DurabilityPolicy.TRANSIENT_LOCAL for o in offers)
            qos = QoSProfile(depth=1, **({"durability": offers[0].durability} if latched else {}))
            subscriptions[topic] = node.create_subscription(
                get_message(kind), topic, functools.partial(hear, topic), qos
            )
    return subscriptions, heard


def test_the_page_is_the_running_graph_and_every_topic_can_be_printed(monkeypatch):
    # DDS lists the publishers of an earlier test's nodes for seconds after they were killed.
    monkeypatch.setenv("ROS_DOMAIN_ID", "7")
    written = REFERENCE["PAGE"].read_text(encoding="utf-8")
    assert REFERENCE["unexplained"](written) == []
    with launch() as graph, Probe() as probe:
        graph.url()
        with contextlib.suppress(AssertionError):  # the comparison below says more
            wait_for(lambda: REFERENCE["page"](probe) == written, "discovery", 20)
        assert REFERENCE["page"](probe) == written, "run tools/make_ros_reference.py"

        subscriptions, heard = first_messages(probe.node)
        probe.node.get_logger().info("for /rosout, should the nodes have nothing to say")

        def await_messages(topics):
            with contextlib.suppress(AssertionError):
                wait_for(lambda: topics <= heard.keys(), "messages")
            assert topics - heard.keys() == set()

        await_messages(subscriptions.keys() - ON_AN_EVENT)
        pause = ChangeState.Request(transition=Transition(id=Transition.TRANSITION_DEACTIVATE))
        assert probe.call("/uavsim/chassis_driver/change_state", pause, ChangeState).success
        with Controller(int(graph.expect(r"twin listens on 127.0.0.1:(\d+)")[1])) as car:
            car.send(INIT)
            car.state("ready")
            car.send(COMMAND, DRIVE)
            await_messages(ON_AN_EVENT)
        assert "has died" not in graph.output

    assert len(heard) > 60
    for topic, message in heard.items():
        printed = yaml.safe_load(message_to_yaml(message, truncate_length=16))
        assert printed.keys() == message.get_fields_and_field_types().keys(), topic


def test_the_showcase_runs_on_with_every_other_node_switched_off():
    with launch(*NO_CONTROLLERS, "twin:=false", "http:=false") as graph, Probe() as probe:
        drone = probe.listen(Odometry, "/uavsim/drone/ground_truth")
        wait_for(lambda: drone[-1].pose.pose.position.z > 3, "the drone to climb")
        assert graph.output.count("process started") == 1
