"""The check that `make` runs, on installations of ROS 2 that are only their manifests."""

import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from support import processes
from support.processes import ROOT

PROGRAMS = ("colcon", "cmake", "c++", "setpriv")


def add_package(prefix, name, version="9.0.0"):
    (folder := prefix / "share" / name).mkdir(parents=True, exist_ok=True)
    (folder / "package.xml").write_text(f"<package><version>{version}</version></package>")


def add_program(prefix, name, text=""):
    (prefix / "bin" / name).write_text(f"#!/bin/sh\n{text}\n")
    (prefix / "bin" / name).chmod(0o755)


@pytest.fixture
def prefix(tmp_path):
    """With all that running needs."""
    for folder in ("src", "msg"):
        for need in ElementTree.parse(ROOT / folder / "package.xml").getroot():
            if need.tag.endswith("depend") and need.tag != "test_depend":
                add_package(tmp_path, need.text)
    (tmp_path / "bin").mkdir()
    for name in PROGRAMS:
        add_program(tmp_path, name)
    return tmp_path


def check(prefix, *options, **environment):
    own = {"ROS_DISTRO": "jazzy", "AMENT_PREFIX_PATH": str(prefix), "PATH": f"{prefix}/bin"}
    ended = subprocess.run(
        [sys.executable, "-I", ROOT / "src/uavsim/ros_setup.py", ROOT, *options],
        env=own | environment,
        capture_output=True,
        text=True,
    )
    return ended.returncode, ended.stderr.splitlines()


@pytest.mark.parametrize("release", ["jazzy", "lyrical"])
def test_all_that_is_missing_is_named_in_one_command(prefix, release):
    assert check(prefix, ROS_DISTRO=release) == (0, [])
    (prefix / "share/simulation_interfaces/package.xml").unlink()
    (prefix / "bin/colcon").unlink()
    status, (line,) = check(prefix, ROS_DISTRO=release, RMW_IMPLEMENTATION="rmw_cyclonedds_cpp")
    assert status == 1
    assert line.endswith(
        "sudo apt install python3-colcon-common-extensions "
        f"ros-{release}-rmw-cyclonedds-cpp ros-{release}-simulation-interfaces"
    )


def test_a_misspelt_middleware_is_not_taken_for_a_package(prefix):
    status, (line,) = check(prefix, ROS_DISTRO="jazzy", RMW_IMPLEMENTATION="rmw_cyclone_cpp")
    assert (status, line.endswith("choose rmw_fastrtps_cpp or rmw_cyclonedds_cpp")) == (1, True)


@pytest.mark.parametrize(("version", "status"), [("1.4.9", 1), ("1.5.0", 0), ("1.10.0", 0)])
def test_a_package_that_is_too_old_counts_as_missing(prefix, version, status):
    add_package(prefix, "simulation_interfaces", version)
    assert check(prefix)[0] == status


def test_the_tests_need_more(prefix):
    assert "ros-jazzy-launch-testing" in check(prefix, "--tests")[1][0]


def test_only_root_installs_and_only_when_asked(prefix):
    manifest = prefix / "share/simulation_interfaces/package.xml"
    text = manifest.read_text()
    manifest.unlink()
    install = (
        f"case $* in *install*ros-jazzy-simulation-interfaces) echo '{text}' >{manifest};; esac"
    )
    add_program(prefix, "apt-get", install)
    assert check(prefix)[0] == 1
    assert check(prefix, "--install")[0] == (0 if os.geteuid() == 0 else 1)


@pytest.mark.parametrize(
    ("release", "status", "words"),
    [("humble", 1, "Humble is too old"), ("kilted", 0, "Kilted is not supported")],
)
def test_another_release_gets_one_line(prefix, release, status, words):
    ended, (line,) = check(prefix, ROS_DISTRO=release)
    assert ended == status
    assert words in line


def test_graph_tests_are_not_skipped_in_silence_where_ros_is_installed(monkeypatch):
    monkeypatch.setattr(processes, "has_graph", lambda: False)
    monkeypatch.setenv("AMENT_PREFIX_PATH", "/somewhere")
    monkeypatch.delenv("ROS", raising=False)
    with pytest.raises(pytest.fail.Exception, match="ROS 2 is installed"):
        processes.require_ros()
    monkeypatch.setenv("ROS", "none")
    with pytest.raises(pytest.skip.Exception):
        processes.require_ros()
