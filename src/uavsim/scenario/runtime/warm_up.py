"""Loading, or on a first run compiling, the kernels before a client has to wait for them."""

from uavsim.scenario.runtime.core import Runtime
from uavsim.scenario.runtime.scheduler import finish
from uavsim.sim.catalog import Catalog
from uavsim.sim.command import STOP, Order
from uavsim.sim.config import AgentConfig, SceneConfig


def warm_up() -> None:
    """Built-in vehicles only: a broken plugin must not keep the runtime from starting."""
    catalog = Catalog()
    agents = tuple(
        AgentConfig(vehicle_id=vehicle_id, track_params={"spawn.position": f"{10 * number},50"})
        for number, vehicle_id in enumerate(catalog.vehicles)
    )
    runtime = Runtime(catalog)
    runtime.reset(
        SceneConfig(track_id="track.cardboard_corridor.v1", agents=(*agents, AgentConfig()))
    )
    finish(runtime.step([Order(STOP)], 0.0))
