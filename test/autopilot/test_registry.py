import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.onnx_models import constant, save
from support.processes import ROOT, Process
from uavsim.autopilot.metadata import Metadata
from uavsim.autopilot.models import open_policy
from uavsim.autopilot.registry import Registry, shipped_model
from uavsim.errors import InputError, NotFoundError, UavsimError

NOW = "2026-01-01T00:00:00.000Z"
CHILD = """
import sys, time
from pathlib import Path
from uavsim.autopilot.metadata import Metadata
from uavsim.autopilot.registry import Registry
registry, who = Registry(Path(sys.argv[1])), sys.argv[2]
"""


@pytest.fixture
def registry(tmp_path):
    return Registry(tmp_path / "models")


def add(registry, name, version="1", **metadata):
    with registry.incoming() as path:
        save(constant([0, 0, 0, 1, 0]), path)
        checked = Metadata.read(metadata)
        return registry.add(path, checked, NOW, name=name, version=version, metadata=metadata)


def child(registry, who, code):
    return Process([sys.executable, "-c", CHILD + code, str(registry.folder), who])


def test_looking_at_an_empty_registry_creates_nothing(registry):
    registry.clean()
    assert (registry.models(), registry.active(), registry.choose("", "a", "b")) == ([], None, None)
    assert not registry.folder.exists()


def test_models_are_found_by_id_name_or_version(registry):
    old, other, new = add(registry, "Maze", "9"), add(registry, "other"), add(registry, "maze", "2")
    assert registry.models() == [new, other, old]
    assert registry.catalog() == [[new, old], [other]]
    assert [registry.find(text) for text in (old.model_id, " MAZE ", "maze:9")] == [old, new, old]
    with pytest.raises(InputError, match="Did you mean 'maze'"):
        registry.find("mazes")


def test_the_choice_is_the_id_else_the_binding_else_the_active_model(registry):
    first, second, third, fourth = (add(registry, name).model_id for name in "abcd")
    assert registry.choose("", "me", "unity-sim", "ego") == first
    registry.activate(second)
    registry.bind(first, "me", "unity-sim", "ego", NOW)
    registry.bind(third, "me", "unity-sim", "ego", NOW)
    registry.bind(fourth, "me", "unity-sim", "", NOW)
    choose = Registry(registry.folder).choose
    assert choose("a", "me", "unity-sim", "ego") == first
    assert choose("Shipped", "me", "unity-sim", "ego") == "shipped"
    assert choose("", "me", "unity-sim", "ego") == third
    assert choose("", "me", "unity-sim", "npc") == fourth
    assert choose("", "me", "real-robot", "ego") == choose("", "you", "unity-sim", "ego") == second


def as_first_released(registry, **choices):
    """Two models, and a `choices.json` only if something was activated or bound."""
    shutil.copytree(ROOT / "test/data/models-v1", registry.folder)
    path = registry.folder / "choices.json"
    if choices:
        path.write_text(json.dumps(json.loads(path.read_text()) | choices))
    else:
        path.unlink()
    return registry.find("sample:1"), registry.find("sample:2")


STORES = {
    "new": lambda registry: (add(registry, "a"), add(registry, "b")),
    "released": as_first_released,
    "released, with a binding": lambda registry: as_first_released(registry, activeModelId=""),
}
REMOVALS = {
    "remove": lambda registry, model: registry.remove(model.model_id),
    "by hand": lambda _, model: shutil.rmtree(model.artifact_path.parent),
}


@pytest.mark.parametrize("store", STORES)
def test_the_first_model_drives_a_real_robot_only_once_it_is_activated(registry, store):
    first, _ = STORES[store](registry)
    registry.bind(first.model_id, "you", "real-robot", "", NOW)
    assert registry.active().model_id == registry.choose("", "me", "unity-sim") == first.model_id
    with pytest.raises(InputError, match="No model is chosen for the real robot"):
        registry.choose("", "me", "real-robot", "ego")
    assert registry.choose("", "you", "real-robot", "ego") == first.model_id
    for chosen in (first.model_id, "shipped"):
        registry.activate(chosen)
        assert registry.choose("", "me", "real-robot") == registry.active().model_id == chosen
    assert not any(model.is_active for model in registry.models())


def test_what_was_activated_in_a_released_registry_still_drives_a_real_robot(registry):
    _, second = as_first_released(registry, formatVersion=1)
    assert registry.choose("", "me", "real-robot") == second.model_id


@pytest.mark.parametrize("removal", REMOVALS)
@pytest.mark.parametrize("store", STORES)
def test_no_model_takes_the_place_of_one_that_has_gone(registry, store, removal):
    first, second = STORES[store](registry)
    REMOVALS[removal](registry, first)
    assert [(model.label, model.is_active) for model in registry.models()] == [
        (second.label, False)
    ]
    with pytest.raises(NotFoundError, match=r"active model.* has been removed"):
        registry.choose("", "me", "unity-sim")
    registry.activate(second.model_id)
    registry.bind(second.model_id, "you", "unity-sim", "ego", NOW)
    registry.bind("shipped", "you", "unity-sim", "", NOW)
    REMOVALS[removal](registry, second)
    add(registry, second.name, second.version)
    for client_id in ("me", "you"):
        with pytest.raises(NotFoundError, match=f"{second.model_id}.* has been removed"):
            registry.choose("", client_id, "unity-sim", "ego")
    registry.unbind("you", "unity-sim", "ego")
    assert registry.choose("", "you", "unity-sim", "ego") == "shipped"


@pytest.mark.parametrize("removal", REMOVALS)
def test_the_shipped_policy_does_not_replace_the_only_model(registry, removal):
    REMOVALS[removal](registry, add(registry, "only"))
    with pytest.raises(NotFoundError, match="has been removed"):
        registry.choose("", "me", "unity-sim")
    assert add(registry, "next").is_active_by_default


def test_removal_guesses_no_version_and_leaves_no_files(registry):
    old, _ = add(registry, "maze"), add(registry, "maze", "2")
    for reference, reason in ("Maze", "2 versions"), ("shipped", "cannot"), ("..", "No registered"):
        with pytest.raises(InputError, match=reason):
            registry.remove(reference)
    registry.remove("maze:2")
    assert list(registry.folder.rglob("*.onnx")) == [old.artifact_path]


def test_a_model_is_not_bound_where_it_may_not_drive(registry):
    add(registry, "sim", compatibility={"runtimeModes": ["unity-sim"]})
    add(registry, "drone", compatibility={"vehicleIds": ["vehicle.quadrotor.v1"]})
    for name in ("sim", "drone"):
        with pytest.raises(InputError, match="not made for"):
            registry.bind(name, "me", "real-robot", "", NOW)
    assert not registry.bindings()


def test_the_shipped_policy_is_listed_with_the_compatibility_of_its_file():
    assert shipped_model().compatibility == open_policy("shipped")[0].metadata.compatibility


@pytest.mark.parametrize(
    ("name", "says"),
    [
        *((name, "no path separator or control") for name in ("../x", "a\\b", "..", "a\nb")),
        ("", "needs a name"),
        ("a:b", "no colon"),
        ("shipped", "not be 'shipped'"),
        ("x" * 129, "limit of 128"),
        ("A", "already has a version"),
    ],
)
def test_a_bad_or_taken_name_stores_nothing(registry, name, says):
    add(registry, "a")
    before = set(registry.folder.rglob("*"))
    with pytest.raises(InputError, match=says):
        add(registry, name)
    assert set(registry.folder.rglob("*")) == before


def test_processes_that_write_at_once_lose_nothing(registry):
    code = """
print("ready")
while not registry.folder.exists():
    time.sleep(0.001)
for number in range(10):
    for name in (who, "contested"):
        with registry.incoming() as path:
            path.write_text(who)
            try:
                registry.add(path, Metadata(), "", name=name, version=str(number))
            except ValueError:
                assert name == "contested"
    registry.bind(who, who, "unity-sim", str(number), "")
print("done")
"""
    with child(registry, "a", code) as first, child(registry, "b", code) as second:
        first.expect("ready"), second.expect("ready")
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda number: add(registry, "c", str(number)), range(10)))
        first.expect("done"), second.expect("done")
    assert [len(versions) for versions in registry.catalog()] == [10] * 4
    assert sum(model.is_active for model in registry.models()) == 1
    for who in "ab":
        for number in map(str, range(10)):
            assert registry.binding(who, "unity-sim", number)[1][1:3] == (who, number)


def test_an_upload_is_left_alone_while_it_lives_and_removed_once_killed(registry):
    kept = add(registry, "kept")
    code = (
        "with registry.incoming() as path:\n path.write_text('half'); print(path); time.sleep(60)"
    )
    with child(registry, "", code) as uploader:
        path = registry.folder / uploader.expect(r"(\S+\.onnx)")[1]
        registry.clean()
        assert path.read_text() == "half"
        uploader.popen.kill()
        uploader.popen.wait()
    assert registry.models() == [kept]
    registry.clean()
    left = {path.name for path in registry.folder.iterdir()}
    assert left == {".lock", "choices.json", kept.model_id}


def test_the_stored_format_opens_and_a_newer_one_is_not_overwritten(registry):
    shutil.copytree(ROOT / "test/data/models-v1", registry.folder)
    assert [(m.name, m.version, m.is_active) for m in registry.models()] == [
        ("sample", "2", True),
        ("sample", "1", False),
    ]
    bound = registry.choose("", "operator-1", "unity-sim", "ego")
    assert open_policy(bound, registry)[0].metadata.compatibility.robot_kinds == ("ks0223",)
    choices = registry.folder / "choices.json"
    choices.write_text(newer := json.dumps({"formatVersion": 2}))
    with pytest.raises(UavsimError, match=r"choices\.json.*newer format"):
        registry.activate("sample:1")
    assert choices.read_text() == newer


def test_policies_open_with_their_metadata_once_and_never_by_path(registry):
    model = add(
        registry, "old", actionSchema={"actions": ["stop", "forward", "back", "right", "left"]}
    )
    policy, model_id = open_policy("old", registry)
    assert (model_id, policy.output.meanings[3]) == (model.model_id, "DirRight")
    assert open_policy("old:1", registry)[0] is policy
    for path in (model.artifact_path, f"../models/{model_id}", shipped_model().artifact_path):
        with pytest.raises(InputError, match="No registered model"):
            open_policy(str(path), registry)


@pytest.mark.parametrize("key", ["runtimeModes", "vehicle_ids", "actions"])
def test_metadata_outside_its_section_is_refused(registry, key):
    with pytest.raises(InputError, match=f"{key}: belongs under"):
        add(registry, "astray", **{key: ["x"]})
    assert registry.models() == []
