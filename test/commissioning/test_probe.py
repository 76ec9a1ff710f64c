from commissioning.bench import SimulatedLink
from support.profiles import SHIPPED, changed_profile
from uavsim.chassis import cia
from uavsim.commissioning.probe import ProbeReport, probe_devices


def probed(link):
    report = ProbeReport()
    probe_devices(link, SHIPPED, report)
    return report


def test_missing_stopped_and_faulted_devices_are_named():
    link = SimulatedLink()
    link.wait(0.1)
    link.chassis.drives.inject("drive_silent", 2, link.time_s)
    link.chassis.drives.inject("drive_fault", 7, link.time_s)
    link.chassis.drives.inject("encoder_silent", 14, link.time_s)
    link.turn([cia.nmt(cia.STOP_NODE, 3)])
    silent, stopped, faulted, encoder = probed(link).problems
    assert silent == "front_right_traction (node 2) does not answer"
    assert "(node 3) is on the bus but answers no SDO" in stopped
    assert faulted == "rear_left_steering (node 7) has a fault"
    assert encoder == "rear_right_encoder (node 14) does not answer"


def test_another_pdo_layout_is_found_on_every_drive():
    report = probed(SimulatedLink(changed_profile({"pdos.feedback": ["position", "velocity"]})))
    assert sum("PDOs differ" in line for line in report.lines) == 10
    assert report.problems[0].endswith(
        "holds 0x60640020 in PDO object 1A01:01, where the profile needs 0x606c0020"
    )


def test_a_shorter_layout_than_the_profiles_is_found():
    report = ProbeReport()
    longer = changed_profile({"pdos.status": ["statusword", "current"]})
    probe_devices(SimulatedLink(), longer, report)
    assert report.problems[0].endswith("lacks the objects 1A00:02")
    assert report.problems[1].endswith("0x1 in PDO object 1A00:00, where the profile needs 0x2")


def test_another_encoder_resolution_is_found():
    link = SimulatedLink(changed_profile({"wheels.0.encoder.counts_per_turn": 131072}))
    assert probed(link).problems == [
        "front_left_encoder (node 11) has 131072 counts a turn, and the profile says 65536"
    ]
