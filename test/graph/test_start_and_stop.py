import os
import shutil
import signal
import socket

import pytest

from support.processes import NO_CONTROLLERS, Process, launch, require_ros, wait_for

require_ros()


# While the launch file is read, while nodes are spawned, while they import, and once they run.
@pytest.mark.parametrize(
    "moment",
    ["verbosity", "process started", r"twin_link.*process started", "Point a browser"],
)
@pytest.mark.parametrize("whole_group", [True, False], ids=["Ctrl-C", "kill -INT"])
def test_sigint_ends_every_process_within_five_seconds(moment, whole_group):
    with launch("scenario:=corridor") as graph:
        graph.expect(moment)
        if whole_group:
            graph.interrupt()
        else:
            graph.popen.send_signal(signal.SIGINT)
        wait_for(graph.is_gone, "the graph to end", 5)
        assert "Traceback" not in graph.output
        assert len(graph.pids("sim_runtime")) <= 1


def test_sigint_in_the_middle_of_a_spawn_ends_the_launch(tmp_path):
    """Each node's first program sends it, when the launch is busy with the next."""
    (tmp_path / "setpriv").write_text(
        "#!/bin/sh\n"
        "kill -INT $(cut -d' ' -f5 /proc/$$/stat)\n"  # the launch, which leads the process group
        f'exec {shutil.which("setpriv")} "$@"\n'
    )
    (tmp_path / "setpriv").chmod(0o755)
    with launch("scenario:=corridor", PATH=f"{tmp_path}:{os.environ['PATH']}") as graph:
        graph.expect("ctrl-c")
        wait_for(graph.is_gone, "the graph to end", 5)
        assert "Traceback" not in graph.output


def test_a_node_that_hangs_is_killed_within_five_seconds_of_ctrl_c():
    with launch("scenario:=corridor", *NO_CONTROLLERS, "twin:=false") as graph:
        graph.url()
        os.kill(graph.pids("sim_runtime")[0], signal.SIGSTOP)
        graph.interrupt()
        wait_for(graph.is_gone, "the graph to end", 5)


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("scenario:=gone.yaml", "error: gone.yaml: no such file"),
        ("seed:=many", "error: seed: should be a whole number"),
        ("set:=camera.widht=3", "Did you mean 'camera.width'"),
        ("patience_s:=1,5", "patience_s should be a number, not '1,5'"),
        ("api_port:={busy}", "is already in use"),
        ("api_host:=0.0.0.0", "UAVSIM_API_TOKEN"),
        ("twin_port:={busy}", "set UAVSIM_TWIN_PORT"),
        ("api_port:=70000", "parameter port: should be from 0 to 65535, not 70000"),
        ("params_file:=gone.yaml", "params_file gone.yaml: No such file"),
        ("params_file:={slip}", "http_bridge has no parameter 'prot'. Did you mean 'port'?"),
        ("scenaro:=maze", "no launch argument 'scenaro'. Did you mean 'scenario'?"),
        ("namespace:=lab-2", "namespace should be a ROS name"),
    ],
)
def test_a_bad_start_fails_the_launch_and_says_why(argument, cause, tmp_path):
    slip = tmp_path / "slip.yaml"
    slip.write_text("http_bridge: {ros__parameters: {prot: 1}}")
    starts = {"simulator": ("scen", "se", "pat"), "http": ("api", "params"), "twin": ("twin",)}
    others = [f"{node}:={argument.startswith(names)}" for node, names in starts.items()]
    others += ["scenario:=corridor", *NO_CONTROLLERS]
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        launch(*others, argument.format(busy=taken.getsockname()[1], slip=slip)) as graph,
    ):
        wait_for(graph.is_gone, "the launch to fail")
        assert graph.popen.returncode == 1
        assert cause in graph.output
        assert "Traceback" not in graph.output


def test_a_node_that_is_run_alone_refuses_an_unknown_parameter():
    with Process(["ros2", "run", "uavsim", "autopilot", "--ros-args", "-p", "agnet:=a"]) as node:
        wait_for(node.is_gone, "the node to fail")
        assert node.popen.returncode == 1
        assert "autopilot has no parameter 'agnet'. Did you mean 'agent'?" in node.output
