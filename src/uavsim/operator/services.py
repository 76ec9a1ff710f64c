"""The services behind the operator API and the console."""

import contextlib

from uavsim.operator.events import Events
from uavsim.operator.sessions import Sessions
from uavsim.scenario.link import RuntimeLink


class Operator:
    """It is built before the loop runs, so a service starts no task in its constructor."""

    def __init__(self, link: RuntimeLink, address: tuple[str, int]) -> None:
        """`address` is where this process serves the runtime API of `link`."""
        self.link = link
        self.events = Events()
        self.sessions = Sessions(link, self.events, address)
        self._closing = contextlib.AsyncExitStack()
        # Further services go here, each with `self._closing.push_async_callback(service.close)`.

    async def close(self) -> None:
        """Vehicles are stopped first; then the other services close, the last made first."""
        async with self._closing:
            await self.sessions.close()
