"""DAgger: the network drives, the expert says what it should have done, and it learns that."""

import math
from collections.abc import Callable

import numpy as np

from uavsim.autopilot.actions import ACTION_NAMES
from uavsim.sim.records import Array
from uavsim.training.expert import FORWARD, LEFT, RIGHT
from uavsim.training.network import PolicyNetwork, as_tensor, torch
from uavsim.training.practice_scenes import SEEN_CHANNELS, SEEN_SIDE, Practice

WORLDS = 128
_BATCH, _UPDATES_A_STEP = 128, 3
_SHAPE = (SEEN_SIDE, SEEN_SIDE, len(SEEN_CHANNELS))
_MOST_KEPT_FRAMES = 120_000  # about 1 GB
_PEAK_RATE = 3e-3
_GUIDED_SHARE = 0.3  # of the run, over which the expert hands over
_SLIP_CHANCE = 0.08  # of a random action, which shows how to recover
_MOST_NOISE = 4.0  # levels of 255
_MIRRORED = [{LEFT: RIGHT, RIGHT: LEFT}.get(action, action) for action in range(len(ACTION_NAMES))]


class _Memory:
    """The newest frames, each with its range, the expert's shares and its bearing."""

    def __init__(self, size: int) -> None:
        self._pictures = np.empty((size, *_SHAPE), np.uint8)
        self._ranges = np.empty((size, 1), np.float32)
        self._shares = np.empty((size, len(ACTION_NAMES)), np.float32)
        self._bearings_rad = np.empty(size, np.float32)
        self._columns: list[Array] = [
            self._pictures,
            self._ranges,
            self._shares,
            self._bearings_rad,
        ]
        self._added = 0

    def add(self, *columns: Array) -> None:
        rows = (self._added + np.arange(len(columns[0]))) % len(self._pictures)
        for kept, column in zip(self._columns, columns, strict=True):
            kept[rows] = column
        self._added += len(rows)

    def draw(self, random: np.random.Generator) -> list[Array]:
        """Half of the frames come mirrored."""
        rows = random.integers(min(self._added, len(self._pictures)), size=_BATCH)
        pictures, _, shares, bearings_rad = columns = [kept[rows] for kept in self._columns]
        half = _BATCH // 2
        pictures[:half] = pictures[:half, :, ::-1]
        shares[:half] = shares[:half, _MIRRORED]
        bearings_rad[:half] *= -1
        return columns


# For layers this small, plain matrix products are a third faster than NNPACK or MKL-DNN.
@torch.backends.nnpack.flags(enabled=False)  # type: ignore[untyped-decorator]
def train(
    frames: int, seed: int, threads: int, report: Callable[[int, float], None]
) -> PolicyNetwork:
    """`report` hears the frames so far, and how often the network lately chose as the expert."""
    torch.backends.mkldnn.enabled = False  # the arguments of its `flags` vary by version
    torch.set_num_threads(threads)
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    network, practice = PolicyNetwork(), Practice(WORLDS, random)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    steps = math.ceil(frames / WORLDS)
    memory = _Memory(min(steps * WORLDS, _MOST_KEPT_FRAMES))
    noise = torch.randn(2 * _BATCH, *_SHAPE).permute(0, 3, 1, 2)
    noise *= _MOST_NOISE * torch.rand(2 * _BATCH, 1, 1, 1) ** 2
    agreement = 0.0
    for step in range(steps):
        share = (step + 0.5) / steps
        seen, advice = practice.look(), practice.advice()
        shares = advice.shares()
        memory.add(*seen, shares, advice.bearing_rad)
        own, taught = network.logits(*seen).argmax(1), shares.argmax(1)
        actions = np.where(random.random(WORLDS) < share / _GUIDED_SHARE, own, taught)
        slips = random.choice([FORWARD, LEFT, RIGHT], WORLDS)
        practice.act(np.where(random.random(WORLDS) < _SLIP_CHANCE, slips, actions))

        optimiser.param_groups[0]["lr"] = _PEAK_RATE * min(share / 0.03, 1.0, (1 - share) / 0.7)
        for _ in range(_UPDATES_A_STEP):
            first = int(random.integers(_BATCH))
            _update(network, optimiser, memory.draw(random), noise[first : first + _BATCH])
        agreement += (float((own == taught).mean()) - agreement) / min(step + 1, 20)
        report(min((step + 1) * WORLDS, frames), agreement)
    return network


def _update(
    network: PolicyNetwork,
    optimiser: torch.optim.Optimizer,
    drawn: list[Array],
    noise: torch.Tensor,
) -> None:
    ranges, shares, bearings_rad = map(torch.from_numpy, drawn[1:])
    network.train()
    outputs = network(as_tensor(drawn[0]).add_(noise), ranges)
    loss = torch.nn.functional.cross_entropy(outputs[:, :-1], shares)
    loss += 2 * torch.nn.functional.smooth_l1_loss(outputs[:, -1], bearings_rad, beta=0.2)
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
