import signal
import socket

import pytest

from support.processes import launch, require_ros, wait_for
from uavsim.client import SimClient

require_ros()


# The earliest moment is when the last node has been spawned, while all are still importing.
@pytest.mark.parametrize("moment", [r"twin_link.*process started", "Point a browser"])
@pytest.mark.parametrize("whole_group", [True, False], ids=["Ctrl-C", "kill -INT"])
def test_sigint_ends_every_process_within_five_seconds(moment, whole_group):
    with launch() as graph:
        graph.expect(moment)
        if whole_group:
            graph.interrupt()
        else:
            graph.popen.send_signal(signal.SIGINT)
        wait_for(graph.is_gone, "the graph to end", 5)
        assert "Traceback" not in graph.output


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("scenario:=gone.yaml", "error: gone.yaml: no such file"),
        ("seed:=many", "error: seed: should be a whole number"),
        ("set:=camera.widht=3", "Did you mean 'camera.width'"),
        ("api_port:={busy}", "is already in use"),
        ("api_host:=0.0.0.0", "UAVSIM_API_TOKEN"),
        ("twin_port:={busy}", "set UAVSIM_TWIN_PORT"),
    ],
)
def test_a_bad_start_fails_the_launch_and_says_why(argument, cause):
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        launch(argument.format(busy=taken.getsockname()[1])) as graph,
    ):
        wait_for(graph.is_gone, "the launch to fail")
        assert graph.popen.returncode == 1
        assert cause in graph.output
        assert "Traceback" not in graph.output


def test_arguments_reach_the_runtime():
    with launch("scenario:=maze", "set:=camera.width=32 camera.height=24") as graph:
        client = SimClient(graph.url())
        assert (client.health()["activeTrackId"], client.health()["playing"]) == (
            "track.cardboard_maze.v1",
            True,
        )
        assert client.reset({})["frame"]["bytesLength"] == 32 * 24 * 3
