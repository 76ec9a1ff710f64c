"""What varies from seed to seed, and the streams that it is drawn from at a reset."""

import random
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

Item = TypeVar("Item")

LEVELS = {"off": 0.0, "mild": 1 / 3, "heavy": 1.0}


class Randomisation(NamedTuple):
    """How much of the full range of each kind of variation is used, from 0 to 1."""

    looks: float = 0.0
    motors: float = 0.0
    camera: float = 0.0
    latency: float = 0.0


class Stream:
    """The draws for one seed and purpose. No stream affects another."""

    def __init__(self, seed: int, *purpose: object) -> None:
        # Of Python's generator, only seeding and random() are promised never to change.
        self._next = random.Random(repr((seed, *purpose))).random

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        return low + (high - low) * self._next()

    def within(self, spread: float) -> float:
        return self.uniform(-spread, spread)

    def below(self, count: int) -> int:
        return int(self._next() * count)

    def shuffled(self, items: Sequence[Item]) -> list[Item]:
        return sorted(items, key=lambda _: self._next())
