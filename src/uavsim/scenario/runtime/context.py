"""A scene as its participants see it, and the transport that places their responders."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple, Protocol, TypeVar

from uavsim.scenario.controller import ControllerFactory
from uavsim.scenario.runtime.observer import Observer
from uavsim.scenario.runtime.scene_arbiters import Arbiters
from uavsim.scenario.runtime.schedule import Row, Schedule
from uavsim.sim.config import SceneConfig
from uavsim.sim.simulation import Simulation
from uavsim.sim.specs import VehicleSpec

Hosted = TypeVar("Hosted")


class Transport(Protocol):
    """Decides where the code that answers a participant runs."""

    def host(self, make: Callable[[], Hosted]) -> Hosted | None:
        """`make()` if it runs here. None if whoever runs the scene carries the questions."""


class LocalTransport:
    """Everything runs in this process, and answers at once."""

    def host(self, make: Callable[[], Hosted]) -> Hosted:
        return make()


class RemoteTransport:
    """Responders run in other processes, such as the nodes of the ROS 2 graph."""

    def host(self, make: Callable[[], Hosted]) -> None:
        return None


class Hosting(NamedTuple):
    """Where responders run. The controllers in `controllers` always run in this process."""

    transport: Transport
    controllers: Mapping[str, ControllerFactory]


class SceneContext:
    """One scene in a simulation. A batch of environments has many in the same simulation.

    Attributes:
        members: The scene's agents, by their numbers in the simulation.
        pool: The last of them: spare vehicles, which a subsystem moves on and off the scene.
        learners: Those that an environment drives. They have no arbiter, and obey no participant.
        is_held: Whether automation waits for Play, as it does after an emergency stop.
    """

    def __init__(
        self,
        config: SceneConfig,
        simulation: Simulation,
        observer: Observer,
        episode: int,
        hosting: Hosting,
        members: range,
        pool_size: int,
        primary: int,
        learners: Collection[int] = (),
    ) -> None:
        self.config, self.simulation, self.observer = config, simulation, observer
        self.episode, self.primary, self.learners = episode, primary, learners
        self.transport, self.controllers = hosting
        self.arbiters = Arbiters(simulation, (n for n in members if n not in learners))
        self.schedule = Schedule()
        self.is_held = False
        self._number(members, pool_size)

    def _number(self, members: range, pool_size: int) -> None:
        self.members, self.pool = members, members[len(members) - pool_size :]
        self.index_of = {self.simulation.agents[index].agent_id: index for index in members}

    @property
    def own(self) -> range:
        """The agents that are not in the pool."""
        return range(self.members.start, self.pool.start)

    def world_of(self, agent: int) -> int:
        """The number of the agent's world in the simulation."""
        return int(self.simulation.state.world_of[agent])

    @property
    def shares_one_world(self) -> bool:
        """False if each agent has a world of its own."""
        return len(set(self.simulation.state.world_of[self.members].tolist())) <= 1

    def with_profile(self, profile: str) -> dict[int, VehicleSpec]:
        """The agents whose `controller.profile` names this driver. Learners have none."""
        vehicles = self.simulation.vehicles
        return {
            index: vehicles[index]
            for index in self.own
            if vehicles[index].agent.driver.profile == profile and index not in self.learners
        }

    def offer_step(self, agent: int, row: Row | None) -> None:
        """Offer a step's command. An idle one leaves an agent to whatever else drives it."""
        self.arbiters.offer_step(agent, row, agent in self.schedule.driven_agents)
