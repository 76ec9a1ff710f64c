"""Crazyflies in free air, each under its own commands to the four rotors."""

import numpy as np

from benchmarks.flight_model import CRAZYFLIE, HOLD_TICKS, ROTORS, TICKS, flying, rotor_speeds_radps
from benchmarks.worker import Lap
from uavsim.sim.command import Command
from uavsim.sim.simulation import Simulation


def rotor_commands(count: int) -> Lap:
    """A lap is a flight from the hover, and counts every aircraft's ticks."""
    simulation = Simulation(flying(CRAZYFLIE) * count)
    row = simulation.encode(0, Command(extensions=dict.fromkeys(ROTORS, 0.5)))
    simulation.commands[:], columns = row, np.flatnonzero(np.array(row) == 0.5)
    hovering = {name: array.copy() for name, array in simulation.arrays().items()}
    shares = (rotor_speeds_radps(CRAZYFLIE, 0, count) / CRAZYFLIE["rotor_speed_max"]) ** 2

    def lap() -> int:
        for name, array in simulation.arrays().items():
            array[...] = hovering[name]
        for held in shares:
            simulation.commands[:, columns] = held
            simulation.advance(HOLD_TICKS)
        return TICKS * count

    return lap
