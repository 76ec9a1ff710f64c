"""A trainer's traffic: a reset to a new maze, then random steps."""

import http.client
import itertools
import json
import random
from urllib.parse import urlsplit

from benchmarks.brief import sized
from benchmarks.worker import Lap
from uavsim.client import SimClient
from uavsim.sim.command import DISCRETE_ACTIONS

EPISODE_STEPS = sized(200, 3)
HIGH = {"camera.profile": "high"}
_TIMEOUT_S = 60


class BareClient:
    """Keeps its connection and parses no reply, so it hides little of a server's cost."""

    def __init__(self, url: str) -> None:
        self._connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=_TIMEOUT_S)

    def reset(self, config: dict) -> bytes:
        return self._post("/reset", config)

    def step(self, command: dict) -> bytes:
        return self._post("/step", command)

    def close(self) -> None:
        self._connection.close()

    def _post(self, path: str, body: dict) -> bytes:
        headers = {"Content-Type": "application/json"}
        self._connection.request("POST", path, json.dumps(body).encode(), headers)
        response = self._connection.getresponse()
        reply = response.read()
        if response.status != 200:
            raise RuntimeError(f"{response.status} from {path}: {reply.decode()}")
        return reply


def reset_body(seed: int, camera: dict[str, str]) -> dict:
    return {
        "seed": seed,
        "selectedTrackId": "track.cardboard_maze.v1",
        "selectedVehicleId": "vehicle.ks0223.v1",
        "trackParams": [{"key": "maze.seed", "value": "auto"}],
        "vehicleParams": [{"key": key, "value": text} for key, text in camera.items()],
    }


def episode(seed: int) -> list[dict]:
    actions = random.Random(seed).choices(list(DISCRETE_ACTIONS.values()), k=EPISODE_STEPS)
    return [{"throttle": throttle, "steer": steer, "brake": 0.0} for throttle, steer in actions]


def _laps(client: SimClient | BareClient, camera: dict[str, str]) -> Lap:
    seeds = itertools.count()

    def lap() -> int:
        seed = next(seeds)
        client.reset(reset_body(seed, camera))
        for command in episode(seed):
            client.step(command)
        return EPISODE_STEPS

    return lap


def sim_client(url: str, camera: dict[str, str]) -> Lap:
    return _laps(SimClient(url, _TIMEOUT_S, token=""), camera)


def bare_client(url: str, camera: dict[str, str]) -> Lap:
    return _laps(BareClient(url), camera)
