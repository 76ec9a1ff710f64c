"""Working the console in a browser."""

import contextlib
import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from support.processes import wait_for
from support.twin_samples import Controller

MARKUP = "<img src=x onerror=alert(1)>"
in_both = pytest.mark.parametrize("server", ["one_process", "graph"], indirect=True)
in_the_graph = pytest.mark.parametrize("server", ["graph"], indirect=True)

_NO_WEBGL = """{
  const usual = HTMLCanvasElement.prototype.getContext;
  HTMLCanvasElement.prototype.getContext = function (kind) {
    return kind === "2d" ? usual.call(this, kind) : null;
  };
}"""

_FOCUSED_NAMES = """() => {
  const { ariaLabel, innerText } = document.activeElement;
  return [ariaLabel, document.activeElement.matches("a, button") && innerText.split("\\n").pop()];
}"""


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press(place, name):
    """By keyboard."""
    button(place, name).press("Enter")


def tab_to(page, name):
    """With nothing but the Tab key, to the control of that name."""
    page.get_by_label(name, exact=True).or_(page.get_by_text(name, exact=True)).last.wait_for()
    for _ in range(120):
        page.keyboard.press("Tab")
        if name in page.evaluate(_FOCUSED_NAMES):
            return
    raise AssertionError(f"Tab does not reach {name}")


def key_in(page, name, text=None):
    """Presses a button or, with a text, fills a field or picks from a list."""
    tab_to(page, name)
    if text is None:
        page.keyboard.press("Enter")
    elif page.evaluate("document.activeElement.role") == "combobox":
        page.keyboard.press("Enter")
        option = page.get_by_role("option", name=text, exact=True)
        expect(page.get_by_role("listbox")).to_be_visible()
        page.keyboard.type(text)
        expect(option).to_have_class(re.compile("q-manual-focusable--focused"))
        page.keyboard.press("Enter")
        page.keyboard.press("Escape")
        expect(page.get_by_role("listbox")).to_have_count(0)
    else:
        page.keyboard.press("Control+a")
        page.keyboard.insert_text(text)


def go(page, title):
    """By the navigation, so that the tab stays the same client."""
    page.get_by_role("navigation").get_by_role("link", name=title).press("Enter")
    expect(page).to_have_title(f"{title} · uavsim")


def choose(place, label, option):
    place.locator(".q-select", has=place.page.get_by_label(label, exact=True)).click()
    place.page.get_by_role("option", name=option, exact=True).click()
    expect(place.page.get_by_role("listbox")).to_have_count(0)


def load(api, name):
    api.post("/scenarios/load", json={"filePath": name}).raise_for_status()


def world_state(page):
    return page.request.get("/console/state").json()


def on_the_map(page, call):
    return page.locator(".view").evaluate(f"view => getElement(view).{call}")


def click_the_map(page, east_m, north_m):
    x, y = on_the_map(page, f"place([{east_m}, {north_m}])")
    page.get_by_role("img", name="The world from above").click(position={"x": x, "y": y})


@contextlib.contextmanager
def network_cut(page):
    """The socket dies, and cannot come back until the end."""
    page.evaluate("socket.io.reconnection(false); socket.io.engine.close()")
    expect(page.get_by_text("The server is not answering")).to_be_visible()
    yield
    page.evaluate(
        "socket.io.reconnection(true); socket.io.skipReconnect = false; socket.io.reconnect(); 0"
    )
    expect(page.get_by_text("The connection was lost for a moment")).to_be_visible()


def assert_accessible(page):
    """By axe-core, once nothing is fading in or out."""
    expect(page.locator("[class*=-enter-active], [class*=-leave-active]")).to_have_count(0)
    found = Axe().run(page).response["violations"]
    serious = [one for one in found if one["impact"] in ("serious", "critical")]
    faults = [(node["html"], node["failureSummary"]) for one in serious for node in one["nodes"]]
    assert not faults, faults


def twin_of(server):
    return Controller(int(server.expect(r"twin.*?127\.0\.0\.1:(\d+)")[1]))


def open_live(page, webgl=False):
    """Without WebGL it shows the map, which spares a machine with no GPU."""
    if not webgl:
        page.add_init_script(_NO_WEBGL)
    page.goto("/")
    is_phone = page.viewport_size["width"] < 800  # where the camera is out of sight, and rests
    expect(page.get_by_role("img", name="The world" if is_phone else "Camera")).to_be_visible()
    return page


def pick(page, agent_id):
    vehicles = page.locator(".q-select", has_text="Vehicle")
    offered = "list => mounted_app.elements[list.querySelector('input').id.slice(3)].props.options"
    wait_for(
        lambda: agent_id in str(vehicles.evaluate(offered)), "the list, which is fixed once open"
    )
    vehicles.click()
    page.get_by_role("option", name=agent_id).click()
    expect(page.get_by_role("listbox")).to_have_count(0)
    expect(page.get_by_label("Vehicle")).to_have_value(agent_id)


class Truth:
    """What the runtime's own API says."""

    def __init__(self, runtime):
        self.runtime = runtime

    def reset(self, *agent_ids, lidar=False):
        """A playing corridor with KS0223s, each south of the one before."""
        fitted = [{"key": "lidar.enabled", "value": "true"}] * lidar
        agents = [
            {
                "agentId": agent_id,
                "vehicleId": "vehicle.ks0223.v1",
                "trackParams": [{"key": "spawn.position", "value": f"0,{-0.1 - 0.7 * number}"}],
                "vehicleParams": fitted,
            }
            for number, agent_id in enumerate(agent_ids)
        ]
        scene = {"selectedTrackId": "track.cardboard_corridor.v1", "timeScale": 1, "agents": agents}
        scene["trackParams"] = [{"key": "obstacle_density", "value": "0"}]
        self.runtime.post("/reset", json=scene).raise_for_status()
        self.runtime.post("/play").raise_for_status()

    def _read(self, agent_id=""):
        return self.runtime.get("/state", params={"agentId": agent_id}).json()

    def info(self, agent_id=""):
        return {pair["key"]: pair["value"] for pair in self._read(agent_id)["info"]}

    def time_s(self):
        return float(self.info()["sim.time_s"])

    def telemetry(self):
        return {pair["key"]: pair["value"] for pair in self._read()["state"]["telemetry"]}

    def left_turn_radps(self, agent_id=""):
        return -self._read(agent_id)["state"]["angularVelocity"]["y"]

    def moves_on_for_s(self, agent_id=""):
        """In simulated time from now, until it is last seen turning. It watches for 0.8 s."""
        start_s = moved_s = self.time_s()

        def watched():
            nonlocal moved_s
            now_s = self.time_s()
            if abs(self.left_turn_radps(agent_id)) > 0.05:
                moved_s = now_s
            return now_s > start_s + 0.8

        wait_for(watched, "the world to play on")
        return moved_s - start_s
