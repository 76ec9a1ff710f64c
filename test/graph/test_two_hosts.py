"""The simulator on one computer and its controllers on another, as the manual has it."""

import re
import sys

from support.hosts import two_hosts
from support.processes import LAUNCH, NO_CONTROLLERS, require_ros, wait_for

require_ros()

SCENARIO = """
world:
  trackId: track.parking_garage.v1
  tracks:
    - {name: maze, trackId: track.cardboard_maze.v1, offset: [60, 60], params: {maze.seed: 7}}
agents:
  vehicles:
    - agentId: solver
      track: maze
      params: {controller.profile: autopilot, controller.repeat: true}
      trackParams: {route.reach_distance_m: 0.4}
    - agentId: ego
      spawnPose: {position: [4, 4]}
      trackParams: {route.loop: true, route.waypoints: "4,0,6; 6,0,6; 4,0,4"}
    - {agentId: front, vehicleId: vehicle.parking_robot.v1}
    - {agentId: rear, vehicleId: vehicle.parking_robot.v1}
controllers: [{name: pilot, agentId: ego}]
fleet:
  members: [{agentId: front, aheadM: 1.375}, {agentId: rear, aheadM: -1.375}]
  start: {position: [-8, 0], yawDeg: 90}
  mission: [drive: {lengthM: 20, speedMps: 0.2}]
"""
AGENTS = ("solver", "ego", "front", "rear")
NO_SERVERS = ("http:=false", "twin:=false")


def test_robots_drive_over_the_link_stop_when_it_is_cut_and_go_on_when_it_is_back(tmp_path):
    (scenario := tmp_path / "scene.yaml").write_text(SCENARIO)
    with (
        two_hosts() as (near, far),
        near.join(*LAUNCH, f"scenario:={scenario}", *NO_CONTROLLERS, *NO_SERVERS) as simulator,
        near.join(sys.executable, "test/support/speed_watch.py", *AGENTS) as watch,
        far.join(*LAUNCH, "simulator:=false", "behavior:=false", *NO_SERVERS) as controllers,
        far.join(sys.executable, "examples/lockstep_node.py"),
    ):

        def speeds_mps():
            rows = re.findall(r"speeds (.*)\n", watch.output)
            return [[float(word) for word in row.split()] for row in rows]

        def all_move():
            return any(all(speed > 0.1 for speed in row) for row in speeds_mps()[-5:])

        def all_stand():
            """For a second, which no turn on the spot takes."""
            return all(speed < 1e-3 for row in speeds_mps()[-20:] for speed in row)

        try:
            wait_for(all_move, "every robot to drive")
            far.plug(False)
            wait_for(all_stand, "every robot to stop")
            for name in (r"controller pilot \(node my_pilot\)", "node autopilot", "node state_est"):
                simulator.expect(f"{name}.* is silent")
            assert all_stand()
            far.plug(True)
            wait_for(all_move, "every robot to drive again")
        finally:
            print(simulator.output, controllers.output, watch.output[-500:])
        assert "Traceback" not in simulator.output + controllers.output
