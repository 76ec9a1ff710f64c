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
    """The patterns that a `Material` can have."""

    PLAIN = 0
    CARDBOARD = 1
    PAPER = 2
    PLANKS = 3
    CONCRETE = 4
    GRASS = 5
    ASPHALT = 6
    BRICK = 7
    PAVING = 8
    PLASTER = 9
    WINDOW = 10
    FOLIAGE = 11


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
        share = place - np.floor(place)
        share = share * share * (3 - 2 * share)
        values = (values[:, cell] * (1 - share) + values[:, (cell + 1) % cells] * share).T
    return values


def _line(position: Array, half_width: float) -> Array:
    """1 where `position` is whole, fading to 0 at `half_width` from there."""
    return np.asarray(np.clip(1 - np.abs(position - np.rint(position)) / half_width, 0, 1))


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


def _grass() -> Array:
    patches = 0.05 * _noise(13, 5, 5) + 0.05 * _noise(14, 17, 17) + 0.06 * _noise(15, 70, 70)
    return np.asarray(1 + patches + 0.09 * _noise(16, 230, 230) + 0.11 * _scatter(17, SIZE, SIZE))


def _asphalt() -> Array:
    wear = 0.03 * _noise(18, 4, 4) + 0.025 * _noise(19, 30, 30) + 0.035 * _noise(20, 200, 200)
    grit = _scatter(21, SIZE, SIZE)
    return np.asarray(1 + wear + 0.07 * grit + 0.16 * (grit > 0.97))


def _bond(seed: int, across: int, up: int, joint: float) -> tuple[Array, Array]:
    """Blocks in staggered courses: each one's tone in -1..1, and 1 on the joints between them."""
    course = (_V * up).astype(int)
    along = _U * across + (course % 2).astype(np.float32) / 2
    tones = _scatter(seed, up, across)[course, along.astype(int) % across]
    return tones, np.maximum(_line(along, joint * across), _line(_V * up, joint * up))


def _brick() -> Array:
    tones, mortar = _bond(22, 8, 24, 0.006)
    return np.asarray(
        0.95 + 0.12 * tones * (1 - mortar) + 0.42 * mortar + 0.04 * _noise(23, 96, 96)
    )


def _paving() -> Array:
    tones, gaps = _bond(24, 4, 6, 0.005)
    return np.asarray(1 + 0.045 * tones - 0.3 * gaps + 0.03 * _scatter(25, SIZE, SIZE))


def _plaster() -> Array:
    return np.asarray(1 + 0.02 * _noise(26, 9, 3) + 0.025 * _noise(27, 150, 150))


def _window() -> Array:
    """Two panes under a fanlight in a pale frame. The glass mirrors the sky towards its top."""
    frame = (_line(_U, 0.06) + _line(_U + 0.5, 0.02) + _line(_V, 0.05) + _line(_V + 0.3, 0.015)) > 0
    glass = 0.5 + 0.45 * _V + 0.1 * _line(_U * 0.7 - _V * 0.5, 0.14)
    return np.where(frame, np.float32(1.95), glass)


def _foliage() -> Array:
    return np.asarray(1 + 0.13 * _noise(28, 9, 9) + 0.24 * _noise(29, 36, 36))


_RECIPES: dict[Texture, Callable[[], Array]] = {
    Texture.CARDBOARD: _cardboard,
    Texture.PAPER: _paper,
    Texture.PLANKS: _planks,
    Texture.CONCRETE: _concrete,
    Texture.GRASS: _grass,
    Texture.ASPHALT: _asphalt,
    Texture.BRICK: _brick,
    Texture.PAVING: _paving,
    Texture.PLASTER: _plaster,
    Texture.WINDOW: _window,
    Texture.FOLIAGE: _foliage,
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
