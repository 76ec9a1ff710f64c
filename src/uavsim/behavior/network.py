"""Every node of an episode, the radio between them, and the attacks on them."""

import contextlib
import logging
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from uavsim.behavior.attacks.attack import Attack
from uavsim.behavior.attacks.schema import MOST_ATTACKS, AttackSpec, read_attacks
from uavsim.behavior.driving.road import Road
from uavsim.behavior.exchange import (
    BehaviorInput,
    BehaviorOutput,
    BehaviorSetup,
    NodeCommand,
    Sighting,
)
from uavsim.behavior.framework.factory import ServiceFactory, factories
from uavsim.behavior.framework.manager import Reports
from uavsim.behavior.framework.owners import Owner, RSUManager, VehicleManager
from uavsim.behavior.framework.params import RadioParams
from uavsim.behavior.located import Location
from uavsim.behavior.radio import Radio
from uavsim.errors import InputError, describe, quoted

_log = logging.getLogger(__name__)
KEPT_FAILURES = 1000


class Failure(NamedTuple):
    time_s: float
    node_id: str
    service_type: str
    error: str


class Network:
    """Making one checks the whole setup. Services are attached from the first tick on."""

    def __init__(self, setup: BehaviorSetup) -> None:
        self.setup, config = setup, setup.config
        self.road = Road(setup)
        self.nodes: dict[str, Owner] = {}
        self.radio = Radio(RadioParams.parse(config.params), setup.seed, self.nodes)
        self.attacks = [Attack(spec, setup.seed) for spec in read_attacks(config.attacks)]
        self.failures: deque[Failure] = deque(maxlen=KEPT_FAILURES)
        self.counts: dict[str, float] = {}
        self._reports = Reports(self._note_failure, self.radio.note_undeliverable, self.counts)
        self._base = factories(config.base_services, config.params)
        own = {cav.node_id: config.services_of(cav) for cav in config.cavs}
        own |= {rsu.node_id: rsu.services for rsu in config.rsus}
        if len(own) < len(config.cavs) + len(config.rsus):
            raise InputError("Two vehicles or two RSUs have the same id.")
        made = {listed: factories(listed, config.params) for listed in set(own.values())}
        self._factories = {node_id: made[listed] for node_id, listed in own.items()}
        self._vehicles: dict[str, VehicleManager] = {}
        self._rsus = [self._rsu(number) for number in range(len(config.rsus))]
        self._last: BehaviorOutput | None = None
        self.sightings: Sequence[Sighting] = ()

    def _rsu(self, number: int) -> RSUManager:
        setup = self.setup
        node_id, _, position_m = setup.config.rsus[number]
        if position_m is None and number >= len(setup.junctions):
            raise InputError(f"{node_id} needs a position: no junction is left for it.", node_id)
        rsu = RSUManager(node_id, self._reports, self.road, setup.seed)
        rsu.location = Location(*(position_m or setup.junctions[number][:2]))
        return rsu

    def answer(self, inputs: BehaviorInput) -> BehaviorOutput:
        """Run a tick: vehicles, then RSUs, then attacks. A repeated question is not run again."""
        if self._last and inputs.tick <= self._last.tick:
            return self._last
        self.sightings = inputs.sightings
        self.road.update(inputs.tick, inputs.sightings)
        if self._last is None:
            for rsu in self._rsus:
                self._join(rsu)
        self._follow_arrivals()
        inboxes = self.radio.deliver(inputs.tick)
        owners: Sequence[Owner] = (*self._vehicles.values(), *self._rsus)
        for node in owners:
            if outgoing := node.update_behavior_services(inboxes.get(node.id, ())):
                self.radio.send(node, outgoing)
        commands = tuple(NodeCommand(*command) for command in self.road.twists())
        for attack in self.attacks:
            attack.update(inputs.tick, self.nodes)
        self._last = BehaviorOutput(inputs.episode, inputs.tick, commands)
        return self._last

    @property
    def tick(self) -> int:
        """The last that was run."""
        return self._last.tick if self._last else 0

    def attack_named(self, name: str) -> Attack | None:
        return next((attack for attack in self.attacks if attack.name == name), None)

    def start_attack(self, spec: AttackSpec) -> Attack:
        """Now, whatever its triggers say. One of a new name joins the episode's attacks."""
        if (attack := self.attack_named(spec.name)) is None:
            if len(self.attacks) >= MOST_ATTACKS:
                raise InputError(f"The scene has {MOST_ATTACKS} attacks, which is the limit.")
            self.attacks.append(attack := Attack(spec, self.setup.seed))
        attack.start(self.tick, self.nodes)
        return attack

    def stop_attack(self, name: str) -> Attack:
        if (attack := self.attack_named(name)) is None:
            raise InputError(f"The scene has no attack called {quoted(name)}.")
        attack.stop()
        return attack

    def _follow_arrivals(self) -> None:
        planners = self.road.planners
        if self._vehicles.keys() == planners.keys():
            return
        for node_id in [node_id for node_id in self._vehicles if node_id not in planners]:
            self._leave(self._vehicles.pop(node_id))
        for node_id, planner in planners.items():
            if node_id not in self._vehicles:
                self._vehicles[node_id] = vehicle = VehicleManager(
                    node_id, self._reports, self.road, self.setup.seed, planner
                )
                self._join(vehicle)

    def _join(self, node: Owner) -> None:
        self.nodes[node.id] = node
        own: Sequence[ServiceFactory] = self._factories.get(node.id, self._base)
        services = []
        for factory in own:
            try:
                services.append(factory.make())
            except Exception as error:
                node.fail(factory.service_type, error)
                return
        node.attach(services)

    def _leave(self, node: Owner) -> None:
        for attack in self.attacks:
            attack.release(node.id)
        self.nodes.pop(node.id, None)
        self.radio.forget(node.id)
        with contextlib.suppress(Exception):  # each one was reported
            node.detach()

    def close(self) -> None:
        for attack in self.attacks:
            attack.close()
        for node in reversed(list(self.nodes.values())):
            self._leave(node)

    def _note_failure(self, node_id: str, service_type: str, error: Exception) -> None:
        failure = Failure(self.road.time_s, node_id, service_type, describe(error))
        if not any(failure[2:] == earlier[2:] for earlier in self.failures):
            _log.error("at %.2f s on %s, service %s failed: %s", *failure)
        self.failures.append(failure)
