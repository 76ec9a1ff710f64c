from support.processes import NO_CONTROLLERS, ONLY_THE_FLEET, launch, require_ros, wait_for

require_ros()

import pytest  # noqa: E402
from geometry_msgs.msg import Twist  # noqa: E402
from nav_msgs.msg import Odometry  # noqa: E402

from support.fleet_probe import place_of, scenario_file  # noqa: E402
from support.plugins import OWN_ROBOT, ROBOT, YARD, files_of, follow_tutorial, install  # noqa: E402
from support.probe import Probe  # noqa: E402
from uavsim.client import SimClient  # noqa: E402
from uavsim.plugins.archive import open_plugin  # noqa: E402

# After its first tick, it cannot even be read.
FAILS_FOR_GOOD = "Vehicle.apply_control = lambda self, _: delattr(self, 'twist')"
UNLIKE_ROBOTS = """
chassis: mcu
world: {trackId: track.custom.v1}
agents:
  vehicles:
    - {agentId: own, vehicleId: vehicle.own-robot.v1}
    - {agentId: usual, vehicleId: vehicle.parking_robot.v1}
fleet:
  members: [{agentId: own, aheadM: 1}, {agentId: usual, aheadM: -1}]
  start: {position: [0, 0], yawDeg: 90}
  mission: [crab: {betaDeg: 30, lengthM: 0.6}]
"""


def test_the_driver_node_takes_each_robots_own_profile(tmp_path, monkeypatch):
    monkeypatch.setenv("RUSIM_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    install(open_plugin(OWN_ROBOT / "plugin")[1])
    with launch(f"scenario:={scenario_file(tmp_path, UNLIKE_ROBOTS)}", *ONLY_THE_FLEET) as graph:
        ending = graph.expect(r"mission (completed|failed.*)", timeout_s=200)[1]
        assert ending == "completed", graph.output
        assert place_of(SimClient(graph.url()), "own") == pytest.approx((1.52, 0.3), abs=0.03)


def test_the_tutorials_plugins_drive_in_the_graph_beside_broken_ones(tmp_path, monkeypatch):
    monkeypatch.setenv("RUSIM_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    follow_tutorial(tmp_path)
    install(files_of("vehicle.loads.v1", "1 / 0"), "--allow-code")
    install(files_of("vehicle.steps.v1", FAILS_FOR_GOOD), "--allow-code")
    light = (*NO_CONTROLLERS, "twin:=false")
    with launch(f"scenario:={tmp_path / 'yard.yaml'}", *light) as graph, Probe() as probe:
        client = SimClient(graph.url())
        odometry = probe.listen(Odometry, "/uavsim/ego/odom")
        contract, (broken,) = client.contract(), client.health()["brokenPlugins"]
        assert ROBOT in [one["deviceId"] for one in contract["availableVehicles"]]
        assert contract["availableTracks"][-1]["trackId"] == YARD
        assert broken["id"] == "vehicle.loads.v1"
        assert "ZeroDivisionError" in broken["reason"]

        command, publisher = Twist(), probe.node.create_publisher(Twist, "/uavsim/ego/cmd_vel", 1)
        command.linear.x = 2.0

        def speed_mps():
            publisher.publish(command)
            return odometry[-1].twist.twist.linear.x

        assert wait_for(speed_mps, "the robot to drive") == pytest.approx(0.5)  # its own limit

        client.reset({"selectedVehicleId": "vehicle.steps.v1"})
        client.play()
        graph.expect(r"vehicle\.steps\.v1 failed in a step")
        with pytest.raises(Exception, match=r"vehicle\.steps\.v1 failed in a step"):
            client.step({})
        client.reset({"selectedVehicleId": ROBOT})
        assert client.step({"throttle": 1})["state"]["speed"] == 0.5
