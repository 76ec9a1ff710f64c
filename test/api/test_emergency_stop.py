"""The stop gets through, and clearing it starts nothing."""

import asyncio
import http.client
import json
import math
import select
import threading
import time
from urllib.parse import urlsplit

from support.processes import wait_for
from support.wire import pairs
from uavsim.api.local import LocalLink
from uavsim.client import SimClient
from uavsim.scenario.runtime import Runtime, operations
from uavsim.sim.command import Command, Order
from uavsim.sim.config import ControllerConfig, SceneConfig


def test_the_stop_is_answered_during_a_large_reset_and_holds_in_its_scene(server, client):
    before = client.reset({})["episode"]
    large = {
        "selectedTrackId": "track.cardboard_maze.v1",
        "flags": pairs({"agents.isolated": True}),
        "agents": [{"trackParams": pairs({"maze.seed": seed})} for seed in range(500)],
    }
    resetting = http.client.HTTPConnection(urlsplit(server.url()).netloc)
    try:
        resetting.request("POST", "/reset", json.dumps(large))
        time.sleep(0.15)  # for it to get under way
        status = client.emergency_stop()
        assert (status["emergencyStop"], status["episode"]) == (True, before)
        assert not select.select([resetting.sock], [], [], 0)[0]
        assert len(json.load(resetting.getresponse())["agents"]) == 500
        client.episode = None
        assert client.step({"throttle": 1})["state"]["speed"] == 0
    finally:
        resetting.close()
        client.clear_emergency_stop()


def test_a_stop_that_is_cleared_while_a_controller_hangs_still_drops_the_command():
    entered, may_answer = threading.Event(), threading.Event()

    class Hanging:
        def control(self, _inputs):
            entered.set()
            may_answer.wait(30)

    async def work():
        link = LocalLink(Runtime(controllers={"pilot": Hanging}))
        await link.call(operations.reset, SceneConfig(controllers=(ControllerConfig("pilot"),)))
        stepping = asyncio.create_task(link.call(operations.step, [Order(Command(1.0))]))
        await asyncio.to_thread(entered.wait)
        await link.call(operations.emergency_stop)
        assert (await link.call(operations.status)).emergency_stop
        await link.call(operations.clear_emergency_stop)
        assert not stepping.done()
        may_answer.set()
        await stepping
        assert (await link.call(operations.observe, "")).info["control.source"] == "none"
        assert (await link.call(operations.status)).automation_held

    asyncio.run(work())


def places(client):
    agents = client.state()["agents"]
    return {one["agentId"]: tuple(one["state"]["pose"]["position"].values()) for one in agents}


def moved_since(client, before, least_m):
    """By activity. The drone sinks when nothing flies it, so height does not count."""
    now = places(client)
    names = (name for name in now if math.dist(now[name][::2], before[name][::2]) > least_m)
    return {name.split("-")[0] for name in names}


def play_on(client, seconds):
    until = client.health()["tick"] + 100 * seconds
    wait_for(lambda: client.health()["tick"] >= until, "the world to run", 60)


def test_the_showcase_waits_after_a_cleared_stop_and_goes_on_at_play(server, client):
    activities = {"front", "rear", "solver", "drone", "traffic"}

    def all_go_on():
        before, seen = places(client), set()
        wait_for(
            lambda: seen.update(moved_since(client, before, 0.2)) or seen >= activities,
            "every activity",
            60,
        )

    with SimClient(server.operator_url(), timeout_s=120) as operator:
        operator.load_scenario("showcase")
    try:
        client.play()
        all_go_on()
        client.emergency_stop()
        client.play()  # during the stop it counts for nothing
        wait_for(
            lambda: all(one["state"]["speed"] < 0.01 for one in client.state()["agents"]),
            "all to stand",
            60,
        )
        status, before = client.clear_emergency_stop(), places(client)
        assert (status["playing"], status["automationHeld"]) == (True, True)
        play_on(client, 2)
        assert not moved_since(client, before, 0.02)
        assert not client.play()["automationHeld"]
        all_go_on()
    finally:
        client.clear_emergency_stop()
        client.reset({})
