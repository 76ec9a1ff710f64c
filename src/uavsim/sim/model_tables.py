"""The models of a batch's layouts, as kernels read them. Each model is stored once."""

import functools
from dataclasses import dataclass

import numpy as np

from uavsim.sim.physics.triangle_tree import NODE, TRIANGLE, Models, tree_of
from uavsim.sim.records import Array, record, widened
from uavsim.sim.world.models import Model, PlacedModel

# A `PlacedModel`, and where its rows start in the tables of its pool.
MODEL_USE = record(
    floats="east_m north_m floor_red floor_green floor_blue solid_red solid_green solid_blue",
    integers="first_instance first_node first_triangle first_placement",
)


@dataclass(frozen=True, eq=False)
class Pool:
    """The trees of some models, end to end."""

    starts: dict[Model, tuple[int, int, int]]  # the first node, triangle and placement of each
    nodes: Array
    triangles: Array


_EMPTY = Pool({}, np.zeros(0, NODE), np.zeros(0, TRIANGLE))


@functools.lru_cache(maxsize=2)  # every world of a batch asks at every reset, to place its vehicles
def _pool_of(models: tuple[Model, ...]) -> Pool:
    trees, starts, start = [tree_of(model) for model in models], {}, (0, 0, 0)
    for model, (nodes, triangles, _) in zip(models, trees, strict=True):
        starts[model] = node, triangle, placement = start
        start = (node + len(nodes), triangle + len(triangles), placement + len(model.placements))
    if len(trees) == 1:
        return Pool(starts, trees[0].nodes, trees[0].triangles)
    nodes = np.concatenate([tree.nodes for tree in trees])
    return Pool(starts, nodes, np.concatenate([tree.triangles for tree in trees]))


class ModelTables:
    def __init__(self, layout_count: int) -> None:
        self.pool = _EMPTY
        self.placed: dict[int, tuple[PlacedModel, ...]] = {}  # by layout, if it has any
        # `MODEL_USE` records by layout, then the pool's nodes and triangles.
        self.arrays: Models = (
            np.zeros((layout_count, 1), MODEL_USE),
            _EMPTY.nodes,
            _EMPTY.triangles,
        )

    def load(self, index: int, models: tuple[PlacedModel, ...]) -> None:
        if not models:
            self.placed.pop(index, None)
            return
        self.placed[index], stale = models, [index]
        if not all(one.model in self.pool.starts for one in models):
            in_use = dict.fromkeys(one.model for row in self.placed.values() for one in row)
            self.pool, stale = _pool_of(tuple(in_use)), list(self.placed)
        uses = widened(self.arrays[0], len(models))
        for row in stale:
            for column, one in enumerate(self.placed[row]):
                look = (*one.floor_gain, *one.solid_gain, one.first_instance)
                uses[row, column] = (one.east_m, one.north_m, *look, *self.pool.starts[one.model])
        self.arrays = (uses, self.pool.nodes, self.pool.triangles)

    def of_layout(self, index: int) -> Models:
        uses, nodes, triangles = self.arrays
        return uses[index, : len(self.placed.get(index, ()))], nodes, triangles
