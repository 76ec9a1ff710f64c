import subprocess
import sys

from support.processes import require_ros

require_ros()

LIGHT = """aim_rviz controller autopilot.autopilot behavior.behavior_services bridge.http_bridge
    parking.chassis_driver parking.fleet_controller parking.state_estimator twin.twin_link"""


def test_only_the_simulator_loads_numba():
    """It costs each node 60 MB, and a third of a second at every start."""
    imports = "".join(f"import uavsim.nodes.{name}\n" for name in LIGHT.split())
    code = f"import sys\nsys.modules['numba'] = None\n{imports}import uavsim.console.site"
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
