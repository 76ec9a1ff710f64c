from support.processes import launch, require_ros, wait_for

require_ros()

from uavsim_msgs import msg, srv  # noqa: E402

from support.jittery import frozen  # noqa: E402
from support.probe import Probe  # noqa: E402
from uavsim.client import SimClient, as_dict  # noqa: E402

ONLY_THE_AUTOPILOT = ("fleet:=false", "behavior:=false", "twin:=false")


def test_in_real_time_it_is_started_by_a_service_and_a_frozen_node_stops_the_robot():
    idle = "set:=controller.profile=none maze.length_cells=6"
    with launch("scenario:=maze-autopilot", idle, *ONLY_THE_AUTOPILOT) as graph, Probe() as probe:
        client = SimClient(graph.url())

        def call(name, **settings):
            request = srv.Autopilot.Request(
                settings=msg.Settings(keys=list(settings), values=list(settings.values()))
            )
            return probe.call(f"/uavsim/autopilot/{name}", request, srv.Autopilot)

        call("start", **{"autopilot.model": "nonesuch"})
        wait_for(lambda: "nonesuch" in call("get_status").result.last_error, "the refusal")
        assert call("start").result.is_running
        wait_for(lambda: client.state()["state"]["speed"] > 0.1, "the robot to drive")
        with frozen(graph.pids("autopilot")[-1]):
            wait_for(
                lambda: as_dict(client.state()["info"])["control.source"] == "none", "the lapse"
            )
        wait_for(lambda: client.state()["done"], "the end of the maze", 90)
        wait_for(lambda: not call("get_status").result.is_running, "the run to end")
