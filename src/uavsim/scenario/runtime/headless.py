"""Running a scenario to its end as fast as the machine allows."""

from collections.abc import Callable, Iterator
from typing import Any

from uavsim.control.fleet.coordinator import CANCELLED, FAILED, Coordinator
from uavsim.scenario.runtime.core import finish
from uavsim.scenario.runtime.scene import Scene, whole_ticks
from uavsim.sim.records import TICKS_PER_S

USUAL_LIMIT_S = 300.0
LONGEST_MISSION_S = 3600.0


def run_to_end(scene: Scene, on_progress: Callable[[float], None] = lambda share: None) -> None:
    """Run for `sim.duration_s`; without it, in steps until the mission or every route has ended."""
    if (coordinator := _coordinator(scene)) and not scene.last_tick:
        _run_mission(scene, coordinator, on_progress)
        return
    last_tick = scene.last_tick or whole_ticks(USUAL_LIMIT_S)
    stride_ticks = TICKS_PER_S if scene.last_tick else scene.step_ticks
    own = scene.simulation.vehicles[: scene.pool.start]
    can_finish = _can_finish(scene)
    traffic = scene.behavior and scene.behavior.traffic
    # One that repeats is done for a tick or two, which a step would catch only by chance.
    never_ends = not (can_finish or traffic) and any(one.agent.driver.repeats for one in own)
    while scene.tick < last_tick:
        finish(scene.drivers.advance(min(stride_ticks, last_tick - scene.tick), scene.all_worlds))
        on_progress(scene.tick / last_tick)
        if scene.last_tick or never_ends or (traffic and not traffic.is_over):
            continue
        if all(map(scene.observer.done, can_finish or range(0 if traffic else len(own)))):
            return


def _coordinator(scene: Scene) -> Coordinator | None:
    """Of a fleet that has a mission."""
    fleet = scene.drivers.local_fleet
    return fleet.coordinator if fleet and fleet.coordinator.plan else None


def _can_finish(scene: Scene) -> list[int]:
    """The agents whose route has an end."""
    return [
        agent.index
        for agent, _, route in scene.simulation.vehicles[: scene.pool.start]
        if route.waypoints_m and not (route.loops or agent.driver.repeats)
    ]


def _run_mission(
    scene: Scene, coordinator: Coordinator, on_progress: Callable[[float], None]
) -> None:
    """In whole seconds, and one more, in which a failed mission's robots come to rest.

    A mission that repeats is run once.
    """
    running = True
    while running and scene.tick < whole_ticks(LONGEST_MISSION_S):
        running = coordinator.running and not coordinator.rounds
        finish(scene.drivers.advance(TICKS_PER_S, scene.all_worlds))
        on_progress(coordinator.status.step / coordinator.status.step_count)


def failures(scene: Scene) -> Iterator[str]:
    """What went wrong in a run that has ended. What `sim.duration_s` cut short has not failed."""
    if coordinator := _coordinator(scene):
        status = coordinator.status
        if status.phase in (FAILED, CANCELLED):
            yield f"mission[{status.step}]: {status.reason or status.phase}"
        elif coordinator.running and not (coordinator.rounds or scene.last_tick):
            yield f"the mission has not ended after {LONGEST_MISSION_S:g} s"
    yield from _unfinished_routes(scene, had_time=not (coordinator or scene.last_tick))
    for index, pilot in scene.drivers.autopilots.statuses.items():
        if pilot.last_error and not pilot.is_running:
            yield f"the autopilot of {scene.agents[index].agent_id}: {pilot.last_error}"
    for (controller, agent_id), error in scene.drivers.unusable_commands.items():
        yield f"the controller {controller} gave {agent_id} no usable command: {error}"
    if scene.behavior and scene.behavior.network:
        for service in dict.fromkeys(one.service_type for one in scene.behavior.network.failures):
            yield f"the service {service} raised an error; see service_failures"


def _unfinished_routes(scene: Scene, had_time: bool) -> Iterator[str]:
    """Of the primary agent and of those that have a driver. Any other is scenery."""
    drivers, observer = scene.drivers, scene.observer
    driven = {scene.primary, *drivers.schedule.driven_agents, *drivers.autopilots.statuses}
    driven.update(scene.behavior.bodies if scene.behavior else ())
    for index in _can_finish(scene):
        if index not in driven or observer.completed(index):
            continue
        name = scene.agents[index].agent_id
        if observer.done(index):
            yield f"a collision ended the route of {name}"
        elif had_time:
            yield f"{name} has not finished its route after {USUAL_LIMIT_S:g} s"


def metrics(scene: Scene) -> dict[str, Any]:
    """What happened. The top level is the primary agent's, apart from the total of collisions."""
    bodies = scene.simulation.state.bodies
    agents = [
        {
            "agent_id": agent.agent_id,
            "vehicle_id": agent.vehicle.id,
            "completed": scene.observer.completed(agent.index),
            "collisions": int(body["collisions"]),
            "distance_m": round(float(body["distance_m"]), 6),
            "progress_m": round(float(body["progress_m"]), 6),
            "east_m": round(float(body["x_m"]), 6),
            "north_m": round(float(body["y_m"]), 6),
        }
        for agent, body in zip(scene.agents[: scene.pool.start], bodies, strict=False)
    ]
    pilots = scene.drivers.autopilots.statuses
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
        **(scene.score.metrics() if scene.score else {}),
        "collisions": int(bodies["collisions"].sum()),
        **(scene.behavior.metrics() if scene.behavior else {}),
        **({"autopilot": pilots[scene.primary]._asdict()} if scene.primary in pilots else {}),
        "agents": agents,
        "state_hash": scene.simulation.state_hash(),
    }
