"""Which vehicle a request names. A key that looks like an address is obeyed or refused."""

import functools
import re
from collections.abc import Iterable
from typing import NamedTuple

from uavsim.errors import InputError, quoted
from uavsim.params import closest, folded

_FIELD_OF = {
    **dict.fromkeys(("agentid", "targetagentid", "agent", "targetagent"), "agent_id"),
    **dict.fromkeys(("vehicleid", "targetvehicleid", "selectedvehicleid"), "vehicle_id"),
}
_LOOKALIKE = re.compile(
    r"(target|active|control|selected|to|for)?"
    r"(agent|vehicle|robot|car|drone|actor|entity|target)(id|name|index|idx|number|no)?s?"
)


class Address(NamedTuple):
    """Blank where the request does not say."""

    agent_id: str = ""
    vehicle_id: str = ""


def looks_like_address(key: str) -> bool:
    return len(key) <= 40 and _looks_like_address(_plain(key))


def _plain(key: str) -> str:
    return folded(key).replace(".", "").replace(" ", "")


@functools.lru_cache(maxsize=256)  # a client sends the same keys with every step
def _looks_like_address(key: str) -> bool:
    is_slip = key.endswith("id") and closest(key, _FIELD_OF)
    return key == "id" or bool(_LOOKALIKE.fullmatch(key) or is_slip)


def read_address(fields: Iterable[tuple[str, object]]) -> Address:
    """From the keys and values of a body or query, in any spelling of `agentId` or `vehicleId`.

    Keys that disagree, and any other key that may have been meant as an address, are refused.
    """
    found: dict[str, tuple[str, str]] = {}
    for key, value in fields:
        if value is None or not looks_like_address(key) or not str(value).strip():
            continue
        if (field := _FIELD_OF.get(_plain(key))) is None:
            raise InputError(f"{quoted(key)} looks like an address. Name the agent with agentId.")
        if not isinstance(value, str) or "\0" in value:
            raise InputError(f"{key}: should be an id as text, not {quoted(value)}")
        other_key, other = found.setdefault(field, (key, value.strip()))
        if other != value.strip():
            raise InputError(
                f"{other_key} is {quoted(other)} but {key} is {quoted(value)}. Send one of them."
            )
    return Address(**{field: value for field, (_, value) in found.items()})
