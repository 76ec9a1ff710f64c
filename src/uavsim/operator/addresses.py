"""Hosts and ports as people type them, and finding the runtimes behind them."""

import asyncio
import ipaddress
import re
from collections.abc import Awaitable, Callable

from uavsim.errors import InputError, quoted
from uavsim.operator.events import Json

_NAME = r"(?:[a-z0-9_][a-z0-9_-]{0,62}\.){0,15}[a-z0-9_][a-z0-9_-]{0,62}\.?"
_ADDRESS = re.compile(
    rf"(?:http://)?(?:\[(?P<v6>[0-9a-f:.]+)\]|(?P<name>{_NAME}))(?::(?P<port>[0-9]{{1,5}}))?/?"
)
_THIS_MACHINE = ("127.0.0.1", "localhost", "::1")


def split_address(text: str, port: int | None = None) -> tuple[str, int | None]:
    """From `name`, `name:port` or `http://name:port`. A blank host stays blank."""
    if not (text := text.strip().lower()):
        return "", port
    parts = _ADDRESS.fullmatch(f"[{text}]" if _is_ipv6(text) else text)
    if not parts or (parts["v6"] and not _is_ipv6(parts["v6"])):
        raise InputError(f"host: should be a name or an IP address, not {quoted(text)}")
    if parts["port"]:
        if port not in (None, int(parts["port"])):
            raise InputError(f"host: names port {parts['port']}, but port is {port}")
        if not 0 < (port := int(parts["port"])) <= 65535:
            raise InputError(f"host: its port should be from 1 to 65535, not {port}")
    return parts["v6"] or parts["name"], port


def _is_ipv6(text: str) -> bool:
    try:
        ipaddress.IPv6Address(text)
    except ValueError:
        return False
    return True


def base_url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def place_of(host: str, port: int) -> tuple[str, int]:
    """An address in one spelling, which is the same for each name of this machine."""
    return _THIS_MACHINE[0] if host in _THIS_MACHINE else host, port


def is_own(host: str, port: int | None, own: tuple[str, int]) -> bool:
    """Whether this means the runtime that is served at `own`."""
    return host in ("", own[0], *_THIS_MACHINE) and port in (None, own[1])


async def find_runtimes(
    host: str, first: int, last: int, health_at: Callable[[int], Awaitable[Json | None]]
) -> Json:
    """Ask the ports from `first` to `last` at once, and list the runtimes that answer."""
    ports = range(first, last + 1)
    found = [
        {"port": port, "host": host, "baseUrl": base_url(host, port)}
        | {"healthy": health["status"] == "ok", "health": health}
        for port, health in zip(ports, await asyncio.gather(*map(health_at, ports)), strict=True)
        if health
    ]
    searched = {"host": host, "portFrom": first, "portTo": last}
    return searched | {"count": len(found), "instances": found}
