"""Reading and writing the objects of many devices at once."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from uavsim.chassis.cia import Entry
from uavsim.chassis.profile import ChassisProfile
from uavsim.chassis.sdo import SdoClient, Transfer
from uavsim.commissioning.link import DriveBus
from uavsim.errors import UnavailableError

_FRAMES_PER_TURN = 2  # 400 a second, within the bridge's budget


def drive_labels(profile: ChassisProfile) -> dict[int, str]:
    return {part.node: f"{name} (node {part.node})" for name, part in profile.drives}


def encoder_labels(profile: ChassisProfile) -> dict[int, str]:
    return {
        wheel.encoder.node: f"{wheel.name}_encoder (node {wheel.encoder.node})"
        for wheel in profile.wheels
    }


def transfer(
    link: DriveBus, labels: Mapping[int, str], transfers: Sequence[Transfer]
) -> dict[int, dict[Entry, int]]:
    """The same transfers on each node, all of which must succeed. Returns what was read."""
    clients = [SdoClient(node, transfers) for node in labels]
    _complete(link, clients)
    if failed := [client for client in clients if client.failure]:
        others = f", and {len(failed) - 1} more devices fail too" * (len(failed) > 1)
        raise UnavailableError(
            f"{labels[failed[0].node]} {failed[0].failure}{others}: see `rusim chassis probe`"
        )
    return {client.node: client.values for client in clients}


def read_available(
    link: DriveBus, wanted: Mapping[int, Iterable[Entry]]
) -> dict[int, dict[Entry, int]]:
    """Leaves out the objects that a node refuses or does not answer for."""
    values: dict[int, dict[Entry, int]] = {node: {} for node in wanted}
    left = {node: iter(entries) for node, entries in wanted.items()}
    while clients := [
        SdoClient(node, [Transfer(entry)])
        for node, entries in left.items()
        if (entry := next(entries, None))
    ]:
        _complete(link, clients)
        for client in clients:
            values[client.node] |= client.values
    return values


def _complete(link: DriveBus, clients: Sequence[SdoClient]) -> None:
    link.turn()  # a reply from before the request would be taken for its answer
    while any(client.busy for client in clients):
        requests = filter(None, (client.request(link.now_s()) for client in clients))
        for frame in link.turn(list(islice(requests, _FRAMES_PER_TURN))):
            for client in clients:
                client.receive(frame)
