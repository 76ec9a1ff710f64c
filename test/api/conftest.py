import os

import pytest
import requests

from support.processes import launch, serve
from uavsim.client import SimClient


# The graph comes first, so that it has ended before later tests run.
@pytest.fixture(scope="session", params=["graph", "serve"])
def server(request):
    """Both compositions, started empty. Whatever the tests send, neither may log a traceback."""
    # It may outlive the graphs of other tests, so it keeps off their domains.
    domain = str(210 + int(os.environ["ROS_DOMAIN_ID"]) % 20)
    is_local = request.param == "serve"
    with serve() if is_local else launch("scenario:=none", ROS_DOMAIN_ID=domain) as process:
        url = process.url()
        process.first_replies = (
            requests.get(f"{url}/health"),
            requests.post(f"{url}/step", "{}"),
            requests.get(f"{url}/state"),
            requests.post(f"{url}/play"),
        )
        yield process
        assert "Traceback" not in process.output


@pytest.fixture
def client(server):
    with SimClient(server.url(), timeout_s=120) as client:  # the machine may be busy
        yield client
