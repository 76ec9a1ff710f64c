"""Driving and flying by hand, and the view from above."""

import math

import pytest
from playwright.sync_api import expect

from support.console import (
    Truth,
    button,
    choose,
    in_both,
    load,
    on_the_map,
    open_live,
    press,
    world_state,
)
from support.console_scenes import load_own
from support.processes import wait_for

GAMEPAD = """{
  const buttons = Array.from({length: 17}, () => ({value: 0}));
  window.pad = {mapping: "standard", axes: [0, -1, 0, 0], buttons};
  navigator.getGamepads = () => [null, pad];
}"""
# Nothing passes and nothing closes, as when a phone leaves the Wi-Fi.
STALL = """() => {
  const line = socket.io.engine.transport.ws, held = [], {onmessage} = line;
  Object.assign(line, {send: (data) => held.push(data), onmessage: (event) => held.push(event)});
  window.endStall = () => {
    delete line.send;
    line.onmessage = onmessage;
    for (const one of held) one instanceof Event ? onmessage(one) : line.send(one);
  };
}"""
WRITTEN = """view => new Promise((done) => {
  const map = getElement(view), written = [], usual = map.write;
  map.write = (pen, text, x, y) => written.push([text, x, y]);
  map.draw();
  map.write = usual;
  done(written.filter(([text]) => text.startsWith("car")));
})"""


def pose(page):
    """East, north, up, yaw, pitch, roll and speed of the first vehicle."""
    return world_state(page)["poses"][:7]


@in_both
def test_a_car_that_was_taken_stays_still_until_it_is_handed_back(page, api, runtime):
    def source():
        return Truth(runtime).info()["control.source"]

    load(api, "city")
    runtime.post("/play").raise_for_status()
    open_live(page)
    wait_for(lambda: pose(page)[6] > 1, "the follower to drive")
    page.keyboard.down("s")
    wait_for(lambda: source() == "operator", "the person to drive")
    page.keyboard.up("s")
    wait_for(lambda: source() == "none" and pose(page)[6] == 0, "a standstill")
    place = pose(page)
    page.reload()
    runtime.post("/emergency-stop")
    runtime.post("/emergency-stop/clear")
    runtime.post("/play")
    expect(page.get_by_text("ego is driven by hand, until it is handed back.")).to_be_visible()
    since_s = Truth(runtime).time_s()
    wait_for(lambda: Truth(runtime).time_s() > since_s + 1, "the scene to play on")
    assert pose(page) == place
    press(page, "Hand back ego")
    wait_for(lambda: source() == "waypoint_follower", "the follower to drive again")
    expect(button(page, "Hand back ego")).to_be_hidden()


@in_both
def test_a_quadrotor_climbs_strafes_and_lands(page, api, home, runtime):
    world = {"trackId": "track.custom.v1", "params": {"spawn.position": [0, 1, 0]}}
    load_own(api, home, {"world": world, "vehicle": {"vehicleId": "vehicle.quadrotor.v1"}})
    open_live(page)
    expect(page.get_by_text("R climbs and F descends. Q and E strafe.")).to_be_visible()
    for key, has_worked in {
        "r": lambda: pose(page)[2] > 1.3,
        "e": lambda: pose(page)[0] > 0.3,  # it faces north
    }.items():
        page.keyboard.down(key)
        wait_for(has_worked, f"the key {key} to work", 30)
        page.keyboard.up(key)
    assert pose(page)[3] == pytest.approx(math.pi / 2, abs=0.05)
    press(page, "Land")
    page.wait_for_timeout(300)
    press(page, "Pause")
    page.wait_for_timeout(500)
    press(page, "Play")  # so the landing has not unpaused it
    expect(page.get_by_role("group", name="Landed")).to_contain_text("true")
    expect(button(page, "Land")).to_be_visible()
    assert Truth(runtime).telemetry()["drone.crashed"] == "false"
    assert pose(page)[2] < 0.05


def test_keys_combine_arrows_drive_after_a_list_or_a_slider_and_a_gamepad_is_smooth(page, runtime):
    def wheels():
        readings = Truth(runtime).telemetry()
        return [float(readings[f"drive.{side}_pwm_norm"]) for side in ("left", "right")]

    runtime.post("/reset", json={"selectedTrackId": "track.custom.v1"}).raise_for_status()
    page.add_init_script(GAMEPAD)
    open_live(page)
    expect(page.get_by_text("Let go of the gamepad's sticks")).to_be_visible()
    page.get_by_role("combobox", name="Vehicle").press("ArrowDown")
    expect(page.get_by_role("listbox")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_role("listbox")).to_have_count(0)
    assert not runtime.get("/health").json()["playing"]  # as any driving would make it

    choose(page.locator("body"), "Camera", "Chase")
    page.keyboard.down("ArrowUp")
    wait_for(lambda: wheels() == [0.8, 0.8], "full throttle at the usual power", 30)
    page.keyboard.down("ArrowRight")
    wait_for(lambda: wheels()[0] > 0.5 > wheels()[1] >= 0, "a bend", 30)
    page.keyboard.up("ArrowRight")
    page.keyboard.up("ArrowUp")
    power = page.get_by_role("slider", name="Power")
    power.click(position={"x": power.bounding_box()["width"] - 1, "y": 8})
    expect(page.get_by_text("Power 100%")).to_be_visible()
    page.keyboard.down("ArrowDown")
    wait_for(lambda: wheels() == [-1, -1], "reverse", 30)
    page.keyboard.up("ArrowDown")
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowLeft")
    expect(page.get_by_text("Power 95%")).to_be_visible()

    page.evaluate("pad.axes[1] = 0")
    expect(page.get_by_text("The gamepad drives too")).to_be_visible()
    page.evaluate("pad.axes[1] = -0.6")  # half way from the dead zone
    wait_for(lambda: wheels() == pytest.approx([0.475, 0.475]), "half throttle", 30)
    page.evaluate("pad.buttons[1].pressed = true")
    press(page, "Clear the stop")
    expect(page.get_by_text("Let go of the gamepad's sticks")).to_be_visible()
    assert Truth(runtime).info()["control.source"] == "none"
    page.get_by_role("button", name="Play the scene").click()
    expect(page.get_by_text("The stop is cleared")).to_be_hidden()


def test_a_stalled_link_shows_and_loses_a_late_key_but_no_stop(page, api, runtime):
    load(api, "corridor")
    warning = open_live(page).get_by_text("The server is not answering")
    page.evaluate(STALL)
    page.keyboard.press("w", delay=200)
    expect(warning).to_be_visible()
    page.evaluate("endStall()")
    expect(warning).to_be_hidden()
    page.wait_for_timeout(500)
    assert world_state(page)["tick"] == 0
    page.keyboard.press("w", delay=200)
    wait_for(lambda: world_state(page)["tick"], "a key in time to unpause the world")

    page.evaluate(STALL)
    page.get_by_role("button", name="Emergency stop").click()
    expect(warning).to_contain_text("Your Stop has not been confirmed")
    expect(button(page, "Clear the stop")).to_be_visible()  # over a new socket
    assert runtime.get("/health").json()["emergencyStop"]
    press(page, "Clear the stop")
    page.get_by_role("button", name="Play the scene").click()
    page.reload()
    expect(page.get_by_text("Playing", exact=True)).to_be_visible()
    assert not runtime.get("/health").json().get("emergencyStop")


def test_above_frames_the_picked_vehicle_keeps_names_apart_and_takes_a_pinch(
    open_page, server, api, home
):
    places = [[0, 0], [0.3, 0], [0.6, 0], [200, 200]]
    cars = [{"agentId": f"car {n}", "spawnPose": {"position": at}} for n, at in enumerate(places)]
    load_own(api, home, {"world": {"trackId": "track.custom.v1"}, "agents": {"vehicles": cars}})
    phone = {"viewport": {"width": 360, "height": 640}, "has_touch": True}
    page = open_live(open_page(server.operator_url(), **phone))
    stick, bar = page.get_by_label("Joystick"), page.get_by_role("navigation")
    assert stick.bounding_box()["y"] + stick.bounding_box()["height"] <= bar.bounding_box()["y"]
    wait_for(lambda: (on_the_map(page, "eye?.scale") or 0) > 50, "the robot to be framed", 30)

    scale, area = on_the_map(page, "eye.scale"), page.locator(".view canvas").bounding_box()
    touch = page.context.new_cdp_session(page)
    for kind, apart_px in (("touchStart", 20), ("touchMove", 30), ("touchMove", 40)):
        ends = (area["x"] + 140 + side * apart_px for side in (-1, 1))
        points = [{"x": x, "y": area["y"] + 70, "id": n} for n, x in enumerate(ends)]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    wait_for(lambda: on_the_map(page, "eye.scale") == pytest.approx(2 * scale), "the pinch", 30)

    press(page, "Show everything")
    assert [text for text, *_ in page.locator(".view").evaluate(WRITTEN)] == ["car 0", "car 3"]


def test_keys_that_were_meant_for_a_field_that_has_gone_drive_nothing(page, runtime):
    (truth := Truth(runtime)).reset("ego")
    open_live(page)
    place = runtime.get("/state").json()["state"]["pose"]["position"]
    expect(page.get_by_role("group", name="North", exact=True)).to_contain_text(
        f"{place['z']:z.2f}"
    )
    page.evaluate("document.body.appendChild(document.createElement('textarea')).focus()")
    page.keyboard.press("w")
    page.evaluate("document.activeElement.remove()")
    page.keyboard.type("waad", delay=150)
    assert runtime.get("/state").json()["state"]["pose"]["position"] == place
    page.keyboard.press("Escape")
    page.keyboard.down("a")
    wait_for(lambda: truth.left_turn_radps() > 0.5, "a left turn")
    page.keyboard.up("a")
    expect(page.get_by_role("group", name="Right of north")).to_contain_text("-")
