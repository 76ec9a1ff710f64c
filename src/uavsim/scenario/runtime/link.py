"""How a front end reaches a runtime, whether that is in this process or in the graph."""

from typing import Protocol

from uavsim.scenario.runtime.declaration import Arguments, Operation, Result

# Messages about more agents are converted on a thread, so that a stop gets through meanwhile.
MOST_AGENTS_ON_THE_LOOP = 8  # their largest frames take some tens of milliseconds


class RuntimeLink(Protocol):
    """A runtime, as an asyncio loop sees it."""

    async def call(
        self,
        operation: Operation[Arguments, Result],
        /,
        *arguments: Arguments.args,
        **named: Arguments.kwargs,
    ) -> Result:
        """Have an operation done. A refusal is a `UavsimError`, and changes nothing."""
