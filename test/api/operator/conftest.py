"""One server of each composition for the whole run. A test sets up the scene that it needs."""

import itertools
import os

import httpx
import pytest

from support.processes import launch, serve

_UNUSED_NODES = ("fleet:=false", "behavior:=false", "twin:=false")
_numbers = itertools.count(1)


@pytest.fixture(scope="session", params=["serve", "graph"])
def operator_server(request, tmp_path_factory):
    """Started empty, with a `RUSIM_HOME` of its own in `.home`. It may log no traceback."""
    home = tmp_path_factory.mktemp(f"home-{request.param}")
    if request.param == "serve":
        process = serve(RUSIM_HOME=str(home))
    else:
        # It outlives the graphs of other tests, so it keeps off their domains.
        domain = str(150 + int(os.environ["ROS_DOMAIN_ID"]) % 60)
        process = launch(
            "scenario:=none", *_UNUSED_NODES, RUSIM_HOME=str(home), ROS_DOMAIN_ID=domain
        )
    with process:
        process.url()
        process.home = home
        yield process
        assert "Traceback" not in process.output


@pytest.fixture(scope="session")
def operator_url(operator_server):
    return operator_server.operator_url()


@pytest.fixture(scope="session")
def runtime_url(operator_server):
    return operator_server.url()


@pytest.fixture
def api(operator_url):
    # There is no TLS, and certificates take 50 ms to load.
    with httpx.Client(base_url=operator_url, timeout=60, trust_env=False, verify=False) as client:
        yield client


@pytest.fixture
def who(api):
    """A new client's `clientId` and `runtimeMode`, connected to the server's own runtime."""
    who = {"clientId": f"client-{next(_numbers)}", "runtimeMode": "unity-sim"}
    api.post("/api/connection/connect", json=who).raise_for_status()
    yield who
    api.post("/api/connection/disconnect", json=who).raise_for_status()
