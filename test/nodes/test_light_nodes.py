import subprocess
import sys

from support.processes import require_ros

require_ros()

LIGHT = """aim_rviz autopilot behavior_services chassis_driver controller fleet_controller
    http_bridge state_estimator twin_link"""


def test_only_the_simulator_loads_numba():
    """It costs each node 60 MB, and a third of a second at every start."""
    imports = "".join(f"import uavsim.nodes.{name}\n" for name in LIGHT.split())
    code = f"import sys\nsys.modules['numba'] = None\n{imports}"
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
