import contextlib
import json
import os
import pty
import random
import shutil
import stat
import struct
import subprocess
import sys
import tracemalloc
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.plugins import ROBOT, archive_of, files_of, install, run
from support.processes import ROOT, RUSIM
from uavsim.errors import InputError
from uavsim.plugins.archive import MOST_BYTES, open_plugin
from uavsim.plugins.loading import installed_catalog
from uavsim.plugins.registry import PluginRegistry

TELLS = "open('it-ran', 'w').close()"


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def with_member(name, content=b"x", mode=stat.S_IFREG, method=zipfile.ZIP_DEFLATED):
    path = archive_of(files_of())
    with zipfile.ZipFile(path, "a") as archive:
        member = zipfile.ZipInfo(name)
        member.external_attr = mode << 16
        archive.writestr(member, content, method)
    return path


def claiming(path, size):
    """Change the unpacked size that the last member's headers give."""
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.rindex(b"PK\x01\x02") + 24, size)
    struct.pack_into("<I", data, data.rindex(b"PK\x03\x04") + 22, size)
    path.write_bytes(data)
    return path


def patched(path, old, new):
    path.write_bytes(path.read_bytes().replace(old, new))
    return path


def overlapping():
    data = bytearray((path := with_member("last")).read_bytes())
    struct.pack_into("<I", data, data.rindex(b"PK\x01\x02") + 20, len(data))
    path.write_bytes(data)
    return path


def changed(**changes):
    return lambda: archive_of(files_of(**changes))


REFUSED = {
    "../out.txt' leads out": lambda: with_member("../out.txt"),
    "a/../../out.txt' leads out": lambda: with_member("a\\..\\..\\out.txt"),
    "leads out of the plugin": lambda: with_member(str(Path("out.txt").absolute())),
    "is a link": lambda: with_member("link", b"..", stat.S_IFLNK),
    "'README.md' twice": lambda: with_member("README.md/inner"),
    "'readme.MD' twice": lambda: with_member("readme.MD"),
    "limit of 256 MiB": lambda: claiming(with_member("large"), MOST_BYTES),
    "stored or deflated": lambda: with_member("other", method=zipfile.ZIP_BZIP2),
    "not UTF-8; unzip it": lambda: patched(with_member("####"), b"####", "файл".encode("cp866")),
    "its files overlap": overlapping,
    "should be a JSON object": lambda: archive_of(files_of() | {"descriptor.json": b"[]"}),
    "the keys major, minor": changed(manifest={"version": {"Major": 1}}),
    "or #RRGGBB": changed(descriptor={"color": "rgb(999, 0, 0)"}),
    "camera: should be a valid boolean": changed(descriptor={"camera": "front"}),
    "a second dot": lambda: archive_of(
        files_of(code="", descriptor={"class": "a.b.py:X"}) | {"a.b.py": b""}
    ),
    "has no manifest.json": lambda: archive_of({"README.md": b""}),
    "compatibleRuntime: is 2, and": changed(manifest={"compatibleRuntime": 2}),
    "compatibleRuntime: is <1, and": changed(manifest={"compatibleRuntime": "<1"}),
    "compatibleRuntime: is 1.1, and": changed(manifest={"compatibleRuntime": "1.1"}),
    "compatibleRuntime: is required": changed(manifest={"compatibleRuntime": None}),
    "reads only 1": changed(manifest={"schemaVersion": 2}),
    "should look like vehicle": changed(manifest={"id": "vehicle.a/../../b.v1"}),
    "should end with .v2": changed(manifest={"version": "2.0.0"}),
    "keep one": changed(manifest={"pluginId": "vehicle.other.v1"}),
    "is built in": changed(manifest={"id": "vehicle.ks0223.v1"}),
    "Did you mean 'lengthM'": changed(descriptor={"body": {"lenghtM": 1}}),
    "drive.max_speed_mps: should be greater": changed(
        descriptor={"params": {"drive.max_speed_mps": -1}}
    ),
    "no Python file '../x.py'": changed(descriptor={"base": None, "class": "../x.py:X"}),
    "limit of 64 KiB": changed(contract={"actionSchemaJson": {"title": "x" * 2**16}}),
    "over 1000 unknown keys": changed(descriptor=dict.fromkeys(map(str, range(1001)), 1)),
    "is not a JSON Schema": changed(contract={"actionSchemaJson": {"type": 7}}),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_bad_archive_is_refused_and_changes_nothing(message, tmp_path):
    install(files_of())
    path = REFUSED[message]()
    before = contents(tmp_path)
    with pytest.raises(InputError, match=message):
        run("plugin", "install", path, "--overwrite")
    assert contents(tmp_path) == before


def test_a_header_that_understates_its_size_is_not_believed():
    path = claiming(with_member("large", bytes(2**25)), 10)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="damaged"):
            open_plugin(path)
        # Reading the archive reserves the limit, which the system lends without filling it.
        assert tracemalloc.get_traced_memory()[1] < MOST_BYTES + 2**23
    finally:
        tracemalloc.stop()


def test_damage_anywhere_in_an_archive_is_an_input_error_or_harmless(seed):
    chance, path = random.Random(seed), archive_of(files := files_of())
    whole = path.read_bytes()
    for _ in range(300):
        data = bytearray(whole)
        data[chance.randrange(len(data))] = chance.randrange(256)
        path.write_bytes(data)
        with contextlib.suppress(InputError):
            assert open_plugin(path)[1] == files


@pytest.mark.parametrize("wanted", [1, "1", "1.0.0", "1.x", "^1.0", ">=0.2.0", ">=1.0 <2"])
def test_the_runtime_is_a_major_number_or_a_range(wanted):
    install(files_of(manifest={"compatibleRuntime": wanted}))
    assert ROBOT in installed_catalog()


def test_an_archive_without_a_model_gets_the_small_robots():
    manifest = {"pluginId": ROBOT, "type": "vehicle", "version": "0.1.0", "compatibleRuntime": 1}
    documents = {
        "manifest.json": manifest,
        "descriptor.json": {"id": ROBOT, "prefab": "Robot"},
        "device-contract.json": {"deviceId": ROBOT, "sensors": [{"id": "sonar"}]},
    }
    # As Windows zips a folder.
    said = install({f"Robot\\{n}": json.dumps(d).encode("utf-8-sig") for n, d in documents.items()})
    assert "prefab: is ignored" in said.stderr
    assert "its model has no sonar" in said.stderr
    catalog = installed_catalog()
    assert catalog.vehicle(ROBOT).entry().sensors == catalog.vehicle("").entry().sensors


def test_names_and_text_in_other_scripts_are_kept():
    name, title = "таблица\u3000表.csv", "小车\u3000№\xa01 👩\u200d🔧"
    files = files_of(manifest={"displayName": title}, descriptor={"camera": "no"})
    # As macOS zips: UTF-8, without the flag for it.
    stand_in = "#" * len(name.encode())
    path = patched(archive_of(files | {stand_in: b"1"}), stand_in.encode(), name.encode())
    assert open_plugin(path)[1][name] == b"1"
    run("plugin", "install", path)
    vehicle = installed_catalog().vehicle(ROBOT)
    assert (vehicle.display_name, vehicle.camera) == (title, None)


def test_a_folder_nested_without_end_is_refused():
    run("plugin", "new", ROBOT)
    Path(ROBOT, *"d" * 200).mkdir(parents=True)
    with pytest.raises(InputError, match="at most 240 bytes"):
        open_plugin(Path(ROBOT))


def test_an_install_between_reading_and_locking_is_noticed(monkeypatch):
    install(files_of())
    registry = PluginRegistry()
    answers = [registry.installed()]
    install(files_of(manifest={"version": "1.1.0"}), "--overwrite")
    current = registry.installed
    monkeypatch.setattr(registry, "installed", lambda: answers.pop() if answers else current())
    with registry.reading() as plugins:
        run("plugin", "remove", ROBOT)
        assert open_plugin(registry.folder(plugins[ROBOT]))[0].manifest.version == "1.1.0"


def test_code_needs_consent_and_install_runs_none(home):
    path = archive_of(files_of(code=TELLS))
    for command in ("install", "validate"):
        with pytest.raises(InputError, match="--allow-code"):
            run("plugin", command, path)
    assert not home.exists()
    assert "carries code" in run("plugin", "install", path, "--allow-code").stderr
    assert not Path("it-ran").exists()
    assert ROBOT in installed_catalog()
    assert Path("it-ran").exists()


def test_a_conflict_is_refused_renamed_or_overwritten_by_flag(home):
    def versions():
        return {one.id: str(one.version) for one in installed_catalog().plugins}

    install(files_of())
    newer = files_of(manifest={"version": "1.1.0"})
    for options in ((), ("--refuse",)):
        with pytest.raises(InputError, match="already installed"):
            install(newer, *options)
    install(newer, "--rename", "vehicle.next.v1")
    assert versions() == {ROBOT: "1.0.0", "vehicle.next.v1": "1.1.0"}
    run("plugin", "remove", "vehicle.next.v1")
    for _ in range(2):
        install(newer, "--overwrite")
    assert versions() == {ROBOT: "1.1.0"}
    assert len(list(home.glob("plugins/*/*"))) == 1


def test_on_a_terminal_it_asks_about_the_conflict_and_the_code():
    install(files_of())
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"rename\nvehicle.next.v1\ny\n")
    command = [*RUSIM, "plugin", "install", archive_of(files_of(code=""))]
    ended = subprocess.run(command, stdin=terminal, capture_output=True, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert ended.returncode == 0, ended.stderr
    codes = {name: one.code for name, one in PluginRegistry().installed().items()}
    assert codes == {ROBOT: False, "vehicle.next.v1": True}


KILLED_AT_EACH_STEP = """
import itertools, os, shutil, signal, sys
from pathlib import Path
from uavsim.plugins.archive import open_plugin
from uavsim.plugins.registry import PluginRegistry

source, files = open_plugin(Path(sys.argv[1]))
for last in itertools.count():
    home = shutil.copytree("home", Path(f"killed-{last:03}"))
    if child := os.fork():
        if os.waitpid(child, 0)[1] != signal.SIGKILL:
            break
        continue
    steps = itertools.count()
    changes = ("open", "os.rename", "os.mkdir", "os.remove", "os.rmdir")
    sys.addaudithook(
        lambda event, _: event in changes and next(steps) == last and os.kill(os.getpid(), 9)
    )
    PluginRegistry(home).add(source.manifest, files, code=False, overwrite=True)
    os._exit(0)
"""


def test_an_install_killed_at_any_step_leaves_the_old_plugin_or_the_new(tmp_path):
    install(old := files_of())
    new = files_of(manifest={"version": "1.1.0"})
    script = [sys.executable, "-c", KILLED_AT_EACH_STEP, archive_of(new)]
    subprocess.run(script, check=True, timeout=60)
    source, found = open_plugin(archive_of(new))[0], []
    for home in sorted(tmp_path.glob("killed-*")):
        registry = PluginRegistry(home)
        found.append([old, new].index(open_plugin(registry.folder(registry.installed()[ROBOT]))[1]))
        registry.add(source.manifest, new, code=False, overwrite=True)
        assert len(list(home.glob("plugins/*/*"))) == 1
    assert found == sorted(found)
    assert found.count(0) > 10
    assert found.count(1) > 3


def test_installs_at_once_lose_nothing_and_only_one_wins_an_id():
    opened = [open_plugin(archive_of(files_of(f"vehicle.n{n % 4}.v1"))) for n in range(8)]

    def add(plugin):
        with contextlib.suppress(InputError):
            return PluginRegistry().add(plugin[0].manifest, plugin[1], code=False, overwrite=False)

    with ThreadPoolExecutor(8) as pool:
        assert sum(map(bool, pool.map(add, opened))) == 4
    assert len(installed_catalog().plugins) == 4


def test_a_damaged_registry_is_reported_and_never_written_over(home):
    install(files_of())
    (home / "plugin-registry.json").write_text("{")
    before = contents(home)
    assert "broken JSON" in installed_catalog().broken["plugin-registry.json"]
    with pytest.raises(InputError, match="broken JSON"):
        install(files_of("vehicle.other.v1"))
    assert contents(home) == before


def test_packing_ignores_dates_modes_and_hidden_files_and_refuses_links():
    run("plugin", "new", "my-robot", "--type", "vehicle")
    first = Path(run("plugin", "pack", ROBOT).stdout.strip()).read_bytes()
    os.utime(f"{ROBOT}/README.md", (1e9, 1e9))
    Path(ROBOT, "manifest.json").chmod(0o700)
    Path(ROBOT, ".env").write_text("private")
    assert Path(run("plugin", "pack", ROBOT).stdout.strip()).read_bytes() == first
    Path(ROBOT, "link").symlink_to("README.md")
    with pytest.raises(InputError, match="is a link"):
        run("plugin", "pack", ROBOT)
    with pytest.raises(InputError, match="is not empty"):
        run("plugin", "new", ROBOT)


def test_an_archive_and_a_registry_of_version_1_open(home):
    shutil.copytree(ROOT / "test/data/plugins-v1", home)
    run("plugin", "install", ROOT / "test/data/track-v1.rusim-plugin.zip")
    catalog = installed_catalog()
    assert catalog.vehicle("vehicle.sample.v1").body[:3] == (0.3, 0.2, 0.15)
    assert catalog.track("track.sample.v1").display_name == "Sample"
