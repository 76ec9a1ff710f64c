import os
import subprocess
import sys
from pathlib import Path

import pytest


def rusim_into(stdout, words):
    command = [sys.executable, "-m", "uavsim.cli", *words.split()]
    ended = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True, timeout=60)
    return ended.returncode, ended.stderr


@pytest.mark.parametrize("words", ["model list", "--help"])
def test_a_closed_pipe_ends_a_command_quietly(words):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        assert rusim_into(pipe, words) == (141, "")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_behind_standard_output_is_named():
    with Path("/dev/full").open("wb") as full:
        assert rusim_into(full, "version") == (
            1,
            "error: standard output: No space left on device\n",
        )
