import pytest

from support.processes import ROOT
from uavsim.chassis.profile_files import find_profile, load_profile, save_profile
from uavsim.errors import InputError
from uavsim.sim.vehicles.parking_robot import PARKING_ROBOT


def test_the_shipped_profile_is_the_simulated_robot_and_unverified(profile):
    assert PARKING_ROBOT.profile == profile
    assert not profile.verified


def test_a_saved_profile_loads_alike(changed, tmp_path):
    profile = changed({"verified": True, "wheels.0.name": "左前", "motion.velocity_scale": 1e-5})
    save_profile(profile, tmp_path / "robot.yaml")
    assert load_profile(tmp_path / "robot.yaml") == profile


def test_a_profile_without_a_size_is_taken_as_roomy_and_blind(profile, tmp_path):
    old = load_profile(ROOT / "test/data/chassis-profile-v1.yaml")
    assert (old.body, old.scanner, old.shape.arm_reach_m) == (None, None, 0)
    assert old.shape.length_m > profile.shape.length_m
    assert old.shape.width_m > profile.shape.width_m
    save_profile(old, tmp_path / "robot.yaml")
    assert load_profile(tmp_path / "robot.yaml") == old


def test_a_failed_save_leaves_nothing_behind(profile, tmp_path):
    (tmp_path / "folder").mkdir()
    for name in ("folder", "missing/robot.yaml"):
        with pytest.raises(InputError, match=name):
            save_profile(profile, tmp_path / name)
    assert [file.name for file in tmp_path.iterdir()] == ["folder"]


def test_an_unknown_name_lists_the_shipped_ones():
    with pytest.raises(InputError, match="one of parking-robot"):
        load_profile("parking")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version: 1", "version: 2\nnew: 1", "version: this uavsim reads version 1, not 2"),
        ("verified:", "verifed:", "verifed: is not a known key; did you mean verified?"),
        ("{node: 2,", "{nod: 2,", "wheels[1].traction.nod: is not a known key; did you mean node?"),
        ("{node: 2,", "{node: 11,", "wheels[1].traction.node: should be less than or equal to 10"),
        (
            "{node: 11,",
            "{node: 0x0F,",
            "wheels[0].encoder.node: should be less than or equal to 14",
        ),
        ("2, direction: -1", "2, direction: 0", "wheels[1].traction.direction: should be 1 or -1"),
        ("body: {length_m: 1.6", "body: {length_m: 1.1", "body: should be at least 1.2 m long"),
        (", upside_down: false", "", "scanner.upside_down: is required"),
        (
            "turn_deg: 0",
            "turn_dg: 0",
            "scanner.turn_dg: is not a known key; did you mean turn_deg?",
        ),
        ("y_m: 0.35", "y_m: 0,35", "wheels[0].y_m: should be a valid number"),
        ("y_m: 0.35", "y_m: nan", "wheels[0].y_m: should be a finite number"),
        ("life_factor: 3", "life_factor:", "guarding.life_factor: has no value"),
        ("[controlword, target]", "[target]", "pdos.command: should hold controlword and target"),
        ("port: 3", "port: 2", "battery.port: should be greater than or equal to 3"),
        ("bits: []", "bits: 0", "digital.drive_enable_bits: should be a list"),
    ],
)
def test_an_error_gives_file_line_and_key(tmp_path, old, new, message):
    text, file = find_profile("parking-robot").read_text(encoding="utf-8"), tmp_path / "robot.yaml"
    file.write_text(text.replace(old, new, 1), encoding="utf-8")
    line = text[: text.index(old)].count("\n") + 1
    with pytest.raises(InputError) as caught:
        load_profile(file)
    assert str(caught.value).startswith(f"{file}:{line}: {message}")


@pytest.mark.parametrize(
    ("key", "allowed", "refused"),
    [
        ("guarding.period_ms", (50, 55), (49, 56, 61)),
        ("guarding.life_factor", (3,), (2, 4)),
        ("guarding.silence_ms", (120, 150), (119, 151)),
        ("guarding.command_timeout_ms", (50, 150), (49, 151)),
        ("pdos.other_period_ms", (20, 55), (19, 56)),
        ("clamps.0.node", (9,), (0, 1, 11)),
        ("wheels.1.y_m", (0.0,), (0.35,)),
    ],
)
def test_a_profile_cannot_be_unsafe(changed, key, allowed, refused):
    for value in allowed:
        changed({key: value})
    for value in refused:
        with pytest.raises(ValueError, match=r"should|twice"):
            changed({key: value})
