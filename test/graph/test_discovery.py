"""Who can reach a launch: this computer's stock nodes, and no other computer."""

import re
import sys
import time

import pytest

from support.hosts import two_hosts
from support.processes import LAUNCH, NO_CONTROLLERS, require_ros, wait_for

require_ros()

SIMULATOR = (*LAUNCH, "scenario:=corridor", *NO_CONTROLLERS, "http:=false", "twin:=false")
WATCH = (sys.executable, "test/support/speed_watch.py", "ego")
PUBLISH = ("ros2", "topic", "pub", "-r", "20")
DRIVE = (*PUBLISH, "/uavsim/ego/cmd_vel", "geometry_msgs/msg/Twist", "{linear: {x: 0.02}}")
DECOY = (*PUBLISH, "/uavsim/decoy/odom", "nav_msgs/msg/Odometry")
# Whoever has these ports meets only those who have them too.
FAST_DDS_PORTS = """<profiles xmlns="http://www.eprosima.com">
<participant profile_name="mine" is_default_profile="true">
<rtps><port><portBase>9400</portBase></port></rtps>
</participant></profiles>"""
CYCLONE_DDS_PORTS = "<Discovery><Ports><Base>9400</Base></Ports></Discovery>"


def rows_of(watch):
    """A speed is `nan` until its first message."""
    return [row.split() for row in re.findall(r"speeds (.*)\n", watch.output)]


def heard(watch, column=0):
    return [float(row[column]) for row in rows_of(watch) if row[column] != "nan"]


def wait_a_while(watch):
    """Twelve seconds, far more than the decoy took to be found."""
    enough = len(rows_of(watch)) + 240
    wait_for(lambda: len(rows_of(watch)) > enough, "the time to pass")


@pytest.mark.parametrize("has_own_profile", [False, True], ids=["stock", "own profile"])
def test_a_computer_that_names_this_one_neither_sees_nor_drives(has_own_profile, tmp_path):
    (tmp_path / "mine.xml").write_text(FAST_DDS_PORTS)
    profile = {
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(tmp_path / "mine.xml"),
        "CYCLONEDDS_URI": CYCLONE_DDS_PORTS,
    }
    profile = profile if has_own_profile else {}
    with (
        two_hosts(multicast=True) as (near, far),
        near.start(*SIMULATOR, **profile),
        near.start(*WATCH, "decoy", **profile) as own,
        # It shows that the stranger does get through to a node that has only ROS's setting.
        near.start(*DECOY, ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", **profile),
    ):
        wait_for(lambda: heard(own) and heard(own, 1), "this computer's node to hear both")
        with far.join(*WATCH, "decoy", **profile) as stranger, far.join(*DRIVE, **profile):
            wait_for(lambda: heard(stranger, 1), "the stranger to hear the decoy")
            wait_a_while(stranger)
            assert (heard(stranger), max(heard(own))) == ([], 0)
        with near.start(*DRIVE, **profile):
            wait_for(lambda: max(heard(own)) > 0.01, "this computer's node to drive")


def test_a_stock_node_that_starts_much_later_finds_the_launch():
    with two_hosts(multicast=True) as (near, _), near.start(*SIMULATOR, "http:=true") as graph:
        graph.url()
        time.sleep(32)  # Cyclone DDS 11 forgets an address after 30 s without an answer
        with near.start(*WATCH) as late:
            wait_for(lambda: heard(late), "the robot")


def test_with_subnet_another_computer_drives_with_no_setting():
    with (
        two_hosts(multicast=True) as (near, far),
        near.start(*SIMULATOR, "discovery:=subnet"),
        far.start(*WATCH) as watch,
        far.start(*DRIVE),
    ):
        wait_for(lambda: max(heard(watch), default=0) > 0.01, "the robot to drive")
