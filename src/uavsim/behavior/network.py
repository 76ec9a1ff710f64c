"""Every node of an episode, the radio between them, and the attacks on them."""

import contextlib
import logging
from collections import deque
from collections.abc import Collection, Sequence
from types import SimpleNamespace
from typing import NamedTuple

from uavsim.behavior.attacks import taps
from uavsim.behavior.attacks.attack import Attack
from uavsim.behavior.attacks.labelling import Labeller
from uavsim.behavior.attacks.schema import MOST_ATTACKS, AttackSpec, read_attacks
from uavsim.behavior.driving.road import Road
from uavsim.behavior.exchange import (
    BehaviorInput,
    BehaviorOutput,
    BehaviorSetup,
    Sighting,
)
from uavsim.behavior.framework.factory import ServiceFactory, factories
from uavsim.behavior.framework.manager import Reports
from uavsim.behavior.framework.owners import Owner, RSUManager, VehicleManager
from uavsim.behavior.framework.params import RadioParams
from uavsim.behavior.framework.perception import Perception
from uavsim.behavior.framework.registry import BehaviorServiceRegistry
from uavsim.behavior.located import Location
from uavsim.behavior.radio import Radio
from uavsim.behavior.reception import Reception
from uavsim.errors import InputError, describe, quoted
from uavsim.files.object_state import (
    Json,
    load_objects,
    load_state,
    refusing_damage,
    save_objects,
    save_state,
)
from uavsim.params import dotted

_log = logging.getLogger(__name__)
KEPT_FAILURES = 1000
# Not all of the package: a snapshot must not make an object that reads files.
_OWN = (
    "attacks config defence_scores driving exchange framework grid located network radio"
    " reception services vehicle_build"
)
_STORED_CLASSES = (
    *(f"uavsim.behavior.{name}" for name in _OWN.split()),
    "uavsim.geometry",
    "uavsim.sim.randomness",
    "uavsim.sim.world.junctions",
)


class Failure(NamedTuple):
    """An error that a service raised."""

    time_s: float
    node_id: str
    service_type: str
    error: str


def _allowed() -> list[str | type]:
    """With every registered service, since a message may outlast its sender."""
    return [*_STORED_CLASSES, *map(BehaviorServiceRegistry.get, BehaviorServiceRegistry.names())]


class Network:
    """Runs the services of every vehicle and roadside unit, one tick at a time.

    Making one checks the whole setup. Services are attached from the first tick on.
    """

    unsaved = ("setup", "counts", "_reports", "_base", "_factories", "_labeller", "_attacker")

    def __init__(self, setup: BehaviorSetup) -> None:
        self.setup, config = setup, setup.config
        self.road = Road(setup)
        self._sensors = Perception(setup, self.road)
        self.nodes: dict[str, Owner] = {}
        radio = RadioParams.parse(config.params)
        self.radio, self.reception = Radio(radio, setup.seed, self.nodes), Reception(radio.signed)
        self._labeller, self._attacker = Labeller(self.reception), radio.attacker
        self.attacks: list[Attack] = []
        for spec in read_attacks(config.attacks):
            self._add_attack(spec)
        self.failures: deque[Failure] = deque(maxlen=KEPT_FAILURES)
        self.counts: dict[str, float] = {}
        self._reports = Reports(
            self._note_failure,
            self.radio.note_undeliverable,
            self.counts,
            self.reception.judge,
            self._labeller.trace,
        )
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
        node_id, _, position_m, _ = setup.config.rsus[number]
        if position_m is None and number >= len(setup.junctions):
            raise InputError(f"{node_id} needs a position: no junction is left for it.", node_id)
        rsu = RSUManager(node_id, self._reports, self.road, self._sensors, setup.seed)
        rsu.location = Location(*(position_m or setup.junctions[number][:2]))
        return rsu

    def answer(self, inputs: BehaviorInput) -> BehaviorOutput:
        """Run a tick: vehicles, then RSUs, then attacks. A repeated question is not run again."""
        if self._last and inputs.tick <= self._last.tick:
            return self._last._replace(episode=inputs.episode)
        self.sightings = inputs.sightings
        self.road.update(inputs.tick, inputs.sightings)
        if self._last is None:
            for rsu in self._rsus:
                self._join(rsu)
        self._follow_arrivals()
        inboxes = self.reception.open(inputs.tick, self.radio.deliver(inputs.tick))
        owners: Sequence[Owner] = (*self._vehicles.values(), *self._rsus)
        for node in owners:
            if outgoing := node.update_behavior_services(inboxes.get(node.id, ())):
                self.radio.send(node, outgoing)
        self.reception.close()
        commands = self.road.commands()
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
        attack = self.attack_named(spec.name) or self._add_attack(spec)
        attack.start(self.tick, self.nodes)
        return attack

    def _add_attack(self, spec: AttackSpec) -> Attack:
        if len(self.attacks) >= MOST_ATTACKS:
            raise InputError(f"The scene has {MOST_ATTACKS} attacks, which is the limit.")
        self.attacks.append(attack := Attack(spec, self.setup.seed, self._labeller, self._attacker))
        return attack

    def stop_attack(self, name: str) -> Attack:
        if (attack := self.attack_named(name)) is None:
            raise InputError(f"The scene has no attack called {quoted(name)}.")
        attack.stop()
        return attack

    def save(self) -> Json:
        """The nodes, their services, the radio and the attacks, for a snapshot."""
        wrappings = [run.wrappings[tap] for one in self.attacks for run, tap in one.all_taps()]
        added = self.attacks[len(self.setup.config.attacks) :]
        outline = SimpleNamespace(
            tick=self.tick,
            sightings=self.sightings,
            services={
                name: [service.service_type for service in node.attached]
                for name, node in self.nodes.items()
            },
            added_attacks=[attack.spec.model_dump(exclude_unset=True) for attack in added],
            tap_positions=[one.position for one in wrappings],
            counts=self.counts,
        )
        with taps.lifted(wrappings):
            return {
                "outline": save_state(outline, allowed=_STORED_CLASSES),
                "state": save_objects(self._parts(), self._given(), _allowed()),
            }

    def load(self, saved: Json) -> None:
        """Take up what `save` returned, in a new network of the same setup but for its episode.

        Services are made and attached as on their first tick, and then given their saved state,
        which also replaces whatever `on_attach` did to their owners.
        """
        with refusing_damage():
            load_state(outline := SimpleNamespace(), saved["outline"], allowed=_STORED_CLASSES)
            for spec in outline.added_attacks:
                self._add_attack(AttackSpec.model_validate(spec))
            if outline.services:
                self.road.update(outline.tick, outline.sightings)
            rsus = {rsu.id: rsu for rsu in self._rsus}
            for node_id, service_types in outline.services.items():
                self._join(rsus.get(node_id) or self._vehicle(node_id), service_types)
            if self.failures:
                _, node_id, service_type, error = self.failures[0]
                raise InputError(f"{service_type} cannot be attached to {node_id} again: {error}")
            load_objects(self._parts(), saved["state"], self._given(), _allowed())
            self.counts.clear()
            self.counts.update(outline.counts)
            self._wrap_again(outline.tap_positions)

    def _wrap_again(self, positions: Sequence[int]) -> None:
        placed = [(attack, run, tap) for attack in self.attacks for run, tap in attack.all_taps()]
        for _, (attack, run, tap) in sorted(
            zip(positions, placed, strict=True), key=lambda one: one[0]
        ):
            attached = {one.service_type: one for one in self.nodes[tap.node_id].attached}
            tap.clock = lambda: self.road.time_s
            attack.wrap(run, tap, attached[tap.service_type])

    def _parts(self) -> dict[str, object]:
        """What is loaded in place, by names that are stored and that errors show."""
        parts: dict[str, object] = {"network": self, "road": self.road, "radio": self.radio}
        parts |= {f"planner of {name}": one for name, one in self.road.planners.items()}
        for node in (*self._rsus, *self._vehicles.values()):
            parts[f"node {node.id}"] = node
            parts |= {f"{node.id}'s service {one.service_type}": one for one in node.attached}
        for attack in self.attacks:
            parts[f"attack {attack.name}"] = attack
            parts |= {f"{attack.name}'s stage {run.spec.id}": run.stage for run in attack.runs}
        return parts

    def _given(self) -> dict[str, object]:
        """What follows from the setup. The planner of a car that has left may still be held."""
        road, build = self.road, self.setup.traffic_build
        given: dict[str, object] = {f"path of {n}": one.path for n, one in road.planners.items()}
        given["perception"] = self._sensors
        for number, crossing in enumerate(road.crossings):
            given |= {f"crossing {number}": crossing, f"junction {number}": crossing.junction}
            for index, lane in enumerate(crossing.junction.lanes):
                given[f"lane {number}.{index}"] = lane
                if build:
                    given[f"path {number}.{index}"] = crossing.path(index, build)
        for attack in self.attacks:
            given |= {dotted((attack.name, *place)): one for place, one in attack.spec.sources()}
        return given

    def _follow_arrivals(self) -> None:
        planners = self.road.planners
        if self._vehicles.keys() == planners.keys():
            return
        for node_id in [node_id for node_id in self._vehicles if node_id not in planners]:
            self._leave(self._vehicles.pop(node_id))
        for node_id, planner in planners.items():
            if planner.seen.is_connected and node_id not in self._vehicles:
                self._join(self._vehicle(node_id))

    def _vehicle(self, node_id: str) -> VehicleManager:
        planner = self.road.planners[node_id]
        self._vehicles[node_id] = vehicle = VehicleManager(
            node_id, self._reports, self.road, self._sensors, self.setup.seed, planner
        )
        return vehicle

    def _join(self, node: Owner, only: Collection[str] | None = None) -> None:
        self.nodes[node.id] = node
        own: Sequence[ServiceFactory] = self._factories.get(node.id, self._base)
        services = []
        for factory in own:
            if only is not None and factory.service_type not in only:
                continue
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
