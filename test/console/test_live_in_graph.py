"""The console as `http_bridge` serves it."""

import itertools

import httpx
import pytest
from playwright.sync_api import expect

from support.console import LiveChecks, Truth, open_live, pick, press, twin_of
from support.processes import launch, wait_for
from support.twin_samples import UNRECORDED, command, drive


@pytest.fixture(scope="module")
def graph(browser, tmp_path_factory):
    arguments = "scenario:=none", "twin_port:=0", "fleet:=false", "behavior:=false"
    with (
        launch(*arguments, RUSIM_HOME=str(tmp_path_factory.mktemp("home"))) as process,
        httpx.Client(base_url=process.url(), timeout=60) as runtime,
    ):
        yield process, runtime
        assert "Traceback" not in process.output, process.output


@pytest.fixture
def truth(graph):
    truth = Truth(graph[1])
    truth.reset("ego", "second")
    return truth


@pytest.fixture
def live(open_page, graph, truth):
    return open_live(open_page(graph[0].operator_url()))


def test_the_empty_graph_runs_a_model_and_shows_its_twin(open_page, graph):
    page = open_page(graph[0].operator_url())
    page.goto("/models")
    expect(page.get_by_text("No vehicle to drive")).to_be_visible()
    press(page, "Try it in a maze")
    expect(page.get_by_role("group", name="Last action")).to_contain_text("Forward")
    page.get_by_role("link", name="Recordings").press("Enter")
    twin = page.get_by_role("region", name="Live twin")
    expect(twin).to_contain_text("rusim twin send")
    with twin_of(graph[0]) as car:
        car.send(UNRECORDED, command("start"))
        numbers = itertools.count()

        def is_shown():
            car.send(drive(next(numbers)))
            return twin.get_by_role("img", name="36 km/h").is_visible()

        wait_for(is_shown, "the dashboard")
        expect(twin).to_contain_text("155° right")
        car.send(*(drive(next(numbers), speed=70) for _ in range(60)))
        expect(twin.get_by_role("group", name="Lesson")).to_contain_text("Speeding")
        assert httpx.post(f"{graph[0].operator_url().rstrip('/')}/api/twin/stop").is_success
        car.state("stopped")


class TestInTheGraph(LiveChecks):
    pass


def test_a_spawned_vehicle_can_be_picked_and_driven_until_it_is_deleted(live, truth):
    from simulation_interfaces.srv import DeleteEntity, SpawnEntity

    from support.probe import Probe

    with Probe() as probe:
        wanted = SpawnEntity.Request(name="scout", uri="vehicle.ks0223.v1")
        wanted.initial_pose.pose.position.x = 3.0
        probe.call("/uavsim/spawn_entity", wanted, SpawnEntity)
        pick(live, "scout")
        live.keyboard.down("a")
        wait_for(lambda: truth.left_turn_radps("scout") > 0.5, "a left turn")
        probe.call("/uavsim/delete_entity", DeleteEntity.Request(entity="scout"), DeleteEntity)
        expect(live.get_by_label("Vehicle")).to_have_value("ego")
        assert truth.moves_on_for_s("ego") == 0  # the key is still down
