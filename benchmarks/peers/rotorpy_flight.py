"""RotorPy flying the same Crazyflies under the same commands."""

import numpy as np
import torch
from rotorpy.vehicles.multirotor import BatchedMultirotor, BatchedMultirotorParams, Multirotor

from benchmarks.flight_model import CRAZYFLIE, HOLD_TICKS, TICKS, hovering, rotor_speeds_radps
from benchmarks.worker import Lap
from uavsim.sim.records import TICK_S


def _flight(vehicle, start: dict, speeds_radps, count: int, **options) -> Lap:
    def lap() -> int:
        state = start
        for held in speeds_radps:
            for _ in range(HOLD_TICKS):
                state = vehicle.step(state, {"cmd_motor_speeds": held}, TICK_S, **options)
        return TICKS * count

    return lap


def single() -> Lap:
    start = hovering(CRAZYFLIE)
    vehicle = Multirotor(CRAZYFLIE, start, integrator_kwargs={"first_step": TICK_S})
    return _flight(vehicle, start, rotor_speeds_radps(CRAZYFLIE, 0, 1)[:, 0], 1)


def batch(count: int) -> Lap:
    """Its fixed-step integrator, and indices as a tensor, are faster than its defaults."""
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    cpu = torch.device("cpu")
    start = {
        name: torch.tensor(np.tile(one, (count, 1))) for name, one in hovering(CRAZYFLIE).items()
    }
    params = BatchedMultirotorParams([CRAZYFLIE] * count, count, cpu)
    vehicle = BatchedMultirotor(params, count, start, cpu, integrator="rk4")
    speeds_radps = torch.tensor(rotor_speeds_radps(CRAZYFLIE, 0, count))
    return _flight(vehicle, start, speeds_radps, count, idxs=torch.arange(count))
