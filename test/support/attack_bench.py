"""Attacks on a few nodes with one plain service, without a world."""

import json
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType

from uavsim.behavior import Capability, Location, TransportMessage
from uavsim.behavior.attacks.attack import Attack
from uavsim.behavior.attacks.labelling import Labeller
from uavsim.behavior.attacks.schema import AttackFile
from uavsim.behavior.framework.manager import BehaviorManager, Reports
from uavsim.behavior.reception import Reception
from uavsim.files.document import parse_document, validated


@dataclass(frozen=True)
class Note:
    number: int
    points: tuple[Location, ...] = (Location(1.0, 2.0), Location(3.0, 4.0))


class Talker:
    """Sends one numbered note a tick. Its state is whatever `fields` holds."""

    service_type, priority = "talker", 1

    def __init__(self):
        self.number, self.fields, self.payload, self.copies = 0, {}, None, 1

    @property
    def capability_bindings(self):
        return {Capability.REQUEST_SUBMIT: self.speak, Capability.STATE_OBSERVE: self.get_state}

    def on_attach(self, owner):
        self.owner_id = owner.id

    def speak(self):
        payload = self.payload or Note(self.number)
        return (
            TransportMessage(self.owner_id, "talker", "other", "talker", payload),
        ) * self.copies

    def process(self, messages):
        self.number += 1
        return self.speak()

    def get_state(self):
        return MappingProxyType({"owner_id": self.owner_id, **self.fields})

    def on_detach(self):
        pass


def at(tick, verb="gte"):
    """The bench's ticks count from 1, and are 0.05 s long."""
    return {"source": {"kind": "time"}, "verb": verb, "value": tick / 20}


def stage(kind="dropper", until=None, **more):
    stop = {"stage_stop_trigger": at(until)} if until else {}
    return {"id": kind, "type": kind, "capabilities": ["request.submit"], **stop, **more}


def attack(*stages, **more):
    targets = {"source": {"field": "owner_id"}}
    return {"name": "test", "start_trigger": at(1), "targets": targets, "stages": stages, **more}


class Bench:
    def __init__(self, *attacks, nodes=("cav-1",), seed=1):
        files = (json.dumps({"attack": one}).encode() for one in attacks)
        specs = (validated(AttackFile, parse_document(one, Path("a.json"))) for one in files)
        self.labeller = Labeller(Reception(is_signed=True))
        self.attacks = [Attack(spec.attack, seed, self.labeller) for spec in specs]
        self.attack, self.nodes, self.ticks = self.attacks[0], {}, 0
        for name in nodes:
            self.join(name)

    def join(self, name):
        def failure(node_id, service_type, error):
            raise error

        reports = Reports(failure, print, {}, print, self.labeller.trace)
        node = self.nodes[name] = BehaviorManager(name, reports)
        node.node_type = "rsu" if name.startswith("rsu") else "vehicle"
        node.attach([Talker()])

    def talker(self, name="cav-1"):
        return self.nodes[name].services["talker"]

    def tick(self):
        """What each node sent."""
        self.ticks += 1
        for node in self.nodes.values():
            node.time_s = self.ticks / 20
        sent = {name: node.update_behavior_services(()) for name, node in self.nodes.items()}
        for one in self.attacks:
            one.update(5 * self.ticks, self.nodes)
        return sent

    def numbers(self, ticks):
        """Those that cav-1 sent, tick by tick."""
        return [[one.payload.number for one in self.tick()["cav-1"]] for _ in range(ticks)]

    def silent(self):
        return [name for name, sent in self.tick().items() if not sent]
