"""Procedural textures. Each is a tile of brightness that multiplies a surface's colour."""

import enum
import functools
from collections.abc import Callable

import numpy as np

from uavsim.sim.records import Array

SIZE_BITS = 9
SIZE = 1 << SIZE_BITS
# A texture's copy at side 2**n starts at byte 4**n of its slot, so a shift finds it.
SLOT_BYTES = 2 * SIZE * SIZE
NEUTRAL = 128  # the texel that leaves a colour as it is


class Texture(enum.IntEnum):
    PLAIN = 0
    CARDBOARD = 1
    PAPER = 2
    PLANKS = 3
    CONCRETE = 4


# Across and up a tile, from 0 to 1. On a wall, v = 0 is the foot.
_U = ((np.arange(SIZE, dtype=np.float32) + 0.5) / SIZE)[None, :]
_V = _U.T


def _scatter(seed: int, rows: int, columns: int) -> Array:
    """Fixed numbers in -1..1. Raw generator bits are the same in every NumPy version."""
    bits = np.random.PCG64(seed).random_raw(rows * columns) >> np.uint64(40)
    return (bits.astype(np.float32) / 2**23 - 1).reshape(rows, columns)


def _noise(seed: int, across: int, up: int) -> Array:
    """Smooth noise that tiles, with so many blotches across and up."""
    values = _scatter(seed, up, across)
    for cells in (across, up):
        place = _U[0] * cells
        cell = place.astype(int)
        share = place % 1
        share = share * share * (3 - 2 * share)
        values = (values[:, cell] * (1 - share) + values[:, (cell + 1) % cells] * share).T
    return values


def _line(position: Array, half_width: float) -> Array:
    """1 where `position` is whole, fading to 0 at `half_width` from there."""
    return np.asarray(np.clip(1 - np.abs((position + 0.5) % 1 - 0.5) / half_width, 0, 1))


def _foot_shadow() -> Array:
    return np.asarray(1 - 0.30 * np.exp(-_V / 0.07))


def _cardboard() -> Array:
    flutes = 0.022 * np.sin(_U * (2 * np.pi * 64))
    fibres = 0.035 * _noise(1, 5, 3) + 0.02 * _noise(2, 40, 16) + 0.025 * _noise(3, 256, 96)
    tape = 0.09 * (_line(_U, 0.045) > 0)
    return np.asarray((1 + flutes + fibres + tape - 0.3 * _line(_U, 0.005)) * _foot_shadow())


def _paper() -> Array:
    creases = 0.02 * _noise(4, 7, 2) + 0.012 * _noise(5, 128, 64)
    return np.asarray((1 + creases - 0.12 * _line(_U, 0.004)) * _foot_shadow())


def _planks() -> Array:
    boards = 8
    board = (_U[0] * boards).astype(int)
    along = _V + _scatter(6, 1, boards)[:, board]
    tone = 0.09 * _scatter(7, 1, boards)[:, board]
    grain = 0.05 * _noise(8, 160, 5) + 0.03 * _noise(9, 256, 24)
    gaps = np.maximum(_line(_U * boards, 0.035), _line(along, 0.004))
    return np.asarray(1 + tone + grain - 0.38 * gaps)


def _concrete() -> Array:
    stains = 0.03 * _noise(10, 4, 4) + 0.02 * _noise(11, 24, 24) + 0.025 * _noise(12, 192, 192)
    return np.asarray(1 + stains - 0.14 * np.maximum(_line(_U, 0.005), _line(_V, 0.005)))


_RECIPES: dict[Texture, Callable[[], Array]] = {
    Texture.CARDBOARD: _cardboard,
    Texture.PAPER: _paper,
    Texture.PLANKS: _planks,
    Texture.CONCRETE: _concrete,
}


@functools.cache
def atlas() -> Array:
    """Every texture at every size from full to one texel, as the rasteriser reads them."""
    slots = np.full((len(Texture), SLOT_BYTES), NEUTRAL, np.uint8)
    for texture, recipe in _RECIPES.items():
        level = np.broadcast_to(recipe() * NEUTRAL, (SIZE, SIZE))
        while True:
            slots[texture, level.size : 2 * level.size] = np.clip(level + 0.5, 0, 255).ravel()
            if level.size == 1:
                break
            level = (level[::2, ::2] + level[1::2, ::2] + level[::2, 1::2] + level[1::2, 1::2]) / 4
    return slots.ravel()
