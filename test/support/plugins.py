"""Plugins as their authors make them, and the tutorial as a reader follows it."""

import contextlib
import json
import re
import shlex
from pathlib import Path

from typer.testing import CliRunner

from support.processes import ROOT
from uavsim.cli.main import app
from uavsim.cli.options import BEHAVIOR_LOG
from uavsim.plugins.archive import open_plugin, packed
from uavsim.plugins.building import from_data
from uavsim.plugins.scaffold import starter_files
from uavsim.plugins.source import PluginSource

ROBOT, YARD = "vehicle.my-robot.v1", "track.my-yard.v1"
OWN_ROBOT = ROOT / "examples/own_robot"


@contextlib.contextmanager
def own_log():
    """A command's log handler would outlive the stream that it writes to."""
    handlers, level, BEHAVIOR_LOG.handlers = BEHAVIOR_LOG.handlers, BEHAVIOR_LOG.level, []
    try:
        yield
    finally:
        BEHAVIOR_LOG.handlers = handlers
        BEHAVIOR_LOG.setLevel(level)


def run(*arguments):
    """`rusim` in this process. Its errors are raised."""
    with own_log():
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def blocks(language):
    page = (ROOT / "docs/guides/simulation/plugins.md").read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", page, re.S)


def follow_tutorial(folder):
    """What each command printed. It leaves `yard.yaml` in `folder`."""
    (folder / "yard.yaml").write_text(blocks("yaml")[0])
    with contextlib.chdir(folder):
        lines = "".join(blocks("bash")).splitlines()
        return {line: run(*shlex.split(line)[1:]).stdout for line in lines}


def files_of(plugin_id=ROBOT, code=None, manifest=(), descriptor=(), contract=()):
    """A new plugin with some keys changed. `code` is added to the end of its `plugin.py`."""
    files = starter_files(plugin_id, code=code is not None)
    changes = {"manifest": manifest, "descriptor": descriptor, "device-contract": contract}
    for name, keys in changes.items():
        if keys:
            document = json.loads(files[f"{name}.json"]) | keys
            files[f"{name}.json"] = json.dumps(document, indent=1).encode()
    if code:
        files["plugin.py"] += f"\n{code}\n".encode()
    return files


def own_robot(old="", new="", **descriptor):
    """The example's parking robot, with a text of its profile replaced and other keys."""
    _, files = open_plugin(OWN_ROBOT / "plugin")
    assert old.encode() in files["robot.yaml"]
    files["robot.yaml"] = files["robot.yaml"].replace(old.encode(), new.encode())
    files["descriptor.json"] = json.dumps(
        json.loads(files["descriptor.json"]) | descriptor
    ).encode()
    return from_data(PluginSource(Path("own"), files, files.__getitem__))


def archive_of(files):
    path = Path("given.rusim-plugin.zip").absolute()
    path.write_bytes(packed(files))
    return path


def install(files, *options):
    return run("plugin", "install", archive_of(files), *options)
