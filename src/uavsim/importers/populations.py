"""Gazebo Classic's `<population>`: copies of one model, spread over a box or a disc."""

import math
import random

from uavsim.errors import quoted
from uavsim.importers.elements import Element
from uavsim.importers.poses import sdf_pose, transform
from uavsim.importers.sdf_models import Nested, SdfReader

_Place = tuple[float, float, float]
_GOLDEN = (math.sqrt(5) - 1) / 2


def members(population: Element, reader: SdfReader, most_parts: int) -> list[Nested]:
    """Random places come from the population's name, so they are the same in every run."""
    if (element := population.find("model")) is None:
        raise population.error("has no <model>")
    model, pose = reader.model(element), sdf_pose(population.find("pose"))
    places_m = _places_m(population, most_parts // model.weight)
    # The pose is that of the region, so it turns the places and not the copies.
    return [
        Nested(f"{model.name}_clone_{n}", element, model, transform([*pose[:3] @ (*place_m, 1)]))
        for n, place_m in enumerate(places_m)
    ]


def _places_m(population: Element, most: int) -> list[_Place]:
    kind = population.value("distribution/type") or "random"
    rows, columns = (int(population.number(f"distribution/{one}", 1)) for one in ("rows", "cols"))
    count = rows * columns if kind == "grid" else int(population.number("model_count", 1))
    if not 0 < count <= most or rows < 1:
        raise population.error(f"should have from 1 to {most} members")
    if kind == "grid":
        x_m, y_m, _ = population.numbers("distribution/step", 3) or (0.5, 0.5, 0.0)
        return [
            ((column - (columns - 1) / 2) * x_m, (row - (rows - 1) / 2) * y_m, 0.0)
            for row in range(rows)
            for column in range(columns)
        ]
    x_m, y_m, z_m = population.numbers("box/size", 3) or (1.0, 1.0, 1.0)
    if kind in ("random", "uniform"):
        draw = random.Random(population.name).random
        # Gazebo spreads `uniform` places by k-means. A Fibonacci lattice is as even.
        evenly = [((n + 0.5) / count, (n + 0.5) * _GOLDEN % 1) for n in range(count)]
        pairs = evenly if kind == "uniform" else [(draw(), draw()) for _ in range(count)]
        if population.find("cylinder"):
            radius_m = population.number("cylinder/radius", 1.0)
            polar = ((radius_m * math.sqrt(u), math.tau * v) for u, v in pairs)
            return [(out_m * math.cos(rad), out_m * math.sin(rad), 0.0) for out_m, rad in polar]
        return [((u - 0.5) * x_m, (v - 0.5) * y_m, 0.0) for u, v in pairs]
    if kind not in ("linear-x", "linear-y", "linear-z"):
        raise population.error(f"its distribution {quoted(kind)} is unknown")
    x, y, z = (kind.endswith(axis) for axis in "xyz")
    shares = ((n + 0.5) / count - 0.5 for n in range(count))
    return [(x * share * x_m, y * share * y_m, z * share * z_m) for share in shares]
