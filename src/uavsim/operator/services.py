"""The services behind the operator API and the console."""

import contextlib
from collections.abc import Awaitable, Callable

from uavsim.operator.events import Events
from uavsim.operator.logs.recorder import Logs
from uavsim.operator.replay.replays import Replays
from uavsim.operator.scenarios.thumbnails import Thumbnails
from uavsim.operator.sessions import Sessions
from uavsim.operator.tools.runner import Runner
from uavsim.paths import home_dir
from uavsim.scenario.runtime.link import RuntimeLink


class Operator:
    """Holds the sessions, logs, replays and tools. It is built before the event loop runs."""

    def __init__(self, link: RuntimeLink, address: tuple[str, int]) -> None:
        """`address` is where this process serves the runtime API of `link`."""
        self.link = link
        self.events = Events()
        self.sessions = Sessions(link, self.events, address)
        self._closing = contextlib.AsyncExitStack()
        self.logs = Logs(home_dir() / "logs", self.sessions, self.events)
        self.on_close(self.logs.close)
        self.replays = Replays(self.logs.folder, self.sessions, self.events, link)
        self.thumbnails = Thumbnails()
        self.tools = Runner(self.sessions)
        self.on_close(self.tools.close)

    def on_close(self, close: Callable[[], Awaitable[None]]) -> None:
        self._closing.push_async_callback(close)

    async def close(self) -> None:
        """Vehicles are stopped first; then the other services close, the last made first."""
        async with self._closing:
            await self.replays.close()
            await self.sessions.close()
