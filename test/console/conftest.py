"""One browser, one `rusim serve` and one graph for all the console's tests."""

import contextlib
from urllib.parse import urlsplit

import httpx
import pytest
from benchmarks.needs import find_chromium

from support.processes import launch, serve

FLAGS = [
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--enable-unsafe-swiftshader",  # WebGL without a GPU
]
PATIENCE_MS = 30_000


def _needs_browser(item):
    return "browser" in getattr(item, "fixturenames", ())


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Playwright keeps a loop running in this thread, and `asyncio.run` fails beside it."""
    items.sort(
        key=lambda item: (_needs_browser(item), _needs_browser(item) and "graph" in item.name)
    )


@pytest.fixture(scope="session")
def browser():
    if not (path := find_chromium()):
        pytest.skip("chromium is not on PATH, so the console is not tested")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


def _started(start, arguments, folders):
    home = folders.mktemp("console-home")
    with start(*arguments, RUSIM_HOME=str(home)) as process:
        process.home = home
        yield process
        assert "Traceback" not in process.output, process.output


@pytest.fixture(scope="session")
def one_process(browser, tmp_path_factory):
    yield from _started(serve, ("--scenario", "corridor"), tmp_path_factory)


@pytest.fixture(scope="session")
def graph(browser, tmp_path_factory):
    yield from _started(launch, ("scenario:=corridor", "twin_port:=0"), tmp_path_factory)


@pytest.fixture
def server(request, browser):
    """`rusim serve`, or the graph for a test that is marked `in_both` or `in_the_graph`."""
    return request.getfixturevalue(getattr(request, "param", "one_process"))


@pytest.fixture
def home(server):
    """The server's RUSIM_HOME."""
    return server.home


@pytest.fixture
def runtime(server):
    """A client of the runtime API."""
    with httpx.Client(base_url=server.url(), timeout=60) as client:
        yield client
        client.post("/emergency-stop/clear")
        client.post("/pause")


@pytest.fixture
def api(server, runtime):
    """A client of the operator API: `api.post("/scenarios/load", json={"filePath": "maze"})`."""
    with httpx.Client(base_url=server.operator_url() + "/api", timeout=60) as client:
        yield client


@pytest.fixture
def open_page(browser):
    """Opens a blank tab for the console at a URL. The test fails on whatever is in its `problems`:
    errors in the browser, and requests to any other host."""
    pages = []

    def open_page(url, **options):
        context = browser.new_context(
            base_url=url, **{"viewport": {"width": 1280, "height": 800}, **options}
        )
        context.set_default_timeout(PATIENCE_MS)
        pages.append(page := context.new_page())
        page.problems = problems = []

        def check(address):
            if urlsplit(address).netloc not in ("", urlsplit(url).netloc):
                problems.append(f"a request to {address}")

        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.on("pageerror", lambda error: problems.append(error.stack or str(error)))
        page.on("request", lambda request: check(request.url))
        page.on("websocket", lambda socket: check(socket.url))
        return page

    yield open_page
    problems = [problem for page in pages for problem in page.problems]
    for page in pages:
        with contextlib.suppress(Exception):
            page.context.close()
    assert not problems


@pytest.fixture
def page(open_page, server):
    """Go on with `page.goto("/models")`. Each `goto` is a new client; the links keep it."""
    return open_page(server.operator_url())
