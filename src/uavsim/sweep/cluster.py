"""Workers on a Ray cluster that is already running."""

import contextlib
import os
import pickle
import socket
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any
from urllib.parse import urlsplit

from uavsim.errors import InputError, UnavailableError, quoted
from uavsim.extras import install_command
from uavsim.sweep.data_files import Found, Lookup
from uavsim.sweep.kit import Kit
from uavsim.sweep.outcome import Outcome
from uavsim.sweep.workers import Job, Worker, WorkerSlot

_CONNECT_S = 5.0
_CLOSE_S = 2.0


def check_address(address: str) -> None:
    """Ray would retry a dead address for minutes, and take `local` as leave to start a cluster."""
    _import_ray()
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not (host and port and parts.scheme in ("", "ray")):
        raise InputError(f"--ray {quoted(address)} should be HOST:PORT or ray://HOST:PORT")
    try:
        socket.create_connection((host, port), _CONNECT_S).close()
    except (OSError, UnicodeError) as error:
        raise UnavailableError(f"no Ray cluster answers at {address}: {error}") from None


@contextlib.contextmanager
def connected(address: str, kit: Kit) -> Iterator[tuple[Callable[[], WorkerSlot], int]]:
    """Gives a maker of slots, and the number of the cluster's CPUs."""
    ray = _import_ray()
    try:
        ray.init(address, logging_level="error")
    except (OSError, RuntimeError, ValueError, ImportError) as error:
        raise UnavailableError(f"Ray at {address}: {error}") from None
    try:
        actors = ray.remote(num_cpus=1, scheduling_strategy="SPREAD")(Worker)
        stored = ray.put(pickle.dumps(kit))
        cpus = int(ray.cluster_resources().get("CPU", 0))
        yield lambda: _RaySlot(ray, actors.remote(), kit.installation, stored), max(cpus, 1)
    finally:
        ray.shutdown()


def _import_ray() -> Any:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Else Ray finds its own address by routing to a public host. Its node tells it anyway.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    try:
        import ray
    except ImportError:
        raise UnavailableError(f"--ray needs the extra `ray`: {install_command('ray')}") from None
    return ray


class _RaySlot:
    def __init__(self, ray: Any, actor: Any, installation: dict[str, str], kit: Any) -> None:
        self._ray, self._actor, self._installation, self._kit = ray, actor, installation, kit
        self._call: Future[Any] = Future()

    def start(self) -> Future[str]:
        return self._watched(self._actor.start.remote(self._installation, self._kit))

    def run(self, message: Job | Found, stall_s: float) -> Future[Outcome | Lookup]:
        return self._watched(self._actor.run.remote(message, stall_s))

    def close(self) -> None:
        if self._call.done():  # else it is busy, and its process ends when the link breaks
            self._ray.wait([self._actor.close.remote()], timeout=_CLOSE_S)
        self._ray.kill(self._actor)

    def _watched(self, reference: Any) -> Future[Any]:
        call: Future[Any] = reference.future()
        self._call = call
        return call
