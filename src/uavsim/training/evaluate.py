"""Scoring a policy over seeded episodes, through the autopilot and its safety filter."""

import itertools
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import simplejpeg

from uavsim.autopilot.compatibility import REAL_ROBOT, SIMULATION, Vehicle, mismatch
from uavsim.autopilot.offer import offer_settings, require_offered
from uavsim.autopilot.params import AutopilotParams
from uavsim.autopilot.participant import loop_ticks_of
from uavsim.autopilot.pilot import Pilot
from uavsim.autopilot.policy import FRAME, Policy
from uavsim.envs.batch import Batch
from uavsim.envs.options import Options
from uavsim.errors import InputError
from uavsim.sim.camera import pack
from uavsim.sim.command import Command
from uavsim.sim.learning.description import action_types
from uavsim.sim.learning.observations import available_parts
from uavsim.sim.records import TICK_S, Array
from uavsim.training.robot_like import ROBOT_DELAY_TICKS, ROBOT_DRIVES, ROBOT_SETTINGS

_AT_ONCE = 25


class Episode(NamedTuple):
    seed: int
    success: bool
    collided: bool
    progress: float  # the share of waypoints reached, of those not in reach at the start
    time_s: float
    error: str  # of the model, if that ended the run


def run_episodes(
    policy: Policy,
    options: Options,
    seeds: Sequence[int],
    as_robot: bool = False,
    warn: Callable[[str], None] = warnings.warn,
    name: str = "policy",
) -> Iterator[Episode]:
    """In the order of `seeds`. An episode's result depends on no other."""
    described = policy.metadata.trained_with
    settings = {
        **policy.trained_settings,
        **(ROBOT_SETTINGS if as_robot else {}),
        **options.settings,
    }
    task = described.task if described else options.task
    batch = Batch(replace(options, settings=settings, task=task), min(len(seeds), _AT_ONCE))
    for warning in batch.warnings:
        warn(warning)
    learner = int(batch.first.bodies[0])
    agent, _, route = batch.simulation.vehicles[learner]
    declared = policy.metadata.compatibility
    # Acting the robot is both a rehearsal for a real one's model, and a trial of a simulator's.
    is_for_robot = as_robot and not mismatch(declared, Vehicle(REAL_ROBOT, agent.vehicle.id))
    if not is_for_robot and (reason := mismatch(declared, Vehicle(SIMULATION, agent.vehicle.id))):
        raise InputError(f"{options.scenario}: the model is {reason}")
    if not route.waypoints_m or (route.loops and task == "progress"):
        raise InputError(f"{options.scenario}: needs a route with an end, to tell success by")
    types = {key: part.type for key, part in available_parts(batch.simulation, learner).items()}
    if policy.image_size and not agent.camera:
        raise InputError(f"{options.scenario}: the model needs a camera, and the agent has none")
    offer = {} if as_robot else offer_settings(types, action_types(agent))
    require_offered(name, policy, {**agent.param_texts, **offer})
    params = AutopilotParams.parse(agent.param_texts)
    has_failed = False
    for first in range(0, len(seeds), _AT_ONCE):
        together = seeds[first : first + _AT_ONCE]
        for episode in _run_together(batch, policy, params, together, as_robot):
            if episode.error and not has_failed:
                has_failed = True
                warn(f"seed {episode.seed}: {episode.error}")
            yield episode
    batch.close()


def _run_together(
    batch: Batch, policy: Policy, params: AutopilotParams, seeds: Sequence[int], as_robot: bool
) -> list[Episode]:
    simulation, bodies = batch.simulation, batch.simulation.state.bodies
    batch.reset(range(len(seeds)), seeds)
    learners = batch.first.bodies[: len(seeds)].tolist()
    given = {index: _in_reach(batch, index) for index in learners}
    pilots = {index: Pilot(policy, params) for index in learners}
    loop_ticks, last_tick = loop_ticks_of(pilots[learners[0]].params), batch.variants[0].last_tick
    needs = () if as_robot else [name for name in policy.needs if name != FRAME]
    sees_frame = policy.image_size and "image" not in needs
    delay_ticks = min(ROBOT_DELAY_TICKS, loop_ticks) if as_robot else 0
    ends: dict[int, tuple[bool, bool, float, float, str]] = {}
    tick = 0
    while pilots:
        commands = {}
        for (index, pilot), state in zip(
            pilots.items(), simulation.states(list(pilots)), strict=True
        ):
            rgb = _frame(batch, index) if sees_frame else None
            seen = {
                name: batch.first.state.observation(name)[learners.index(index)] for name in needs
            }
            decision = pilot.step(tick * TICK_S, rgb, state.telemetry, observations=seen)
            command = _as_robot(decision.name, pilot) if as_robot else pilot.command
            commands[index] = simulation.encode(index, command)
        until_tick = min(tick + loop_ticks, last_tick)
        due_tick = min(tick + delay_ticks, until_tick)
        batch.advance(due_tick - tick)
        simulation.commands[list(commands)] = list(commands.values())
        batch.advance(until_tick - due_tick)
        tick = until_tick

        outcome = batch.first.outcome()
        for number, index in enumerate(learners):
            over = outcome.terminated[number] or outcome.truncated[number]
            if index in pilots and (over or not pilots[index].status.is_running):
                error = pilots.pop(index).status.last_error
                success, body = bool(outcome.success[number]), bodies[index]
                reached = max(batch.first.state.waypoints_reached[number] - given[index], 0)
                share = min(reached / (body["waypoint_count"] - given[index]), 1.0)
                progress = 1.0 if success else share
                collided = bool(body["collisions"])
                ends[index] = (success, collided, float(progress), tick * TICK_S, error)
    return [Episode(seed, *ends[index]) for seed, index in zip(seeds, learners, strict=True)]


def _as_robot(name: str, pilot: Pilot) -> Command:
    throttle, steer = map(float, ROBOT_DRIVES[name])
    # The robot meets the cap with pulses.
    return Command(throttle * pilot.status.throttle_max if throttle > 0 else throttle, steer)


def _in_reach(batch: Batch, index: int) -> int:
    _, start, route = batch.simulation.vehicles[index]
    near = (math.dist(point[:2], start[:2]) <= route.reach_m for point in route.waypoints_m[:-1])
    return sum(itertools.takewhile(bool, near))


def _frame(batch: Batch, index: int) -> Array | None:
    """The autopilot's view, with what the camera's format loses."""
    if (frame := batch.observer.perception.driver_frame(index)) is None:
        return None
    rgb = np.frombuffer(frame.data, np.uint8).reshape(frame.height, frame.width, 3)
    camera = batch.simulation.cameras.camera_of(index)
    return np.asarray(simplejpeg.decode_jpeg(pack(rgb, camera)) if camera.format == "JPEG" else rgb)


def summarise(episodes: Sequence[Episode]) -> dict[str, object]:
    count = len(episodes)
    times_s = [episode.time_s for episode in episodes if episode.success]
    return {
        "episodes": count,
        "success_rate": len(times_s) / count,
        "collision_rate": sum(episode.collided for episode in episodes) / count,
        "mean_progress": round(sum(episode.progress for episode in episodes) / count, 4),
        "mean_time_s": round(sum(times_s) / len(times_s), 2) if times_s else None,
        "failed_seeds": [episode.seed for episode in episodes if not episode.success],
    }
