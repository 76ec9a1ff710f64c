"""An arbiter for each vehicle of a scene, whose choice is written to the simulation's commands."""

import math
from collections.abc import Iterable, Mapping

from uavsim.scenario.runtime.arbiter import ACCESSORIES, IDLE_STEP, STEP, Arbiter, CommandSource
from uavsim.scenario.runtime.schedule import Row
from uavsim.sim.command import STOP, Command, Values
from uavsim.sim.records import FIRST_CHANNEL, FORWARD_MPS
from uavsim.sim.simulation import Simulation


class Arbiters(dict[int, Arbiter[Row]]):
    """By the vehicle's number in the simulation."""

    def __init__(self, simulation: Simulation, agents: Iterable[int]) -> None:
        super().__init__((agent, Arbiter()) for agent in agents)
        self._simulation = simulation
        self._lapsing: set[int] = set()
        self.is_latched = False
        self.taken: tuple[int, ...] = ()  # replaced whole, since other threads read it

    def offer(
        self, agent: int, source: CommandSource, row: Row | None, lapses_at_s: float = math.inf
    ) -> None:
        if agent not in self:  # an environment drives it
            return
        self[agent].offer(source, row, lapses_at_s)
        if lapses_at_s < math.inf:
            self._lapsing.add(agent)
        self._apply(agent)

    def offer_step(self, agent: int, row: Row | None, has_controller: bool) -> None:
        idle = None
        if row is not None and has_controller:
            accessories = self._simulation.model_of(agent).accessory_columns
            others = (value for column, value in enumerate(row) if column not in accessories)
            # Idle: throttle, steer and brake are 0, and no twist or other channel is given.
            if not any(row[:FORWARD_MPS]) and sum(not math.isnan(v) for v in others) == FORWARD_MPS:
                stop = self._simulation.encode(agent, STOP)
                idle = stop[:FIRST_CHANNEL] + row[FIRST_CHANNEL:]
        self[agent].offer(IDLE_STEP, idle)
        self.offer(agent, STEP, None if idle else row)

    def set_accessories(self, agent: int, extensions: Values) -> None:
        row = self._simulation.encode(agent, STOP)
        wanted = self._simulation.encode(agent, Command(extensions=extensions))
        before = self[agent].inputs().get(ACCESSORIES, row)
        for column in self._simulation.model_of(agent).accessory_columns:
            row[column] = before[column] if math.isnan(wanted[column]) else wanted[column]
        self.offer(agent, ACCESSORIES, row)

    def set_taken(self, agent: int, is_taken: bool) -> None:
        if self[agent].is_taken != is_taken:
            self[agent].is_taken = is_taken
            self._list_taken()
            self._apply(agent)

    def _list_taken(self) -> None:
        self.taken = tuple(agent for agent, arbiter in self.items() if arbiter.is_taken)

    def expire(self, now_s: float) -> None:
        for agent in self._lapsing:
            self[agent].expire(now_s)
            self._apply(agent)

    def latch(self, emergency_stop: bool) -> None:
        self.is_latched = emergency_stop
        for agent, arbiter in self.items():
            arbiter.latch(emergency_stop)
            self._apply(agent)

    def apply_choices(self) -> None:
        for agent in self:
            self._apply(agent)

    def renumber(self, bodies: Mapping[int, int]) -> None:
        """After `Simulation.replace_agents`. A newcomer gets an arbiter with no input."""
        kept = {bodies[agent]: one for agent, one in self.items() if agent in bodies}
        self.clear()
        for agent in range(len(self._simulation.agents)):
            self[agent] = kept.get(agent) or Arbiter()
            self[agent].latch(self.is_latched)
            self.fit(self[agent].inputs().values())
        self._lapsing = {bodies[agent] for agent in self._lapsing if agent in bodies}
        self._list_taken()

    def fit(self, rows: Iterable[Row]) -> None:
        """A row of commands is as long as the vehicle with the most channels needs."""
        columns = self._simulation.commands.shape[1]
        for row in rows:
            row[:] = (row + [math.nan] * columns)[:columns]

    def _apply(self, agent: int) -> None:
        arbiter, commands = self[agent], self._simulation.commands
        _, row = arbiter.choice()
        if row is None:
            self._simulation.halt(agent)
            return
        commands[agent] = row
        if arbiter.has_several:
            for _, other in sorted(arbiter.inputs().items()):
                for column in self._simulation.model_of(agent).accessory_columns:
                    if not math.isnan(other[column]):
                        commands[agent, column] = other[column]
