import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pytest

from support.services import Puppet, network_of, own_registry, started
from support.traffic import run_for
from uavsim.behavior import (
    BehaviorServiceRegistry,
    Capability,
    CapabilityBindings,
    Location,
    TransportMessage,
)
from uavsim.behavior.framework.arguments import typed
from uavsim.errors import InputError
from uavsim.scenario.format.overrides import parse_overrides
from uavsim.sim.catalog import Catalog

DEFAULTS = ["self_informer", "default_movement_request", "movement_controller"]
AIM = ["self_informer", "aim_client", "movement_controller"]

TOP_LEVEL = """
behavior_services:
  - type: self_informer
  - type: aim_client
    debug: true
  - type: movement_controller
"""
VEHICLE_BASE = """
vehicle_base:
  behavior_services:
    - type: self_informer
    - type: movement_controller
"""
NODE_LISTS = """
scenario:
  rsu_list:
    - id: 1
      behavior_services:
        - type: aim_server
          priority: 1

  single_cav_list:
    - id: 100
      behavior_services:
        - type: self_informer
        - type: aim_client
          debug: true
        - type: movement_controller
"""


@dataclass(frozen=True)
class ExampleServiceState:
    heard: int


class ExampleService:
    """The recommended skeleton, with its helpers filled in."""

    service_type = "example_service"
    priority = 50

    @property
    def capability_bindings(self) -> CapabilityBindings:
        return {
            Capability.REQUEST_OBSERVE: self._observe_requests,
            Capability.RESPONSE_SUBMIT: self._build_responses,
            Capability.STATE_OBSERVE: self.get_state,
        }

    def __init__(self, priority: int = 50, **config: Any) -> None:
        self.priority = priority
        self._owner_ref = None
        self._runtime_state = None
        self.config = config

    def on_attach(self, owner: Any) -> None:
        self._owner_ref = weakref.ref(owner)

    def get_state(self) -> ExampleServiceState:
        return ExampleServiceState(self._runtime_state)

    def process(
        self, messages: Sequence[TransportMessage[str]]
    ) -> tuple[TransportMessage[str], ...]:
        observed = self._observe_requests(messages)
        self._update_runtime_state(observed)
        return self._build_responses(observed)

    def on_detach(self) -> None:
        self._owner_ref = None

    def _observe_requests(self, messages):
        return tuple(one for one in messages if one.payload == "ping")

    def _update_runtime_state(self, observed):
        self._runtime_state = (self._runtime_state or 0) + len(observed)

    def _build_responses(self, observed):
        name = self.service_type
        return (TransportMessage(self._owner_ref().id, name, "broadcast", name, "ping"),)


class Tuned(Puppet):
    service_type = "tuned"

    def __init__(self, gain: float = 1.0, label="", count=1, goal: Location | None = None):
        super().__init__("tuned")
        self.arguments = gain, label, count, goal
        if gain < 0:
            raise ValueError("the gain is negative")


@pytest.fixture(autouse=True)
def _services(monkeypatch):
    own_registry(monkeypatch)
    BehaviorServiceRegistry.register(ExampleService)
    BehaviorServiceRegistry.register(Tuned)


def nodes_of(folder, text, **settings):
    runtime = started(folder, text, **settings)
    assert run_for(runtime, 0.2)["service_failures"] == []
    return network_of(runtime).nodes


def types_of(nodes):
    return {name: list(node.services) for name, node in nodes.items()}


@pytest.mark.parametrize(
    ("text", "services"),
    [
        (TOP_LEVEL, {"ego": AIM}),
        (VEHICLE_BASE, {"ego": ["self_informer", "movement_controller"]}),
        (NODE_LISTS, {"rsu-1": ["aim_server"], "cav-100": AIM}),
        ("behavior_services: {}", {"ego": DEFAULTS}),
        ("behavior_services: []", {"ego": []}),
        ("behavior_services: [movement_controller, self_informer]", {"ego": DEFAULTS[::2]}),
        ("behavior_services:\n  tuned:\n", {"ego": [*DEFAULTS[:2], "tuned", DEFAULTS[2]]}),
        ("behavior_services: {tuned: {priority: 0}}", {"ego": ["tuned", *DEFAULTS]}),
    ],
)
def test_each_form_gives_its_services(tmp_path, text, services):
    assert types_of(nodes_of(tmp_path, text)) == services


def test_the_listed_car_crosses_on_a_reservation(tmp_path):
    runtime = started(tmp_path, NODE_LISTS)
    assert run_for(runtime, 25)["vehicles"]["through"] == 1
    assert network_of(runtime).nodes["rsu-1"].services["aim_server"].priority == 1


def test_the_skeleton_runs_on_a_vehicle_and_an_rsu(tmp_path):
    nodes = nodes_of(
        tmp_path,
        """
        behavior_services:
          - {type: example_service, rate: 0.5, loud: yes, name: north, more: {list: [1, x]}}
        scenario:
          rsu_list: [{id: 1, position: [3, 4], behavior_services: {example_service: }}]
        """,
    )
    config = nodes["ego"].services["example_service"].config
    assert config == {"rate": 0.5, "loud": True, "name": "north", "more": {"list": [1, "x"]}}
    assert nodes["rsu-1"].location == (3, 4, 0)
    for node in nodes.values():
        assert node.behavior_service_states["example_service"].heard == 3


def test_mappings_merge_through_includes_and_lists_replace(tmp_path):
    (tmp_path / "base.yaml").write_text("behavior_services: [{type: tuned, gain: 2, label: 007}]")
    nodes = nodes_of(
        tmp_path,
        """
        include: base.yaml
        vehicle_base: {behavior_services: {tuned: {count: 2.5}}}
        scenario:
          single_cav_list:
            - {id: 1}
            - {id: 2, behavior_services: {tuned: {gain: 3}, self_informer: {}}}
            - {id: cav-3, behavior_services: [tuned]}
        """,
    )
    assert {name: node.services["tuned"].arguments for name, node in nodes.items()} == {
        "cav-1": (2.0, "007", 2.5, None),
        "cav-2": (3.0, "007", 2.5, None),
        "cav-3": (1.0, "", 1, None),
    }
    assert types_of(nodes)["cav-2"] == ["self_informer", "tuned"]


def test_an_override_wins_and_a_blank_one_means_the_default(tmp_path):
    given = ["services.tuned.gain=4", "services.tuned.goal=1, 2", "services.tuned.count="]
    overrides = parse_overrides(given, Catalog())
    nodes = nodes_of(tmp_path, "behavior_services: {tuned: {gain: 2, count: 5}}", **overrides)
    assert nodes["ego"].services["tuned"].arguments == (4.0, "", 1, Location(1, 2))


@pytest.mark.parametrize(
    ("override", "said"),
    [
        ("services.tuned.volume=1", "no argument. It takes gain"),
        ("services.tund.gain=1", "Did you mean 'tuned'"),
        ("services.tuned.gain=1,5", "gain: should be a valid number"),
        ("services.tuned=1", "TYPE.ARGUMENT"),
        ("radio.loss=2", "radio.loss"),
    ],
)
def test_a_wrong_override_is_refused(override, said):
    with pytest.raises(InputError, match=said):
        parse_overrides([override], Catalog())


@pytest.mark.parametrize(
    ("hint", "text", "value"),
    [
        (bool, "Off", False),
        (str, "no", "no"),
        (float, "1e-3", 0.001),
        (Literal[1, 2], "2", 2),
        (list[int], "[1, 2]", [1, 2]),
        (list, "1,x", [1, "x"]),
        (dict[str, Any] | None, {"7": "7"}, {"7": 7}),
        (dict[str, str], {"a": "7"}, {"a": "7"}),
        (Any, "1,5", "1,5"),
    ],
)
def test_text_becomes_what_the_annotation_says(hint, text, value):
    assert repr(typed(hint, text, "argument")) == repr(value)


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("behavior_services:\n- tuned\n- type: aim_clent", 3, "Did you mean 'aim_client'"),
        ("behavior_services:\n- tuned\n- tuned", 3, "given twice"),
        ("behavior_services:\n- priority: 1", 2, "needs a `type`"),
        ("behavior_services:\n- type: tuned\n  gian: 1", 3, "no argument. Did you mean .gain"),
        ("behavior_services:\n- type: tuned\n  gain: nan", 3, "finite"),
        ("behavior_services:\n- type: tuned\n  priority: 1.5", 3, "valid integer"),
        ("behavior_services:\n- self_informer\n- {type: tuned, gain: -1}", 3, "is negative"),
        ("behavior_services:\n  tuned: 3", 2, "should be a mapping"),
        ("seed: 1\nbehavior_services: tuned", 2, "a list or a mapping"),
        ("seed: 1\nbehaviour_services: []", 2, "Did you mean 'behavior_services'"),
        ("behavior_services: []\nvehicle_base:\n  behavior_services: []", 3, "keep one"),
        ("radio:\n  loss: 30", 2, "radio.loss"),
        ("radio:\n  rnage_m: 30", 2, "Did you mean 'radio.range_m'"),
        ("scenario:\n  rsu_list:\n  - id: 1\n  - id: rsu-1", 4, "given twice"),
        ("scenario:\n  rsu_list:\n  - id: 1\n  - id: 2", 4, "needs a position"),
        ("scenario:\n  single_cav_list:\n  - {id: 1, from: up}", 3, "should be one of"),
        ("scenario:\n  single_cav_list:\n  - {id: 1, agent_id: bob}", 3, "no agent is named"),
        ("behavior_services: {}\nagents: {vehicles: [{agentId: broadcast}]}", 2, "cannot be named"),
    ],
)
def test_an_error_gives_the_file_and_the_line(tmp_path, text, line, said):
    with pytest.raises(InputError, match=rf"scene\.yaml:{line}: .*{said}"):
        started(tmp_path, text)
