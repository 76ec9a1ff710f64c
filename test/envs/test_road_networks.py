"""Environments on a road network, where each world has a SUMO process."""

from pathlib import Path

import numpy as np
import pytest

from support.crossroads import car_at, write_crossroads
from uavsim.behavior.participant import BehaviorParticipant
from uavsim.envs.parallel import SimParallelEnv
from uavsim.envs.vector import SimVectorEnv


def sumo_ids(env):
    return {one.find(BehaviorParticipant).traffic.pid for _, one in env.batch.open_scenes()}


def alive(pids):
    return {pid for pid in pids if Path(f"/proc/{pid}").exists()}


def test_each_world_has_a_sumo_until_its_reset_or_the_end(tmp_path):
    file = write_crossroads(tmp_path, agents=car_at(30, 55.2))
    env = SimVectorEnv(num_envs=2, scenario=file, actions="continuous", image_size=48)
    first = sumo_ids(env)
    before, _ = env.reset(seed=1)
    second = sumo_ids(env)
    assert len(second) == 2
    assert alive(first | second) == second
    for _ in range(5):
        after, *_ = env.step(np.zeros((2, 2), np.float32))
    assert all((old != new).any() for old, new in zip(before["image"], after["image"], strict=True))
    env.close()
    assert not alive(second)


def test_without_an_agent_a_car_that_can_drive_is_added(tmp_path):
    with pytest.warns(UserWarning, match="a vehicle.sedan.v1 is added"):
        env = SimParallelEnv(
            scenario=write_crossroads(tmp_path), actions="continuous", image_size=8
        )
    env.reset(seed=1)
    assert env.agents == ["ego"]
    for _ in range(10):
        env.step({"ego": np.array([1, 0], np.float32)})
    assert env.batch.simulation.state.bodies["distance_m"][0] > 0
    running = sumo_ids(env)
    env.close()
    assert not alive(running)
