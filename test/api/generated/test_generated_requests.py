"""schemathesis finds no 500. It runs in a network namespace that has only loopback."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.processes import ROOT, Process

ISOLATED = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def can_isolate():
    try:
        return subprocess.run([*ISOLATED, "true"], capture_output=True).returncode == 0
    except FileNotFoundError:
        return False


@pytest.mark.seeded
def test_no_generated_request_gets_a_500(request, tmp_path):
    if not can_isolate():
        pytest.skip("`unshare -rn` or `ip` does not work here, so no requests are generated")
    seeds = request.config.getoption("seeds")
    command = [sys.executable, Path(__file__).with_name("fuzz.py"), tmp_path, seeds, 2 * seeds]
    path = os.pathsep.join(filter(None, (str(ROOT / "test"), os.environ.get("PYTHONPATH"))))
    with Process([*ISOLATED, *map(str, command)], PYTHONPATH=path) as fuzzer:
        assert fuzzer.popen.wait(300 + 60 * seeds) == 0, fuzzer.output
    answers = [line.split(" ", 1) for line in (tmp_path / "tally").read_text().splitlines()]
    served = {route for status, route in answers if status == "200"}
    assert len(served) > 0.75 * len({route for _, route in answers}), "most routes only refused"
