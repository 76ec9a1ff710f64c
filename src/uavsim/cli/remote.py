"""Asking a running runtime or operator API."""

import contextlib
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from uavsim.errors import InputError, UavsimError, UnavailableError, quoted

if TYPE_CHECKING:
    from uavsim.client import SimClient

Json = dict[str, Any]
RUNTIME_PORT = 8000
RESET_S = 120.0  # a first reset may compile kernels

BaseUrl = Annotated[
    str | None,
    typer.Option(
        metavar="URL",
        help="The runtime. By default UAVSIM_API_HOST and UAVSIM_API_PORT, or 127.0.0.1:8000.",
    ),
]


def address(url: str | None) -> tuple[str, int]:
    from uavsim.operator.addresses import split_address

    if url is None:
        host = os.environ.get("UAVSIM_API_HOST") or "127.0.0.1"
        port_text = os.environ.get("UAVSIM_API_PORT") or RUNTIME_PORT
        url = f"[{host}]:{port_text}" if ":" in host else f"{host}:{port_text}"
    with contextlib.suppress(InputError):
        host, port = split_address(url)
        if host:
            return host, port or RUNTIME_PORT
    raise InputError(f"{quoted(url)} should be an address such as http://127.0.0.1:8000")


def ask(url: str | None, path: str, body: Json | None = None, timeout_s: float = 10.0) -> Json:
    """A POST if there is a body."""
    import asyncio

    from uavsim.operator.backends.runtime_client import RuntimeClient, TokenError

    async def asked() -> Json:
        client = RuntimeClient(*address(url), os.environ.get("UAVSIM_API_TOKEN", ""))
        async with contextlib.AsyncExitStack() as stack:
            stack.push_async_callback(client.close)
            return await client.ask(path, body, timeout_s)

    try:
        return asyncio.run(asked())
    except TokenError as error:
        raise UnavailableError(needs_token(error.url)) from None
    except UnavailableError as error:
        where, _, reason = str(error).partition(": ")
        if "connection attempts failed" in reason:
            raise NotListeningError(where) from None
        raise


def needs_token(url: str) -> str:
    return f"{url} needs its token; set UAVSIM_API_TOKEN"


class NotListeningError(UnavailableError):
    def __init__(self, url: str) -> None:
        super().__init__(f"nothing answers at {url}; start a runtime with `rusim server up`")
        self.url = url


@contextlib.contextmanager
def operator_at(url: str) -> "Iterator[SimClient]":
    """A client whose failures are fit to show."""
    import requests

    from uavsim.client import SimClient

    url = url.strip() if "://" in url else f"http://{url.strip()}"
    try:
        with SimClient(url, RESET_S) as client:
            yield client
    except UavsimError:
        raise
    except requests.HTTPError as error:
        raise UnavailableError(f"{url}: {error}") from None
    except (requests.ConnectionError, requests.Timeout):
        cure = "`rusim server status` shows the operator API's address"
        raise UnavailableError(f"nothing answers at {url}; {cure}") from None
    except (requests.RequestException, ValueError, TypeError, KeyError):
        raise UnavailableError(f"{url}: does not answer as a uavsim operator API") from None
