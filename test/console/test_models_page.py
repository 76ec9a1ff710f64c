"""The Models page."""

import shutil

import pytest

from support.console import button, open_live, press
from support.onnx_models import constant
from support.processes import wait_for

expect = pytest.importorskip("playwright.sync_api").expect

MARKUP = "<img src=x onerror=alert(1)>"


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
    press(page, "Try it in a maze")
    expect(pilot.get_by_role("group", name="Run by")).to_contain_text("shipped")
    wait_for(lambda: state()["speed"] > 0.05, "the shipped policy to drive")
    expect(sight.locator("img")).to_have_js_property("naturalWidth", 84)
    runtime.post("/reset", json={"agents": [{"agentId": MARKUP}]}).raise_for_status()
    expect(pilot).to_contain_text(MARKUP)

    upload(b"no model")
    expect(page.locator("form [role=alert]")).to_contain_text("ONNX")
    page.problems.remove(wait_for(lambda: next(p for p in page.problems if "400" in p), "its note"))
    for version, logits in enumerate([(0, 9, 0, 0, 0), (0, 0, 0, 9, 0)], 1):
        upload(constant(logits).SerializeToString())
        expect(page.get_by_text(f"Stored {MARKUP}:{version}.")).to_be_visible()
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
