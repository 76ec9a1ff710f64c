"""Running a scenario to its end as fast as the machine allows."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from uavsim.scenario.runtime.participant import Participant, Task
from uavsim.scenario.runtime.plan import whole_ticks
from uavsim.scenario.runtime.scene import Scene
from uavsim.scenario.runtime.scheduler import finish
from uavsim.sim.records import TICKS_PER_S

USUAL_LIMIT_S = 300.0


def run_to_end(scene: Scene, on_progress: Callable[[float], None] = lambda share: None) -> None:
    """Run for `sim.duration_s`; without it, in steps until every task or route has ended."""
    if (leader := _leader(scene)) and not scene.last_tick:
        _run_task(scene, leader, on_progress)
        return
    last_tick = scene.last_tick or whole_ticks(USUAL_LIMIT_S)
    stride_ticks = TICKS_PER_S if scene.last_tick else scene.step_ticks
    can_finish, workers = _can_finish(scene), [one for one in scene.participants if one.task()]
    # One that repeats is done for a tick or two, which a step would catch only by chance.
    repeats = any(scene.agents[index].driver.repeats for index in scene.own)
    never_ends = repeats and not (can_finish or workers)
    while scene.tick < last_tick:
        finish(scene.advance(min(stride_ticks, last_tick - scene.tick)))
        on_progress(scene.tick / last_tick)
        if scene.last_tick or never_ends or not all(_task(one).is_over for one in workers):
            continue
        if all(map(scene.observer.done, can_finish or (() if workers else scene.own))):
            return


def _task(participant: Participant) -> Task:
    return participant.task() or Task(is_over=True)


def _leader(scene: Scene) -> Participant | None:
    """The participant whose task alone decides when the run ends."""
    return next((one for one in scene.participants if _task(one).longest_s), None)


def _can_finish(scene: Scene) -> list[int]:
    """The agents whose route has an end."""
    return [
        agent.index
        for agent, _, route in scene.simulation.vehicles[: scene.pool.start]
        if route.waypoints_m and not (route.loops or agent.driver.repeats)
    ]


def _run_task(scene: Scene, leader: Participant, on_progress: Callable[[float], None]) -> None:
    """In whole seconds, and one more, in which the vehicles of a failed task come to rest."""
    is_over = False
    while not is_over and scene.tick < whole_ticks(_task(leader).longest_s or 0):
        is_over = _task(leader).is_over
        finish(scene.advance(TICKS_PER_S))
        on_progress(_task(leader).progress)


def failures(scene: Scene) -> Iterator[str]:
    """What went wrong in a run that has ended. What `sim.duration_s` cut short has not failed."""
    if (leader := _leader(scene)) and not (_task(leader).is_over or scene.last_tick):
        yield f"the mission has not ended after {_task(leader).longest_s:g} s"
    for participant in scene.participants:
        yield from participant.failures()
        yield from participant.shortfalls()
    for agent in scene.agents:
        if scene.observer.crashed(agent.index):
            yield f"{agent.agent_id} has crashed"
    yield from _unfinished_routes(scene, had_time=not (leader or scene.last_tick))


def _unfinished_routes(scene: Scene, had_time: bool) -> Iterator[str]:
    """Of the primary agent and of those that have had a driver. Any other is scenery."""
    observer, driven = scene.observer, {scene.primary, *scene.schedule.once_driven}
    for index in _can_finish(scene):
        if index not in driven or observer.completed(index) or observer.crashed(index):
            continue
        name = scene.agents[index].agent_id
        if observer.done(index):
            yield f"a collision ended the route of {name}"
        elif had_time:
            yield f"{name} has not finished its route after {USUAL_LIMIT_S:g} s"


def metrics(scene: Scene) -> dict[str, Any]:
    """What happened. The top level is the primary agent's, apart from the totals."""
    bodies, crashes = scene.simulation.state.bodies, scene.simulation.state.crashes
    can_crash = bool(np.isfinite(crashes["most_hit_mps"]).any())
    agents = [
        {
            "agent_id": agent.agent_id,
            "vehicle_id": agent.vehicle.id,
            "completed": scene.observer.completed(agent.index),
            "collisions": int(body["collisions"]),
            **({"crashed": scene.observer.crashed(agent.index)} if can_crash else {}),
            "distance_m": round(float(body["distance_m"]), 6),
            "progress_m": round(float(body["progress_m"]), 6),
            "east_m": round(float(body["x_m"]), 6),
            "north_m": round(float(body["y_m"]), 6),
        }
        for agent, body in zip(scene.agents[: scene.pool.start], bodies, strict=False)
    ]
    primary = agents[scene.primary] if agents else {}
    return {
        "seed": scene.config.seed,
        "track_id": scene.blueprint.track.id,
        "ticks": scene.tick,
        "sim_time_s": scene.tick / TICKS_PER_S,
        **{
            key: primary.get(key)
            for key in ("completed", "distance_m", "progress_m")
            if primary or not scene.pool
        },
        "collisions": int(bodies["collisions"].sum()),
        **({"crashes": int(crashes["crashed"].sum())} if can_crash else {}),
        **{key: value for one in scene.participants for key, value in one.metrics().items()},
        "agents": agents,
        "state_hash": scene.simulation.state_hash(),
    }
