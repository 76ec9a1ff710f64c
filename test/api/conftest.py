import pytest

from support.processes import launch, serve
from uavsim.client import SimClient


@pytest.fixture(scope="module", params=["serve", "graph"])
def server(request):
    """Both compositions, started empty. Whatever the tests send, neither may log a traceback."""
    with serve() if request.param == "serve" else launch("scenario:=none") as process:
        process.url()
        yield process
        assert "Traceback" not in process.output


@pytest.fixture
def client(server):
    with SimClient(server.url()) as client:
        yield client
