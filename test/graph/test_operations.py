"""Namespaces, parameter files, diagnostics and respawning, on two launches in one domain."""

# ruff: noqa: E402
from support.processes import NO_CONTROLLERS, ROOT, Process, launch, require_ros, wait_for

require_ros()

import os
import runpy
import shutil
import signal
from pathlib import Path

import httpx
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import DescribeParameters, GetParameters
from rosgraph_msgs.msg import Clock
from uavsim_msgs import srv

from support.probe import Probe
from uavsim.client import SimClient

PARAMETERS = """
sim_runtime:
  ros__parameters: {scenario: maze, seed: 5}
"""
# Its own arguments reach the file that it includes, which has to let them pass and leak none.
PARENT = """
<launch>
  <arg name="own"/>
  <group>
    <push_ros_namespace namespace="other"/>
    <include file="$(find-pkg-share uavsim)/launch/sim.launch.py">
      <arg name="scenario" value="corridor"/>
    </include>
  </group>
  <arg name="namespace" default="the parent's"/>
  <log message="namespace is $(var namespace)"/>
</launch>
"""


@pytest.fixture(scope="module")
def graphs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("operations")
    (folder / "params.yaml").write_text(PARAMETERS)
    (folder / "sim.launch.xml").write_text(PARENT)
    few = (*NO_CONTROLLERS, "twin:=false")
    own = ("namespace:=lab/a", "seed:=9", "set:=camera.width=32 camera.height=24")
    with (
        launch(*own, f"params_file:={folder}/params.yaml", *few) as ours,
        Process(
            ["ros2", "launch", str(folder / "sim.launch.xml"), "own:=1", "http:=false", *few]
        ) as included,
    ):
        ours.url()
        yield ours, included


@pytest.fixture(scope="module")
def probe(graphs):
    with Probe() as probe:
        yield probe


def texts(probe, node, *names):
    request = GetParameters.Request(names=names)
    values = probe.call(f"{node}/get_parameters", request, GetParameters).values
    return [value.string_value for value in values]


def test_the_file_beats_a_default_and_an_argument_beats_the_file(graphs, probe):
    assert texts(probe, "/lab/a/sim_runtime", "scenario", "seed") == ["maze", "9"]
    health = SimClient(graphs[0].url()).health()
    assert (health["activeTrackId"], health["playing"]) == ("track.cardboard_maze.v1", True)


def test_a_descriptor_shows_what_is_allowed(probe):
    def described(node, name):
        request = DescribeParameters.Request(names=[name])
        answer = probe.call(f"/lab/a/{node}/describe_parameters", request, DescribeParameters)
        return answer.descriptors[0]

    (ports,) = described("http_bridge", "port").integer_range
    assert (ports.from_value, ports.to_value) == (0, 65535)
    assert (
        described("sim_runtime", "cmd_vel").additional_constraints == "One of: auto, twist, stamped"
    )


def test_two_launches_share_only_the_log_and_the_diagnostics(graphs, probe):
    ours, included = graphs
    included.expect("namespace is the parent's")
    for namespace in ("/lab/a", "/other/uavsim"):
        probe.listen(Clock, f"{namespace}/clock")
    topics = {name for name, _ in probe.node.get_topic_names_and_types()}
    assert {"/lab/a/tf", "/other/uavsim/tf"} <= topics
    shared = {name for name in topics if not name.startswith(("/lab/a/", "/other/uavsim/"))}
    assert shared == {"/diagnostics", "/parameter_events", "/rosout"}
    assert httpx.get(ours.operator_url(), follow_redirects=True, timeout=60).status_code == 200
    assert SimClient(ours.url()).reset({})["frame"]["bytesLength"] == 32 * 24 * 3
    assert not probe.call("/lab/a/get_status", service_type=srv.GetStatus).result.playing
    assert probe.call("/other/uavsim/get_status", service_type=srv.GetStatus).result.playing


def test_diagnostics_go_on_in_a_paused_world_and_agree_with_the_kernel(graphs, probe):
    probe.call("/lab/a/pause")
    heard = probe.listen(DiagnosticArray, "/diagnostics")
    for node in ("sim_runtime", "http_bridge"):
        name = f"/lab/a/{node}"
        status = wait_for(
            lambda name=name: [s for one in list(heard) for s in one.status if s.name == name], name
        )[-1]
        values = {pair.key: pair.value for pair in status.values}
        kernel = Path(f"/proc/{graphs[0].pids(node)[-1]}/status").read_text()
        resident_mib = int(kernel.partition("VmRSS:")[2].split()[0]) / 1024
        assert float(values["memory_mib"]) == pytest.approx(resident_mib, rel=0.2)
        assert 0 <= float(values["cpu_percent"]) <= 100 * os.cpu_count()


def test_a_node_comes_back_on_its_ports_until_it_has_ended_too_often(graphs, probe):
    graph, most = graphs[0], runpy.run_path(str(ROOT / "launch/shared.py"))["MOST_DEATHS"]
    state_dir = Path(*texts(probe, "/lab/a/sim_runtime", "state_dir"))
    assert state_dir.is_dir()
    assert state_dir.parent.stat().st_mode & 0o077 == 0
    for life in range(most):
        wait_for(lambda life=life: len(graph.pids("http_bridge")) > life, "the next life")
        if life == 1:
            graph.expect(r"(?s)Point a browser.*Point a browser")
            assert graph.output.count(f"{graph.operator_url()}/docs") == 2
            assert SimClient(graph.url()).health()["activeTrackId"]
        os.kill(graph.pids("http_bridge")[life], signal.SIGTERM if life == 1 else signal.SIGKILL)
    wait_for(graph.is_gone, "the launch to give up")
    assert graph.popen.returncode == 1
    assert f"ended {most} times" in graph.output
    assert len(graph.pids("sim_runtime")) == 1
    assert not state_dir.exists()


def test_a_node_that_came_back_still_dies_with_the_launcher(graphs, probe):
    graph = graphs[1]
    state_dir = Path(*texts(probe, "/other/uavsim/sim_runtime", "state_dir"))
    os.kill(graph.pids("sim_runtime")[0], signal.SIGKILL)
    (pid,) = wait_for(lambda: graph.pids("sim_runtime")[1:], "the next life")
    wait_for(lambda: "uavsim.nodes" in Path(f"/proc/{pid}/cmdline").read_text(), "its start")
    graph.popen.kill()
    wait_for(graph.is_gone, "the node to end", 15)
    shutil.rmtree(state_dir.parent)
