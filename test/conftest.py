import gc
import logging
import os
import tempfile

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Keep the tests' DDS on loopback, without multicast, and away from any robot on domain 0.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_DOMAIN_ID"] = str(10 + os.getpid() % 60)
os.environ["CYCLONEDDS_URI"] = (
    "<General><Interfaces><NetworkInterface address='127.0.0.1' multicast='false'/></Interfaces>"
    "<AllowMulticast>false</AllowMulticast></General>"
)
for name in (
    *("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS_LOCALHOST_ONLY"),
    *("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"),
    *("UAVSIM_API_HOST", "UAVSIM_API_PORT", "UAVSIM_API_TOKEN"),
):
    os.environ.pop(name, None)

# No test reads or writes the user's own models and logs.
_home = tempfile.TemporaryDirectory(prefix="rusim-home-")
os.environ["RUSIM_HOME"] = _home.name
os.environ["UAVSIM_OPERATOR_PORT"] = os.environ["UAVSIM_TWIN_PORT"] = "0"
os.environ["DISPLAY"] = os.environ["WAYLAND_DISPLAY"] = ""  # nor opens a window


def pytest_addoption(parser):
    parser.addoption("--seeds", type=int, default=1, help="how many seeds each seeded check runs")


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "seeded: takes the `seed` fixture; `make acceptance` runs many"
    )


def pytest_terminal_summary(terminalreporter):
    from support.processes import has_graph
    from uavsim.ros_setup import summary

    terminalreporter.write_line(f"ROS 2: {summary() if has_graph() else 'not in use'}")


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        seeds = range(1, metafunc.config.getoption("seeds") + 1)
        metafunc.parametrize(
            "seed", [pytest.param(seed, marks=pytest.mark.seeded) for seed in seeds]
        )


@pytest.fixture
def is_long(request):
    """Under `make acceptance`, which runs the tests marked `seeded` in their long forms."""
    return request.config.getoption("seeds") > 1


@pytest.fixture
def caplog(caplog, monkeypatch):
    """ROS 2's launch package, when loaded, makes every new logger keep its records to itself."""
    for name in list(logging.root.manager.loggerDict):
        if name.startswith("uavsim"):
            monkeypatch.setattr(logging.getLogger(name), "propagate", True)
    return caplog


@pytest.fixture(scope="session", autouse=True)
def _compiled_kernels():
    """Compile here, once, so that no child process has to within its time limit."""
    from uavsim.scenario.runtime.warm_up import warm_up

    warm_up()
    gc.freeze()  # or each full collection walks every library and every collected test
