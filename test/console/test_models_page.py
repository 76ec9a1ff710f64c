"""The Models page."""

import json
import shutil

import gymnasium
import pytest

import uavsim.envs  # noqa: F401
from support.console import (
    MARKUP,
    Truth,
    assert_accessible,
    button,
    choose,
    go,
    in_both,
    open_live,
    press,
)
from support.onnx_models import constant
from support.processes import wait_for

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture
def registry(home):
    yield
    shutil.rmtree(home / "models", ignore_errors=True)


def test_models_are_uploaded_chosen_previewed_and_driven(page, runtime, api, registry):
    def upload(data):
        file = {"name": "policy.onnx", "mimeType": "application/octet-stream", "buffer": data}
        page.locator("input[type=file]").set_input_files(file)
        page.get_by_label("Name", exact=True).fill(MARKUP)
        press(page, "Upload")

    def state():
        return runtime.get("/state").json()["state"]

    page.goto("/models")
    pilot = page.get_by_role("region", name="Autopilot")
    sight = page.get_by_role("region", name="What the model sees")
    press(page, "Try it")
    expect(pilot.get_by_role("group", name="Run by")).to_contain_text("shipped")
    wait_for(lambda: state()["speed"] > 0.05, "the shipped policy to drive")
    expect(sight.locator("img")).to_have_js_property("naturalWidth", 84)
    runtime.post("/reset", json={"agents": [{"agentId": MARKUP}]}).raise_for_status()
    expect(pilot).to_contain_text(MARKUP)

    page.get_by_label("Version").fill("kept")
    page.reload()
    expect(page.get_by_label("Version")).to_have_value("kept")
    page.get_by_label("Version").fill("")

    upload(b"no model")
    expect(page.locator("form [role=alert]")).to_contain_text("ONNX")
    page.problems.remove(wait_for(lambda: next(p for p in page.problems if "400" in p), "its note"))
    for version, logits in enumerate([(0, 9, 0, 0, 0), (0, 0, 0, 9, 0)], 1):
        upload(constant(logits).SerializeToString())
        expect(page.get_by_text(f"Stored {MARKUP}:{version}.")).to_be_visible()
    other = {"name": "other.onnx", "mimeType": "application/octet-stream", "buffer": b""}
    page.locator("input[type=file]").set_input_files(other)
    expect(page.get_by_label("Name", exact=True)).to_have_value("other")
    expect(page.get_by_label("Version")).to_have_value("1")
    first, second = (page.get_by_role("group", name=f"{MARKUP}:{n}") for n in (1, 2))
    expect(sight).to_contain_text("Its choice now: Forward")
    expect(sight.get_by_text("Assumed")).to_be_visible()

    press(second, "Activate")
    expect(sight).to_contain_text("Its choice now: Left")
    expect(sight.get_by_role("progressbar", name="Left")).to_have_attribute("aria-valuenow", "1")
    assert api.get("/models/active").json()["version"] == "2"
    press(first, "Bind")
    expect(first).to_contain_text(f"Bound to {MARKUP}")
    expect(sight).to_contain_text("Its choice now: Forward")
    binding = api.get("/model-bindings/current", params={"clientId": "console", "agentId": MARKUP})
    assert binding.json()["version"] == "1"
    press(first, "Unbind")
    expect(sight).to_contain_text("Its choice now: Left")

    press(pilot, "Start")
    expect(pilot.get_by_role("group", name="Last action")).to_contain_text("Left")
    wait_for(lambda: abs(state()["angularVelocity"]["y"]) > 0.3, "a turn")
    press(pilot, "Stop the model")
    expect(pilot).to_contain_text("Why it stopped: it was asked to.")
    wait_for(lambda: abs(state()["angularVelocity"]["y"]) < 0.01, "the vehicle to stop")

    assert_accessible(page)
    press(second, "Remove")
    button(page, "Remove it").click()
    expect(second).to_have_count(0)
    expect(sight).to_contain_text("has been removed")
    shipped = page.get_by_role("group", name="The shipped policy")
    press(shipped, "Activate")
    expect(sight).to_contain_text("The shipped policy")
    runtime.post("/reset", json={"selectedVehicleId": "vehicle.quadrotor.v1"}).raise_for_status()
    expect(shipped).to_contain_text("Not for this vehicle")
    expect(sight).to_contain_text("not made for vehicle.quadrotor.v1")
    pilot.locator(".q-select", has_text="Model").click()
    expect(page.get_by_role("option")).to_have_text(["Bound or active", f"{MARKUP}:1"])
    assert page.locator("img[src=x]").count() == 0
    open_live(page)
    expect(button(page, "Autopilot")).to_be_disabled()


@in_both
def test_a_model_on_a_second_vehicle_is_shown_and_stopped_after_a_page_change(page, runtime):
    (truth := Truth(runtime)).reset("ego", "second")
    page.goto("/models")
    pilot = page.get_by_role("region", name="Autopilot")
    choose(pilot, "Vehicle", "second")
    press(pilot, "Start")
    expect(pilot).to_contain_text("Driving second")
    go(page, "Recordings")
    go(page, "Models")
    expect(pilot.get_by_label("Vehicle")).to_have_value("second")
    choose(pilot, "Vehicle", "ego")
    expect(pilot).to_contain_text("Driving second")
    press(pilot, "Stop the model")
    expect(pilot).to_contain_text("Not driving ego")
    assert truth.info("second")["control.source"] == "none"


@in_both
def test_a_model_is_tried_in_its_own_task_with_its_own_sensors(page, api, runtime, registry):
    with gymnasium.make("uavsim/Race-v0", settings={"lidar.beams": 17}) as env:
        metadata = json.dumps(env.unwrapped.model_metadata())
    model = constant((0.3, 0), inputs={"lidar": [1, 17]}).SerializeToString()
    fields = {"name": "racer", "version": "1", "metadata": metadata}
    reply = api.post("/models/upload", data=fields, files={"file": ("racer.onnx", model)})
    assert reply.is_success, reply.text
    page.goto("/models")
    press(page.get_by_role("group", name="racer:1"), "Try it")
    expect(page.get_by_role("group", name="Run by")).to_contain_text("racer:1")
    wait_for(lambda: runtime.get("/state").json()["state"]["speed"] > 0.1, "the car to drive")
    assert runtime.get("/health").json()["activeTrackId"] == "track.race.v1"

    model = constant((0, 9, 0, 0, 0), inputs={"lidar": [1, 17]}).SerializeToString()
    fields = {"name": "undescribed", "version": "1"}
    reply = api.post("/models/upload", data=fields, files={"file": ("a.onnx", model)})
    assert reply.is_success, reply.text
    press(page.get_by_role("group", name="undescribed:1"), "Try it")
    expect(page.get_by_text("This model does not say where it was trained")).to_be_visible()
    assert runtime.get("/health").json()["activeTrackId"] == "track.race.v1"
