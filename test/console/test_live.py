"""The Live page, checked by what the simulator and an emulated robot then do."""

import io
import json

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from support.console import MARKUP, Truth, button, in_both, in_the_graph, open_live, pick
from support.console_scenes import load_own
from support.crossroads import SIZES_M, write_crossroads
from support.processes import wait_for
from support.robot import emulated_robot
from uavsim.console.live.connect import simulator_at

# The browser gives its socket up, and the server hears nothing of that.
DROP_UNHEARD = """() => {
  socket.io.reconnectionDelay(10);
  socket.io.engine.transport.ws.close = () => {};
  socket.io.engine.close();
}"""


@pytest.fixture
def truth(runtime):
    truth = Truth(runtime)
    truth.reset("ego", "second")
    return truth


@pytest.fixture
def live(page, truth):
    return open_live(page)


@in_both
def test_keys_drive_the_picked_vehicle_until_a_release_or_the_emergency_stop(live, truth):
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


@in_both
def test_pause_step_speed_reset_and_play(live, truth):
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


def test_every_way_of_letting_go_stops_it_within_half_a_second(live, truth):
    stick = live.get_by_label("Joystick").bounding_box()
    touch = live.context.new_cdp_session(live)

    def finger(kind, *points):
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": list(points)})

    finger(
        "touchStart", {"x": stick["x"] + stick["width"] - 8, "y": stick["y"] + stick["height"] / 2}
    )
    wait_for(lambda: truth.left_turn_radps() < -0.5, "a right turn")
    finger("touchEnd")
    assert truth.moves_on_for_s() <= 0.5

    ways = {
        "a": lambda: live.evaluate("dispatchEvent(new Event('blur'))"),  # the key stays down
        "ArrowLeft": live.close,
    }
    for key, let_go in ways.items():
        live.keyboard.down(key)
        wait_for(lambda: truth.left_turn_radps() > 0.5, "a left turn")
        let_go()
        assert truth.moves_on_for_s() <= 0.5, key


def test_two_operators_and_a_script_do_not_disturb_each_other(live, open_page, server, api, truth):
    other = open_live(open_page(server.operator_url()))
    pick(other, "second")
    live.keyboard.down("a")
    other.keyboard.down("d")
    wait_for(lambda: truth.left_turn_radps("second") < -0.5, "the second to turn right")
    script = api.post("/connection/connect").json()["clientId"]
    assert not script.startswith("console-")
    api.post("/connection/disconnect").raise_for_status()
    other.close()
    assert truth.moves_on_for_s("second") <= 0.5
    wait_for(lambda: truth.left_turn_radps("ego") > 0.5, "the first to go on turning left")
    expect(live.get_by_label("Vehicle")).to_have_value("ego")


# In the page, since two of Playwright's clicks can lie over a second apart on a busy machine.
CLICK_AGAIN_AS_IT_CHANGES = """button => new Promise(done => {
    const watch = new MutationObserver(() => {
        if (!button.textContent.includes("End")) { watch.disconnect(); button.click(); done(); }
    });
    watch.observe(button, {subtree: true, childList: true, characterData: true});
    button.click();
})"""


def test_the_autopilot_ends_at_a_double_click_and_when_a_new_socket_comes_first(live, truth):
    def is_piloted():
        return truth.info()["control.source"] == "autopilot"

    button(live, "Autopilot").click()
    wait_for(is_piloted, "the autopilot")
    button(live, "End autopilot").evaluate(CLICK_AGAIN_AS_IT_CHANGES)
    live.wait_for_timeout(1000)
    assert not is_piloted()
    expect(live.get_by_text("The autopilot ended: it was asked to")).to_be_visible()
    button(live, "Autopilot").click()
    wait_for(is_piloted, "the autopilot")
    live.evaluate(DROP_UNHEARD)
    expect(live.get_by_text("which ended this tab's driving")).to_be_visible()
    expect(live.get_by_text("The autopilot ended: the tab was reloaded or lost")).to_be_visible()
    assert not is_piloted()


def test_a_paused_plot_takes_the_other_theme_and_among_traffic_a_car_stands_in(
    live, api, home, runtime
):
    runtime.post("/pause").raise_for_status()
    live.set_viewport_size({"width": 400, "height": 800})
    expect(live.locator(".connect").get_by_text("Connect")).to_be_hidden()  # it would wrap
    plot = live.get_by_role("img", name="Plot of Speed")
    has_line = """(canvas, rgba) => String(canvas.getContext("2d")
      .getImageData(canvas.width / 2, 7, 1, 1).data) === rgba"""
    wait_for(lambda: plot.evaluate(has_line, "221,226,234,255"), "a light gridline", 10)
    button(live, "Light or dark").click()
    wait_for(lambda: plot.evaluate(has_line, "42,52,68,255"), "a dark gridline", 10)

    def present():
        return live.request.get("/console/state").json()["present"]

    load_own(api, home, {"include": "intersection-aim", "timeScale": 10})
    expect(live.get_by_text("No vehicle is on the road")).to_be_visible()
    wait_for(lambda: runtime.post("/step", json={}) and sum(present()) > 1, "two cars")
    expect(live.get_by_text("No vehicle is on the road")).to_be_hidden()
    shown = live.get_by_label("Vehicle").input_value()
    assert present()[runtime.get("/health").json()["activeAgentIds"].index(shown)]


def test_another_simulator_is_on_the_usual_port_unless_one_is_given():
    assert simulator_at("localhost", None, " sesame ")[:3] == ("localhost", 8000, "sesame")
    assert simulator_at("http://localhost:8001", None, "").port == 8001


def test_both_views_draw_lidar_and_a_click_picks_a_vehicle_whose_markup_is_text(page, truth):
    truth.reset("ego", MARKUP, lidar=True)
    live = open_live(page, webgl=True)
    pick(live, MARKUP)
    canvas = live.locator(".viewport canvas")

    def pixels_of(rgb, within):
        """Rows and columns, from the top."""
        picture = np.asarray(Image.open(io.BytesIO(canvas.screenshot())).convert("RGB"), int)
        return np.argwhere(np.abs(picture - rgb).max(axis=2) < within).tolist()

    lidar = (0xF4, 0x3F, 0x5E)
    for view, name in (("3-D", "The world in 3-D"), ("Above", "The world from above")):
        button(live, view).click()
        expect(canvas).to_have_accessible_name(name)
        wait_for(lambda: len(pixels_of(lidar, 4)) > 20, f"the lidar in {view}", 30)
    live.get_by_role("checkbox", name="Lidar").click()
    wait_for(lambda: not pixels_of(lidar, 4), "the lidar to be hidden", 30)

    paint = live.request.get("/console/scenery").json()["figures"][0]["rgb"]
    row, column = pixels_of(255 * np.array(paint), 2)[20]  # of the northern one
    canvas.click(position={"x": column, "y": row})
    expect(live.get_by_label("Vehicle")).to_have_value("ego")
    assert live.locator("img[src=x]").count() == 0


def test_servos_and_leds_obey(live, truth):
    button(live, "Heart").click()
    wait_for(lambda: truth.telemetry()["led.pattern"] == "heart", "the heart")
    expect(live.get_by_role("gridcell", selected=True)).not_to_have_count(0)
    button(live, "Clear").click()
    expect(live.get_by_role("gridcell", selected=True)).to_have_count(0)
    live.get_by_label("Column 2, row 3", exact=True).click()
    wait_for(lambda: truth.telemetry()["led.frame_hex"] == "0004" + "00" * 14, "one LED")
    button(live, "Camera up").click()
    wait_for(lambda: float(truth.telemetry()["camera.tilt_deg"]) > 5, "the camera to tilt")
    live.get_by_label("Range sensor").click(position={"x": 4, "y": 14})
    wait_for(
        lambda: float(truth.telemetry()["ultrasonic.scan_servo_angle_deg"]) > 160, "it to look left"
    )


def test_a_robot_is_driven_and_the_emergency_stop_covers_it_on_any_page(live, truth):
    with emulated_robot("--scenario", "arena") as robot:
        live.keyboard.down("d")  # for the simulator, and still down when the robot takes its place
        yaw_rad = robot.truth()["yaw_rad"]
        button(live, "Connect to a simulator or a robot").click()
        live.get_by_role("radio", name="A real robot").click()
        button(live, "Connect").click()
        expect(live.get_by_text("Enter a name or an address.")).to_be_visible()
        fields = ("Robot's address", "Control port", "Add-on port", "Camera port")
        for label, value in zip(
            fields, (robot.host, robot.port, robot.addon_port, robot.camera_port), strict=True
        ):
            live.get_by_label(label).fill(str(value))
        button(live, "Connect").click()
        expect(live.locator(".link-state")).to_have_text("Robot 127.0.0.1")
        expect(live.get_by_text("Real robot", exact=True)).to_be_visible()
        expect(live.get_by_role("dialog")).to_have_count(0)
        live.keyboard.up("d")
        assert robot.truth()["yaw_rad"] == yaw_rad

        def turns():  # a pause of this machine counts as a loss, after which a key is pressed anew
            live.keyboard.up("a")
            live.keyboard.down("a")
            live.wait_for_timeout(400)
            return robot.truth()["yaw_rate_radps"] > 0.5

        wait_for(turns, "the robot to turn")
        assert truth.left_turn_radps() == 0
        button(live, "Emergency stop").click()  # the key is still down
        robot.wait_until_still()
        live.get_by_role("link", name="Recordings").click()
        expect(live.get_by_text("The emergency stop is engaged. Nothing")).to_be_visible()
        expect(live.locator(".link-state")).to_contain_text("Robot")
        live.close()


def test_a_road_networks_bus_is_drawn_in_both_views_and_can_be_picked(page, api, home, runtime):
    (folder := home / "scenarios").mkdir(exist_ok=True)
    scenario = json.loads((file := write_crossroads(folder)).read_text())
    file.unlink()
    load_own(api, home, scenario)
    reply = [runtime.post("/step", json={}) for _ in range(3)][-1].json()
    (bus,) = (one["agentId"] for one in reply["agents"] if "'bus'" in str(one["state"]))
    live = open_live(page, webgl=True)
    canvas = live.locator(".viewport canvas")

    def yellow():
        picture = np.asarray(Image.open(io.BytesIO(canvas.screenshot())).convert("RGB"), int)
        return np.argwhere(np.abs(picture - (230, 184, 31)).max(axis=2) < 8)

    wait_for(lambda: len(yellow()) > 200, "the bus in 3-D", 30)
    button(live, "Above").click()
    expect(canvas).to_have_accessible_name("The world from above")
    wait_for(lambda: len(yellow()) > 50, "the bus from above", 30)
    rows, columns = yellow().T
    assert 4 < np.ptp(columns) / np.ptp(rows) < 9  # 14 m by 2.5 m, less its outline
    canvas.click(position={"x": columns.mean(), "y": rows.mean()})
    expect(live.get_by_label("Vehicle")).to_have_value(bus)
    live.locator(".q-select", has_text="Vehicle").click()
    expect(live.get_by_role("option")).to_have_count(len(SIZES_M))  # no signal, and nobody idle


@in_the_graph
def test_a_spawned_vehicle_can_be_picked_and_driven_until_it_is_deleted(live, truth):
    from simulation_interfaces.srv import DeleteEntity, SpawnEntity

    from support.probe import Probe

    with Probe() as probe:
        wanted = SpawnEntity.Request(name="scout", uri="vehicle.ks0223.v1")
        wanted.initial_pose.pose.position.x = 3.0
        probe.call("/uavsim/spawn_entity", wanted, SpawnEntity)
        pick(live, "scout")
        live.keyboard.down("a")
        wait_for(lambda: truth.left_turn_radps("scout") > 0.5, "a left turn")
        probe.call("/uavsim/delete_entity", DeleteEntity.Request(entity="scout"), DeleteEntity)
        expect(live.get_by_label("Vehicle")).to_have_value("ego")
        assert truth.moves_on_for_s("ego") == 0  # the key is still down
