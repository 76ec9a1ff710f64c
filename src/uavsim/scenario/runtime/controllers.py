"""The participant that asks with `ControlInput`s, and the controllers that a scenario declares."""

import functools
from collections.abc import Iterable, Iterator, Sequence

from uavsim.errors import InputError, quoted
from uavsim.scenario.controller import ControlInput, ControllerHost, ControlOutput
from uavsim.scenario.runtime.arbiter import Rank
from uavsim.scenario.runtime.context import SceneContext
from uavsim.scenario.runtime.participant import Participant, Question
from uavsim.scenario.runtime.schedule import MOST_CONTROLLERS, Slot, make_slot
from uavsim.sim.config import ControllerConfig
from uavsim.sim.reports import Percepts


class ControlParticipant(Participant):
    """Asks about all its due agents at once, and takes one `ControlOutput` for each."""

    gives_percepts = True

    def make_slot(self, config: ControllerConfig, rank: Rank = Rank.OUTSIDE_CONTROLLER) -> Slot:
        """A slot for the agent that `config` names, to be added to the schedule."""
        scene = self.scene
        agent = scene.index_of.get(config.agent_id) if config.agent_id else scene.primary
        if agent is None or not scene.members:
            problem = f"Controller {quoted(config.name)}: unknown agent {quoted(config.agent_id)}."
            raise InputError(problem, f"controllers.{config.name}")
        return make_slot(config, rank, agent, scene.world_of(agent))

    def inputs(self, due: Sequence[Slot]) -> list[ControlInput]:
        """The true state and the sensor readings of each slot's agent."""
        scene = self.scene
        simulation, observer = scene.simulation, scene.observer
        states = simulation.states([slot.agent for slot in due])
        return [
            ControlInput(
                scene.episode,
                simulation.agents[slot.agent].agent_id,
                state,
                int(simulation.state.bodies["waypoint"][slot.agent]),
                observer.target_m(slot.agent),
                observer.perception.percepts([slot.agent], slot.camera)[slot.agent]
                if self.gives_percepts
                else Percepts(),
            )
            for slot, state in zip(due, states, strict=True)
        ]

    def ask(self, due: Sequence[Slot]) -> Iterable[Question]:
        return (Question(self, due, self.inputs(due)),)

    def accept(self, outputs: Iterable[ControlOutput]) -> None:
        scene = self.scene
        for output in outputs:
            slot = scene.schedule.by_name.get((self.name, scene.index_of.get(output.agent_id, -1)))
            if slot and output.episode == scene.episode:
                self.command(slot, output.tick, output.command)


def declared_controllers(scene: SceneContext) -> Iterator[Participant]:
    """One participant for each name under `controllers:`, except those of learners."""
    configs = scene.config.controllers
    if len(configs) > MOST_CONTROLLERS:
        raise InputError(
            f"The scene has {len(configs)} controllers; the limit is {MOST_CONTROLLERS}."
        )
    by_name = {config.name: ControlParticipant(scene, config.name) for config in configs}
    slots = [by_name[config.name].make_slot(config) for config in configs]
    slots = [slot for slot in slots if slot.agent not in scene.learners]
    scene.schedule.add(slots)
    for name in dict.fromkeys(slot.source.name for slot in slots):
        if factory := scene.controllers.get(name):
            by_name[name].responder = ControllerHost(name, factory)
        else:
            scene.transport.host(functools.partial(_refuse_missing, name))
        yield by_name[name]


def _refuse_missing(name: str) -> None:
    cure = f"Load it with --controller {name}=FILE.py:CLASS."
    raise InputError(f"Controller {name!r} is not in this process. {cure}", f"controllers.{name}")
