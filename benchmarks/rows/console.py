"""How fast the world plays while a browser shows it."""

import os
import time
from collections.abc import Iterator

import httpx

from benchmarks import needs, servers
from benchmarks.brief import sized
from benchmarks.errors import BenchmarkError
from benchmarks.needs import find_chromium
from benchmarks.results import Result, skipped
from uavsim.sim.records import TICKS_PER_S

_VEHICLES = 50
_WATCH_S = sized(10, 0.2)
_LEAST_SHARE = 0.99
_FLAGS = (
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--enable-unsafe-swiftshader",  # WebGL without a GPU
)


def _agent(number: int) -> dict[str, object]:
    """A robot that drives round a square of its own."""
    x_m, y_m = number % 10 * 1.5 - 7.0, number // 10 * 1.5 - 4.0
    square = ";".join(f"{x_m + a},{y_m + b}" for a, b in ((0, 0), (1, 0), (1, 1), (0, 1)))
    track = {
        "route.waypoints": square,
        "route.loop": "true",
        "route.reach_distance_m": "0.2",
        "spawn.position": f"{x_m},{y_m}",
    }
    return {
        "agentId": f"robot-{number}",
        "vehicleId": "vehicle.ks0223.v1",
        "trackParams": [{"key": key, "value": value} for key, value in track.items()],
        "vehicleParams": [{"key": "controller.profile", "value": "waypoint_follower"}],
    }


def _watched(work: str, server: servers.Server) -> Result:
    from playwright.sync_api import sync_playwright

    scene = {
        "selectedTrackId": "track.basic_arena.v1",
        "timeScale": 1,
        "agents": [_agent(number) for number in range(_VEHICLES)],
    }
    with server, sync_playwright() as playwright, httpx.Client(timeout=60) as client:
        console = server.await_address(r"browser at (\S+)/")
        if not (reply := client.post(f"{server.url}/reset", json=scene)).is_success:
            raise BenchmarkError(reply.text)
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=_FLAGS)
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.goto(console)
        page.get_by_role("img", name="Camera").wait_for()
        page.get_by_role("button", name="Play", exact=True).click()
        page.wait_for_timeout(sized(2000, 200))
        asked: list[str] = []
        page.on("request", lambda request: asked.append(request.url))
        first, start_s = client.get(f"{console}/console/state").json(), time.monotonic()
        page.wait_for_timeout(_WATCH_S * 1000)
        last, took_s = client.get(f"{console}/console/state").json(), time.monotonic() - start_s
        if not page.get_by_role("img", name="The world in 3-D").is_visible():
            raise BenchmarkError(
                "the browser has no WebGL, so this is not the work that the row names"
            )
    if sum(speed > 0 for speed in last["poses"][6::7]) < _VEHICLES / 2:
        raise BenchmarkError(
            "most vehicles stand still, so this is not the work that the row names"
        )
    share = (last["tick"] - first["tick"]) / TICKS_PER_S / took_s
    updates_hz = sum("/state" in url for url in asked) / took_s
    ours = f"{share:.3f}× real time, {updates_hz:.1f} updates/s"
    return Result(work, ours, target=f"≥ {_LEAST_SHARE}×", met=share >= _LEAST_SHARE)


def open_page() -> Iterator[Result]:
    """Server and browser share two cores, and the browser draws without a GPU."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:2])
    try:
        work = f"Console open on {_VEHICLES} driving vehicles, two cores"
        yield _watched(f"{work}, one process", servers.one_process())
        work = f"{work}, the graph"
        yield _watched(work, servers.graph()) if needs.ROS.is_met() else skipped(work)
    finally:
        os.sched_setaffinity(0, cores)
