"""Looking at a scene's behavior services and traffic, and switching its attacks."""

import functools
from typing import TYPE_CHECKING, NamedTuple

from uavsim.behavior.attacks.files import load_attack, shipped_attacks
from uavsim.behavior.attacks.schema import AttackSpec, read_attacks
from uavsim.behavior.monitor import NetworkMonitor, status_of
from uavsim.behavior.network import Network
from uavsim.behavior.picture import NO_V2X, AttackStatus, V2xPicture
from uavsim.errors import InputError, quoted
from uavsim.params import did_you_mean
from uavsim.scenario.runtime.declaration import operation

if TYPE_CHECKING:
    from uavsim.behavior.participant import BehaviorParticipant
    from uavsim.scenario.runtime.core import Runtime

NODE = "behavior_services"
RECENT_S = 60
_monitor_of = functools.lru_cache(maxsize=1)(NetworkMonitor)  # it listens from look to look


class TrafficFigures(NamedTuple):
    """Since the episode began, measured on the truth."""

    episode: int = 0
    tick: int = 0
    through: int = 0
    driving: int = 0
    standing: int = 0  # on the road
    waiting: int = 0  # to enter it
    collided: int = 0
    near_misses: int = 0
    throughput_vph: float = 0.0
    mean_delay_s: float = 0.0
    recent_throughput_vph: float = 0.0  # over the last `RECENT_S`
    recent_delay_s: float = 0.0  # of the cars that left in that time, or have yet to


def _participant(runtime: "Runtime") -> "BehaviorParticipant | None":
    from uavsim.behavior.participant import BehaviorParticipant  # it loads the simulator

    return runtime.scene.participants.find(BehaviorParticipant) if runtime.scene else None


def _network(runtime: "Runtime") -> Network | None:
    return behavior.network if (behavior := _participant(runtime)) else None


def _required(network: Network | None) -> Network:
    if network is None:
        raise InputError("The scene has no behavior services.")
    return network


def _shipped_attack(name: str) -> AttackSpec:
    """Never a path: the name may come from another machine."""
    shipped = shipped_attacks()
    if name not in shipped:
        raise InputError(f"No attack is called {quoted(name)}.{did_you_mean(name, shipped)}")
    return read_attacks([load_attack(str(shipped[name]))])[0]


_of_network = functools.partial(operation, node=NODE, subject=_network)


@_of_network("behavior/look", "srv/GetV2x", changes="nothing")
def look_at_v2x(network: Network | None, node_id: str = "") -> V2xPicture:
    """Nodes, reservations, attacks, counts and one node's states. From the second call on, also
    the links of the last 0.5 s.
    """
    return _monitor_of(network).look(node_id) if network else NO_V2X


@_of_network("behavior/start_attack", "srv/SwitchAttack", route="POST /attacks/start")
def start_attack(network: Network | None, name: str) -> AttackStatus:
    """Start one of the scene's attacks or a shipped one. It runs until it is stopped."""
    network = _required(network)
    own = network.attack_named(name)
    return status_of(network.start_attack(own.spec if own else _shipped_attack(name)))


@_of_network("behavior/stop_attack", "srv/SwitchAttack", route="POST /attacks/stop")
def stop_attack(network: Network | None, name: str) -> AttackStatus:
    """End an attack."""
    return status_of(_required(network).stop_attack(name))


@operation("get_traffic", "srv/GetTraffic", changes="nothing", route="GET /traffic")
def traffic_figures(runtime: "Runtime") -> TrafficFigures:
    """A junction's throughput, delay and queue, so far and in the last minute."""
    if not (behavior := _participant(runtime)):
        return TrafficFigures()
    metrics = behavior.score.metrics()
    cars, standing = metrics["vehicles"], behavior.score.standing_count()
    return TrafficFigures(
        behavior.scene.episode,
        runtime.require_scene().tick,
        cars["through"],
        cars["driving"] + cars["stranded"] - standing,
        standing,
        cars["waiting"],
        cars["collided"],
        metrics["near_misses"],
        metrics["throughput_vph"],
        metrics["mean_delay_s"] or 0.0,
        *behavior.score.recent(RECENT_S),
    )
