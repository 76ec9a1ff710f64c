"""The colours and images of a pool's models. They are made when a camera first needs them."""

import weakref
from typing import NamedTuple

import numpy as np
from PIL import Image

from uavsim.sim.model_tables import Pool
from uavsim.sim.physics.triangle_tree import tree_of
from uavsim.sim.records import Array, record
from uavsim.sim.world.models import NO_IMAGE, Model

# Of a placement. `thing` is its name's number. Its image is 2**`side_bits` wide, or absent for -1.
PAINT = record(floats="red green blue", integers="thing first_texel side_bits")


class Paints(NamedTuple):
    placements: Array  # PAINT records
    uvs: Array  # float32, (triangles, 3, 2), in the pool's order; no rows if there is no image
    texels: Array  # uint8, (texels, 3). Each image at every size from 1×1 up, bottom row first


_paints = weakref.WeakKeyDictionary[Pool, Paints]()


def paints_of(pool: Pool) -> Paints:
    if pool not in _paints:
        _paints[pool] = _make_paints(pool)
    return _paints[pool]


def _make_paints(pool: Pool) -> Paints:
    has_images = any(model.images for model in pool.starts)
    uvs = np.zeros((len(pool.triangles) * has_images, 3, 2), np.float32)
    rows, texels, first_texel = [], [np.zeros((0, 3), np.uint8)], 0
    for model, (_, first_triangle, _) in pool.starts.items():
        images = {NO_IMAGE: (0, -1)}
        for number, image in enumerate(model.images):
            images[number] = (first_texel, len(image).bit_length() - 1)
            texels.append(_mip_map(image))
            first_texel += len(texels[-1])
        things = {name: number for number, name in enumerate(model.names)}
        for placement in model.placements:
            surface = model.surfaces[placement.surface]
            shown = NO_IMAGE if surface.uv is None else surface.image
            rows.append((*surface.rgb, things[placement.name], *images[shown]))
        if model.images:
            uvs[first_triangle : first_triangle + model.triangle_count] = _uvs(model)
    return Paints(np.array(rows, PAINT), uvs, np.concatenate(texels))


def _uvs(model: Model) -> Array:
    uvs, first = np.zeros((model.triangle_count, 3, 2), np.float32), 0
    for placement in model.placements:
        rows, uv = model.triangles_of(placement), model.surfaces[placement.surface].uv
        if uv is not None:
            uvs[first : first + len(rows)] = uv[rows]
        first += len(rows)
    return np.nan_to_num(uvs.take(tree_of(model).order, axis=0), copy=False, posinf=0, neginf=0)


def _mip_map(image: Array) -> Array:
    copies = [Image.fromarray(image[::-1])]
    while copies[-1].width > 1:
        copies.append(copies[-1].reduce(2))
    return np.concatenate([np.asarray(copy).reshape(-1, 3) for copy in reversed(copies)])
