"""The Live page as `http_bridge` serves it."""

import httpx
import pytest

from support.console import LiveChecks, Truth, open_live
from support.processes import launch


@pytest.fixture(scope="module")
def graph(browser):
    with (
        launch("scenario:=none") as process,
        httpx.Client(base_url=process.url(), timeout=60) as runtime,
    ):
        yield process, runtime
        assert "Traceback" not in process.output, process.output


@pytest.fixture
def truth(graph):
    truth = Truth(graph[1])
    truth.reset("ego", "second")
    return truth


@pytest.fixture
def live(open_page, graph, truth):
    return open_live(open_page(graph[0].operator_url()))


class TestInTheGraph(LiveChecks):
    pass
