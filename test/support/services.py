"""A service whose every step a test dictates, and a network of RSUs to run it on."""

import textwrap

from support.participants import behavior_of
from support.traffic import junction
from uavsim.behavior import BehaviorServiceRegistry, ServiceState, TransportMessage
from uavsim.behavior.config import BehaviorConfig, RsuConfig
from uavsim.behavior.exchange import PERIOD_TICKS, BehaviorInput, BehaviorSetup
from uavsim.behavior.network import Network


class Puppet:
    """`script` gets the service and returns what it sends. `calls` may be shared."""

    def __init__(self, service_type="puppet", priority=50, calls=None, fails_in="", script=None):
        self.service_type, self.priority, self.capability_bindings = service_type, priority, {}
        self.calls, self.fails_in, self.script = [] if calls is None else calls, fails_in, script
        self.outbox, self.inboxes = [], []

    def _call(self, hook):
        self.calls.append((hook, self.service_type))
        if hook == self.fails_in:
            raise RuntimeError(f"{self.service_type} broke")

    def say(self, node, service, payload="hello", claims=None):
        sender = claims or self.owner.id
        self.outbox.append(TransportMessage(sender, self.service_type, node, service, payload))

    @property
    def heard(self):
        return [[message.payload for message in inbox] for inbox in self.inboxes]

    def on_attach(self, owner):
        self.owner = owner
        self._call("attach")

    def process(self, messages):
        self._call("process")
        self.inboxes.append(messages)
        sent, self.outbox = self.outbox, []
        return self.script(self) if self.script else sent

    def get_state(self):
        return ServiceState(self.service_type, self.owner.id)

    def on_detach(self):
        self._call("detach")


class Roadside:
    """RSUs with no services yet, each at its keyword's distance east."""

    def __init__(self, radio=None, seed=1, **east_m):
        rsus = tuple(RsuConfig(name, (), (at_m, 0.0, 0.0)) for name, at_m in east_m.items())
        params = {f"radio.{key}": str(value) for key, value in (radio or {}).items()}
        config = BehaviorConfig(rsus=rsus, params=params)
        self.network, self._tick = Network(BehaviorSetup(1, seed, config, (), (), None)), 0
        self.tick()
        self.nodes, self.counts = self.network.nodes, self.network.radio.counts

    def put(self, node, *names):
        services = [Puppet(name) for name in names]
        self.nodes[node].attach(services)
        return services

    def tick(self, times=1):
        for _ in range(times):
            self.network.answer(BehaviorInput(1, self._tick, ()))
            self._tick += PERIOD_TICKS


def own_registry(monkeypatch):
    """What a test registers is gone after it."""
    BehaviorServiceRegistry.names()
    monkeypatch.setattr(BehaviorServiceRegistry, "_classes", {**BehaviorServiceRegistry._classes})


def started(folder, text, seed=1, **settings):
    file = folder / "scene.yaml"
    file.write_text(textwrap.dedent(text).lstrip("\n"))
    return junction(file, seed, **settings)


def network_of(runtime):
    return behavior_of(runtime.scene).network
