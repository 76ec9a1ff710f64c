"""Working the console's Live page, and the checks that hold in one process and in the graph."""

from playwright.sync_api import expect

from support.processes import wait_for
from support.twin_samples import Controller

_NO_WEBGL = """{
  const usual = HTMLCanvasElement.prototype.getContext;
  HTMLCanvasElement.prototype.getContext = function (kind) {
    return kind === "2d" ? usual.call(this, kind) : null;
  };
}"""


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press(place, name):
    """By keyboard."""
    button(place, name).press("Enter")


def twin_of(server):
    return Controller(int(server.expect(r"twin.*?127\.0\.0\.1:(\d+)")[1]))


def open_live(page, webgl=False):
    """Without WebGL it shows the map, which spares a machine with no GPU."""
    if not webgl:
        page.add_init_script(_NO_WEBGL)
    page.goto("/")
    expect(page.get_by_role("img", name="Camera")).to_be_visible()
    return page


def pick(page, agent_id):
    page.locator(".q-select", has_text="Vehicle").click()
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


class LiveChecks:
    """They take the fixtures `live` and `truth`."""

    def test_keys_drive_the_picked_vehicle_until_a_release_or_the_emergency_stop(self, live, truth):
        pick(live, "second")
        live.keyboard.down("a")
        wait_for(lambda: truth.left_turn_radps("second") > 0.5, "a left turn")
        assert truth.left_turn_radps("ego") == 0
        expect(live.get_by_role("group", name="Driven by")).to_contain_text("operator")
        live.keyboard.up("a")
        assert truth.moves_on_for_s("second") <= 0.5

        live.keyboard.down("d")
        wait_for(lambda: truth.left_turn_radps("second") < -0.5, "a right turn")
        live.keyboard.press("Shift+Space")
        expect(live.get_by_text("The emergency stop is engaged; clear it")).to_be_visible()
        assert truth.info("second")["control.source"] == "emergency_stop"
        wait_for(lambda: abs(truth.left_turn_radps("second")) < 0.05, "it to stop")
        button(live, "Clear the stop").click()
        expect(button(live, "Clear the stop")).to_be_hidden()
        live.keyboard.down("d")  # a key that is still down repeats
        assert truth.moves_on_for_s("second") == 0

    def test_pause_step_speed_reset_and_play(self, live, truth):
        button(live, "Pause").click()
        expect(button(live, "Play")).to_be_visible()
        paused_s = truth.time_s()
        button(live, "Step").click()
        expect(live.get_by_role("timer")).to_have_text(f"{paused_s + 0.03:.2f} s")
        assert round(truth.time_s() - paused_s, 6) == 0.03
        button(live, "Reset").click()
        expect(live.get_by_role("timer")).to_have_text("0.00 s")
        assert truth.info("second")["sim.tick"] == "0"
        live.locator(".q-select", has_text="1×").click()
        live.get_by_role("option", name="10×").click()
        wait_for(lambda: live.request.get("/console/state").json()["time_scale"] == 10, "the speed")
        button(live, "Play").click()
        wait_for(lambda: truth.time_s() > 3, "the world to play")
