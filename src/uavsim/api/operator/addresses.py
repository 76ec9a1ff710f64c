"""On every route, a key that looks like a vehicle's address is obeyed or refused."""

from collections.abc import Collection, Iterable

from starlette.requests import HTTPConnection

from uavsim.contract.addressing import Address, read_address
from uavsim.errors import InputError
from uavsim.params import folded

_ADDRESS_KEYS = {"agent_id": "agentId", "vehicle_id": "vehicleId"}


def address_in(pairs: Iterable[tuple[str, object]], fields: Collection[str]) -> dict[str, str]:
    """`agentId` and `vehicleId`, from any spelling of them. `fields` are the route's own."""
    own = {folded(name) for name in fields if name not in Address._fields}
    address = read_address(
        (key, str(value) if type(value) is int else value)  # an agent may be called 100
        for key, value in pairs
        if folded(key) not in own
    )
    given = {name: value for name, value in address._asdict().items() if value}
    for name in given.keys() - fields:
        cure = "Name the agent with agentId." if "agent_id" in fields else "Leave it out."
        raise InputError(f"{_ADDRESS_KEYS[name]}: this route cannot obey it. {cure}")
    return {_ADDRESS_KEYS[name]: value for name, value in given.items()}


async def refuse_stray_address(connection: HTTPConnection) -> None:
    """A dependency that covers the routes which read no fields from their query."""
    route = connection.scope["route"]
    if route.path.startswith("/api/") and not route.openapi_extra:
        address_in(connection.query_params.multi_items(), ())
