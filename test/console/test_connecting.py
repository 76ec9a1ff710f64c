"""Connecting a tab to a robot, and what the pages say when that goes wrong."""

import signal
import socket

from playwright.sync_api import expect

from support.console import Truth, assert_accessible, button, go, in_both, open_live, press
from support.robot import emulated_robot

FIELDS = ("Robot's address", "Control port", "Add-on port", "Camera port")


def connect(page, kind, **fields):
    press(page, "Connect to a simulator or a robot")
    page.get_by_role("radio", name=kind).press("Enter")
    for label, value in fields.items():
        page.get_by_label(label, exact=True).fill(str(value))
    press(page, "Connect")


@in_both
def test_a_connection_outlasts_a_failed_one_and_a_reload_and_a_frozen_robot_shows(page, runtime):
    def fails(kind, **fields):
        connect(page, kind, **fields)
        expect(page.get_by_role("dialog")).to_contain_text("This tab stays as it was.")
        press(page, "Cancel")
        expect(page.get_by_role("dialog")).to_have_count(0)

    Truth(runtime).reset("ego")
    state = open_live(page).locator(".link-state")
    with emulated_robot("--scenario", "arena") as robot, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        press(page, "Record a demo")
        fails("Another simulator", Host="127.0.0.1", Port=deaf.getsockname()[1])
        expect(state).to_have_text("Playing")
        expect(page.get_by_text("Recording a demo")).to_be_visible()

        values = (robot.host, robot.port, robot.addon_port, robot.camera_port)
        connect(page, "A real robot", **dict(zip(FIELDS, values, strict=True)))
        expect(page.get_by_text("has another vehicle now. It is saved.")).to_be_visible()
        expect(state).to_have_text("Robot 127.0.0.1")
        page.reload()
        expect(state).to_have_text("Robot 127.0.0.1")
        press(page, "Connect to a simulator or a robot")
        expect(page.get_by_label("Add-on port")).to_have_value(str(robot.addon_port))
        page.wait_for_timeout(400)  # the dialog fades in
        assert_accessible(page)
        press(page, "Cancel")
        expect(page.get_by_role("dialog")).to_have_count(0)  # as it goes, it hands the focus back
        fails("A real robot", **{"Control port": deaf.getsockname()[1]})
        expect(state).to_have_text("Robot 127.0.0.1")

        robot.process.popen.send_signal(signal.SIGSTOP)
        try:
            expect(state).to_have_text("Robot 127.0.0.1 is silent")
            go(page, "Models")
            expect(page.get_by_role("region", name="Autopilot")).to_contain_text("is silent")
            expect(button(page, "Choose a scenario")).to_be_hidden()
        finally:
            robot.process.popen.send_signal(signal.SIGCONT)
        go(page, "Live")
        press(page, "Disconnect")
        expect(state).to_have_text("Playing")
