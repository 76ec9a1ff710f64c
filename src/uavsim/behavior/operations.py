"""Looking at a network of behavior services, and switching its attacks."""

from uavsim.behavior.attacks.files import load_attack, shipped_attacks
from uavsim.behavior.attacks.schema import AttackSpec, read_attacks
from uavsim.behavior.monitor import NetworkMonitor, status_of
from uavsim.behavior.network import Network
from uavsim.behavior.picture import NO_V2X, AttackStatus, V2xPicture
from uavsim.errors import InputError, quoted
from uavsim.params import did_you_mean


def shipped_attack(name: str) -> AttackSpec:
    """Never a path: the name may come from another machine."""
    shipped = shipped_attacks()
    if name not in shipped:
        raise InputError(f"No attack is called {quoted(name)}.{did_you_mean(name, shipped)}")
    return read_attacks([load_attack(str(shipped[name]))])[0]


class V2xOperations:
    """Serves whichever network it is shown, in `rusim serve` and in `behavior_services` alike."""

    def __init__(self) -> None:
        self._monitor: NetworkMonitor | None = None

    def look(self, network: Network | None, node_id: str) -> V2xPicture:
        if not (self._monitor and self._monitor.network is network):
            self._monitor = NetworkMonitor(network) if network else None
        return self._monitor.look(node_id) if self._monitor else NO_V2X

    def start_attack(self, network: Network | None, name: str) -> AttackStatus:
        network = _required(network)
        own = network.attack_named(name)
        return status_of(network.start_attack(own.spec if own else shipped_attack(name)))

    def stop_attack(self, network: Network | None, name: str) -> AttackStatus:
        return status_of(_required(network).stop_attack(name))


def _required(network: Network | None) -> Network:
    if network is None:
        raise InputError("The scene has no behavior services.")
    return network
