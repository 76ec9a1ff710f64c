"""Looking at a network of behavior services, and switching its attacks."""

from uavsim.behavior.attacks.schema import AttackSpec, read_attacks
from uavsim.behavior.network import Network
from uavsim.behavior.onlooker import Onlooker, status_of
from uavsim.behavior.picture import NO_V2X, AttackStatus, V2xPicture
from uavsim.errors import InputError, quoted
from uavsim.params import did_you_mean
from uavsim.scenario.attack_files import load_attack, shipped_attacks


def shipped_attack(name: str) -> AttackSpec:
    """Never a path: the name may come from another machine."""
    shipped = shipped_attacks()
    if name not in shipped:
        raise InputError(f"No attack is called {quoted(name)}.{did_you_mean(name, shipped)}")
    return read_attacks([load_attack(str(shipped[name]))])[0]


class V2xDesk:
    """Serves whichever network it is shown, in `rusim serve` and in `behavior_services` alike."""

    def __init__(self) -> None:
        self._onlooker: Onlooker | None = None

    def look(self, network: Network | None, node_id: str) -> V2xPicture:
        if not (self._onlooker and self._onlooker.network is network):
            self._onlooker = Onlooker(network) if network else None
        return self._onlooker.look(node_id) if self._onlooker else NO_V2X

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
