"""Writes to five stores at once, in the folder of its argument, until it is killed.

It prints `STORE N` when the Nth write has returned. It begins after what a store already holds.
"""

import contextlib
import json
import os
import sys
import threading
import traceback
from pathlib import Path

from uavsim.autopilot.metadata import Metadata
from uavsim.autopilot.registry import Registry
from uavsim.chassis.profile_files import load_profile, save_profile
from uavsim.operator.scenarios.drafts import Draft, file_named
from uavsim.plugins.archive import open_plugin
from uavsim.plugins.registry import PluginRegistry
from uavsim.sweep.journal import open_journal
from uavsim.sweep.outcome import Outcome

MOST_WRITES = 10_000
SAMPLE_PLUGIN = Path(__file__).parents[1] / "data/track-v1.rusim-plugin.zip"


def payload(number):
    return f"{number:08}".encode() * 8192


def scenario_text(number):
    return f"displayName: '{number}'\n# {'-' * 20_000}\n"


def models(_home, numbers):
    registry = Registry()
    for number in numbers:
        with registry.incoming() as path:
            path.write_bytes(payload(number))
            model = registry.add(path, Metadata(), "now", name="m", version=str(number))
        registry.bind(model.model_id, str(number), "unity-sim", "", "now")
        registry.activate(model.model_id)
        yield number


def scenarios(_home, numbers):
    """A new file each time, and one that is saved over."""
    file = file_named("edited")
    saved = file.read_text() if file.exists() else None
    for number in numbers:
        Draft(file_named(f"new-{number}"), scenario_text(number)).write()
        Draft(file, scenario_text(number)).write(saved)
        saved = scenario_text(number)
        yield number


def plugins(_home, numbers):
    source, files = open_plugin(SAMPLE_PLUGIN)
    for number in numbers:
        source.manifest.version = f"1.0.{number}"
        changed = {**files, "notes.txt": payload(number)}
        PluginRegistry().add(source.manifest, changed, code=False, overwrite=True)
        yield number


def journal(home, numbers):
    with open_journal(home / "sweep", {"plan": "same"}) as opened:
        for number in numbers:
            opened.add((0, number), Outcome({"n": number, "long": "x" * 20_000}))
            yield number


def profile(home, numbers):
    shipped = load_profile()
    for number in numbers:
        save_profile(shipped.model_copy(update={"vehicle_number": number}), home / "chassis.yaml")
        yield number


STORES = (models, scenarios, plugins, journal, profile)


def keep_writing(store, home, first):
    try:
        with contextlib.closing(store(home, range(first, first + MOST_WRITES))) as written:
            for number in written:
                os.write(1, f"{store.__name__} {number}\n".encode())
    except Exception:
        traceback.print_exc()
        os._exit(1)


if __name__ == "__main__":
    home, firsts = Path(sys.argv[1]), json.loads(sys.argv[2])
    for store in STORES:
        threading.Thread(target=keep_writing, args=(store, home, firsts[store.__name__])).start()
