"""One contract for the fleet's and the V2X links, in one process and over the graph."""

import asyncio
import contextlib
import math
import time

import pytest

from support.processes import launch
from uavsim.api.local import LocalLink
from uavsim.behavior.operations import look_at_v2x, start_attack, stop_attack, traffic_figures
from uavsim.control.fleet.mission import MissionStep
from uavsim.errors import InputError, UnavailableError
from uavsim.parking.operations import (
    Fault,
    cancel_mission,
    clear_fault,
    enable_drives,
    inject_fault,
    look_at_fleet,
    reinitialise,
    run_mission,
)
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime, operations

JAMMING = "aim_server_response_jamming"


@contextlib.contextmanager
def graph_link():
    with launch("scenario:=none", "autopilot:=false", "twin:=false") as process:
        import rclpy

        from uavsim.nodes.bridge.graph_link import GraphLink
        from uavsim.nodes.executor import Executor

        process.url()
        rclpy.init()
        node = rclpy.create_node("onlooker", namespace="uavsim")
        try:
            with Executor(node):
                yield GraphLink(node)
        finally:
            node.destroy_node()
            rclpy.shutdown()
        assert "Traceback" not in process.output


@pytest.fixture(scope="module", params=["local", "graph"])
def run(request):
    """Runs `work(link)` on the one loop that the link lives on."""
    is_local = request.param == "local"
    opened = contextlib.nullcontext(LocalLink(Runtime())) if is_local else graph_link()
    with opened as link, asyncio.Runner() as runner:
        if not is_local:
            runner.run(link.start())
        yield lambda work: runner.run(work(link))


async def load(link, name, step_s):
    """Stepped, the graph waits for every node, so a busy machine changes nothing."""
    config = load_scenario(name).config
    await link.call(
        operations.reset, config._replace(flags={**config.flags, "sim.step_s": str(step_s)})
    )
    await link.call(operations.step, [])


async def until(link, look, holds):
    deadline_s = time.monotonic() + 60
    while not holds(seen := await link.call(look)):
        assert time.monotonic() < deadline_s, seen
        await link.call(operations.step, [])
    return seen


def test_a_scene_without_either_is_empty_and_refuses_orders(run):
    async def work(link):
        await load(link, "corridor", 0.1)
        assert not (await link.call(look_at_fleet)).members
        assert not (await link.call(look_at_v2x)).episode
        assert not (await link.call(traffic_figures)).episode
        with pytest.raises(InputError, match="no mission is running"):
            await link.call(cancel_mission)
        with pytest.raises(InputError, match="no fleet"):
            await link.call(run_mission, [MissionStep("clamp")])
        with pytest.raises(InputError, match="not a parking robot"):
            await link.call(inject_fault, Fault("", "localisation_jump"))
        with pytest.raises(InputError, match="no behavior services"):
            await link.call(start_attack, JAMMING)

    run(work)


def test_a_mission_is_cancelled_replaced_and_held_by_a_jump(run):
    async def work(link):
        await load(link, "parking-fleet", 0.2)
        seen = await until(link, look_at_fleet, lambda seen: seen.status.state_valid)
        assert [member.agent_id for member in seen.members] == ["front", "rear"]
        assert (len(seen.steps), seen.has_own_mission, seen.has_drives) == (8, True, False)
        assert (seen.east_m[0], seen.north_m[0]) == pytest.approx((-8, 0))
        with pytest.raises(InputError, match="cancel it first"):
            await link.call(run_mission, [MissionStep("clamp")])
        await link.call(cancel_mission)
        assert (await link.call(look_at_fleet)).status.phase == "cancelled"
        with pytest.raises(InputError, match=r"mission\[0\]"):
            await link.call(run_mission, [MissionStep("drive", length_m=math.nan)])
        for wrong, says in (
            (Fault("front", "drive_fault"), "has no drives"),
            (Fault("front", "gremlin"), "not 'gremlin'"),
            (Fault("nobody", "localisation_jump"), "Unknown agent id"),
            (Fault("front", "localisation_jump", math.nan), "A jump should be at most"),
        ):
            with pytest.raises(InputError, match=says):
                await link.call(inject_fault, wrong)
        with pytest.raises(InputError, match="with drives"):
            await link.call(enable_drives, "front")

        await link.call(run_mission, [MissionStep("drive", length_m=0.3)])
        for agent_id in ("front", "rear"):
            await link.call(inject_fault, Fault(agent_id, "localisation_jump", north_m=0.02))
        await until(link, look_at_fleet, lambda seen: seen.status.phase == "completed")
        report = await link.call(operations.observe, "front")
        assert report.info["control.source"] == "fleet-controller"
        assert report.agents[0].state.pose.x_m == pytest.approx(-8 + 1.375 + 0.3, abs=0.03)

        for agent_id in ("front", "rear"):
            await link.call(inject_fault, Fault(agent_id, "localisation_jump", north_m=0.5))
        seen = await until(link, look_at_fleet, lambda seen: not seen.status.state_valid)
        with pytest.raises(InputError, match="where it is"):
            await link.call(run_mission, [MissionStep("clamp")])
        await link.call(reinitialise)
        seen = await until(link, look_at_fleet, lambda seen: seen.status.state_valid)
        true_north_m = (await link.call(operations.observe, "front")).agents[0].state.pose.y_m
        assert seen.status.fleet_in_world.y_m - true_north_m == pytest.approx(0.52, abs=0.01)

    run(work)


def test_a_failed_drive_stays_off_until_it_is_cleared_and_enabled(run):
    """In real time, since the graph's drivers are. A stall may trip them too, hence the retries."""

    async def work(link):
        config = load_scenario("parking-fleet-mcu").config
        await link.call(
            operations.reset,
            config.with_section("fleet", config.sections["fleet"]._replace(mission=())),
        )
        await link.call(operations.play)

        async def front(holds, *orders):
            async with asyncio.timeout(60):
                while True:
                    seen = await link.call(
                        look_at_fleet
                    )  # at first, perhaps still the last scene's
                    state = seen.has_drives and seen.members[0].state
                    if state and holds(state.chassis):
                        return state.chassis
                    for order in orders:
                        with contextlib.suppress(InputError, UnavailableError):
                            await link.call(order, "front")
                    await asyncio.sleep(0.1)

        def enabled():
            return front(lambda chassis: not chassis.disabled, clear_fault, enable_drives)

        for _ in range(5):
            await enabled()
            await link.call(inject_fault, Fault("front", "drive_fault", drive_node=3))
            if "has a fault" in (cause := (await front(lambda chassis: chassis.disabled)).refusal):
                break
        assert "(node 3) has a fault" in cause
        with pytest.raises(InputError, match="has a fault"):
            await link.call(enable_drives, "front")
        await enabled()
        with pytest.raises(InputError, match="from 1 to 10"):
            await link.call(inject_fault, Fault("front", "drive_fault", drive_node=11))
        await link.call(operations.pause)

    run(work)


def test_a_shipped_attack_runs_from_its_start_to_its_stop(run):
    async def work(link):
        await load(link, "intersection-aim", 1)
        seen = await until(link, look_at_v2x, lambda seen: seen.reservations and seen.links)
        (rsu,) = [node.node_id for node in seen.nodes if node.is_rsu]
        assert {state.owner_id for state in seen.states} == {rsu}
        assert all(rsu in link_[:2] for link_ in seen.links)
        car = seen.reservations[0].node_id
        assert "aim_client" in [
            state.service_type for state in (await link.call(look_at_v2x, car)).states
        ]
        figures = await link.call(traffic_figures)
        assert figures.driving + figures.standing == len(seen.sightings)

        for wrong in ("nothing", "config/attacks/aim_server_response_jamming/config.yaml"):
            with pytest.raises(InputError, match="No attack is called"):
                await link.call(start_attack, wrong)
        started = await link.call(start_attack, JAMMING)
        assert (started.status, started.targets) == ("active", (rsu,))
        assert started.history[0].time_s == seen.tick / 100 < 30  # before its own trigger
        await until(link, look_at_v2x, lambda seen: seen.attacks[0].effect.get("dropped"))
        stopped = await link.call(stop_attack, JAMMING)
        await link.call(operations.step, [])
        assert stopped.status == "stopped"
        assert (await link.call(look_at_v2x)).attacks == (stopped,)

    run(work)
