"""A parking robot's tick: what it hears, and how its wheels and arms move."""

import math

from uavsim.sim.kernels.jit import device, kernel
from uavsim.sim.kernels.vectors import approach
from uavsim.sim.records import (
    ARMS_CLOSED,
    ARMS_JUST_CLOSED,
    ARMS_OPEN,
    Array,
    Record,
)
from uavsim.sim.vehicles.detour import (
    advance_detour,
)
from uavsim.sim.vehicles.looks.parking import CLAMPED_LAMP
from uavsim.sim.vehicles.parking_commands import (
    CLAMP,
    COLUMNS,
    MODE,
    NOT_GIVEN,
)
from uavsim.sim.vehicles.steered_wheels import roll_wheels

_PATIENCE_TICKS = 10  # how long the last command holds without a link


@device
def _hear(state: Record, figures: Record, command: Array) -> bool:
    """Keep the command that reaches the robot. Says whether the wheels need new targets."""
    if figures.link_lost_tick <= state.tick < figures.link_back_tick and (
        not math.isnan(command[MODE])
    ):
        if state.cut_off or state.tick < figures.link_lost_tick + _PATIENCE_TICKS:
            return bool(state.pending)
        state.cut_off, state.heard[CLAMP] = 1, NOT_GIVEN
        return True
    changed = state.cut_off != 0
    state.cut_off = 0
    for column in range(COLUMNS):
        value = NOT_GIVEN if math.isnan(command[column]) else command[column]
        changed |= value != state.heard[column]
        state.heard[column] = value
    return bool(changed or state.pending)


@kernel
def listen(
    members: Array, states: Array, figures: Array, commands: Array, moving: Array, due: Array
) -> int:
    """List in `due` the slots whose adapter has work, and count them."""
    count = 0
    for slot in range(len(members)):
        index = members[slot]
        if moving[index] and _hear(states[slot], figures[slot], commands[index]):
            due[count] = slot
            count += 1
    return count


@device
def _move_arms(state: Record, figures: Record, body: Record) -> None:
    if state.heard[CLAMP] != NOT_GIVEN:
        target = 1.0 if state.heard[CLAMP] >= 0.5 else 0.0
        state.clamp_position = approach(state.clamp_position, target, figures.clamp_stride)
    if state.clamp_position < 1.0:
        body.arms = ARMS_OPEN
    else:
        body.arms = ARMS_JUST_CLOSED if body.arms == ARMS_OPEN else ARMS_CLOSED
    body.lamps_low = int(body.arms != ARMS_OPEN) << CLAMPED_LAMP


@kernel
def advance_parking_robots(
    members: Array, states: Array, figures: Array, bodies: Array, moving: Array
) -> None:
    for slot in range(len(members)):
        if moving[members[slot]]:
            body, state, own = bodies[members[slot]], states[slot], figures[slot]
            roll_wheels(state.wheels, own.wheels, body, state.tick, state.heard[MODE] != NOT_GIVEN)
            _move_arms(state, own, body)
            advance_detour(state.detour, own.detour, body, state.tick)
            state.tick += 1
