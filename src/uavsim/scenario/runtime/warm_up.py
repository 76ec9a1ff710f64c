"""Loading, or on a first run compiling, the kernels before a client has to wait for them.

As a program it compiles them from the other end, for a server that is doing the same.
"""

import contextlib
import gc
import os
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator

from uavsim.scenario.runtime.core import Runtime
from uavsim.scenario.runtime.scheduler import finish
from uavsim.sim.catalog import Catalog
from uavsim.sim.command import STOP, Order
from uavsim.sim.config import AgentConfig, SceneConfig
from uavsim.sim.kernels.jit import watching_compiles
from uavsim.sim.kernels.threads import usable_cores

_BLIND = {"camera.enabled": "false"}


def _reset(*agents: AgentConfig) -> Runtime:
    """Built-in vehicles only: a broken plugin must not keep the runtime from starting."""
    runtime = Runtime(Catalog())
    runtime.reset(SceneConfig(track_id="track.cardboard_corridor.v1", agents=agents))
    return runtime


def _step(vehicle_ids: Iterable[str], params: dict[str, str]) -> None:
    others = (
        AgentConfig(
            vehicle_id=vehicle_id,
            track_params={"spawn.position": f"{10 * number},50"},
            vehicle_params=params,
        )
        for number, vehicle_id in enumerate(vehicle_ids)
    )
    finish(_reset(*others, AgentConfig(vehicle_params=params)).step([Order(STOP)], 0.0))


def warm_up() -> None:
    """Those of the camera, the physics and every built-in vehicle."""
    _step(Catalog().vehicles, {})


@contextlib.contextmanager
def warming_up(*, plays_at_once: bool) -> Iterator[None]:
    """`warm_up` after a server's own first reset. On a first run, a second process shares the work.

    Unless the server plays at once, it then waits only for the kernels of a first frame.
    """
    with watching_compiles(_hurry) as compiled:
        try:
            yield
            _reset(AgentConfig())
            if plays_at_once or not compiled:
                warm_up()
        finally:
            gc.enable()


def _hurry() -> None:
    gc.disable()  # walking the compiler's objects again and again takes a sixth of the time
    if usable_cores() > 1:
        quiet = subprocess.DEVNULL
        command = [sys.executable, "-P", "-m", __name__]
        helper = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet)
        threading.Thread(target=helper.wait, daemon=True).start()


def _end_with_the_server() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    gc.disable()
    _step([], _BLIND)
    for last in reversed(Catalog().vehicles):
        _step([last], _BLIND)
