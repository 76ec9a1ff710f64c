"""Shipped scenarios still give the state and the picture that were recorded for them.

Runs repeat bit for bit only on one processor type with one set of libraries, so each result is
stored under those. Run this file as a program to record the results of this computer.
"""

import hashlib
import json
import platform
from importlib.metadata import version
from pathlib import Path

import pytest
from llvmlite import binding

from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime, finish

RESULTS = Path(__file__).with_name("known_results.json")
RECORD = "python test/scenario/test_known_results.py"
# Ticks to run, and the libraries that compute for this scenario besides Numba and NumPy.
SCENARIOS = {
    "maze-autopilot": (500, ["onnxruntime", "pillow"]),
    "intersection-aim": (1500, []),
    "parking-fleet": (1500, []),
    "quadrotor-demo": (500, []),
}


def key_of(scenario):
    """The C library supplies sin and cos, and the processor's features choose vector routines."""
    features = ",".join(sorted(binding.get_host_cpu_features().flatten().split(",")))
    parts = [
        f"{platform.machine()} {binding.get_host_cpu_name()} {digest(features.encode())[:6]}",
        " ".join(platform.libc_ver()),
        "python " + ".".join(platform.python_version_tuple()[:2]),
    ]
    libraries = ["numba", "llvmlite", "numpy", *SCENARIOS[scenario][1]]
    return ", ".join(parts + [f"{name} {version(name)}" for name in libraries])


def digest(data):
    return hashlib.sha256(data).hexdigest()[:32]


def result_of(scenario):
    runtime, ticks = Runtime(), SCENARIOS[scenario][0]
    load_scenario(scenario).start(runtime)
    finish(runtime.run_ticks(ticks, 0.0))
    frame = runtime.look("", "chase", 160, 120)
    return {"state_hash": runtime.scene.simulation.state_hash(), "frame": digest(frame.data)}


def record():
    """A changed result outdates what other computers recorded for that scenario too."""
    known = json.loads(RESULTS.read_text())
    for scenario in SCENARIOS:
        key, result = key_of(scenario), result_of(scenario)
        if known.setdefault(scenario, {}).get(key, result) != result:
            print(f"{scenario} has changed, so all its earlier results are dropped")
            known[scenario] = {}
        known[scenario][key] = result
    RESULTS.write_text(json.dumps(known, indent=2, sort_keys=True) + "\n")


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_shipped_scenario_gives_its_recorded_state_and_frame(scenario):
    known, key = json.loads(RESULTS.read_text())[scenario], key_of(scenario)
    if key not in known:
        pytest.skip(f"No result is recorded for {key}. Record it on unchanged code with: {RECORD}")
    assert result_of(scenario) == known[key], f"If the change is meant, run: {RECORD}"


if __name__ == "__main__":
    record()
