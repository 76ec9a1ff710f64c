"""How `sim_runtime` answers the services of `simulation_interfaces`, and who has the world."""

import contextlib
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from rclpy.node import Node
from simulation_interfaces.msg import Result, TagsFilter

from uavsim.errors import InputError, NoSceneError, NotFoundError
from uavsim.nodes.answering import Turns, serve
from uavsim.nodes.simulator.world_loop import WorldLoop
from uavsim.scenario.runtime.entities import has_tags
from uavsim.scenario.runtime.scene import Scene

Codes = Mapping[type[Exception], int]

_USUAL_CODES: Codes = {
    NotFoundError: Result.RESULT_NOT_FOUND,
    NoSceneError: Result.RESULT_INCORRECT_STATE,
}


class RefusalError(InputError):
    """With the result code that the standard has for it."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class StandardServices:
    def __init__(self, node: Node, loop: WorldLoop) -> None:
        self.node, self.loop, self.runtime = node, loop, loop.runtime
        # A step may wait for a controller. What would disturb it queues; a stop does not.
        self.turns = Turns()

    async def breathe(self) -> None:
        """Let the executor do everything else that is due."""
        await self.node.executor.create_task(lambda: None)

    @contextlib.contextmanager
    def changing(self) -> Iterator[None]:
        """Between two ticks. A world that was playing plays on, and nobody hears of a pause."""
        was_playing = self.runtime.playing
        self.loop.pause()
        try:
            yield
        finally:
            if was_playing:
                self.runtime.unpause(time.monotonic())
        self.loop.follow_scene()

    def scene(self) -> Scene:
        if self.runtime.scene is None:
            raise NoSceneError("No world is loaded. Call load_world first.")
        return self.runtime.scene

    def result_of(self, error: Exception, codes: Codes = _USUAL_CODES) -> Result:
        known = (
            code for kind, code in {**_USUAL_CODES, **codes}.items() if isinstance(error, kind)
        )
        usual = next(known, Result.RESULT_OPERATION_FAILED)
        code = error.code if isinstance(error, RefusalError) else usual
        return Result(result=code, error_message=str(error))

    def serve(
        self,
        service_type: type,
        name: str,
        work: Callable[[Any, Any], Any],
        codes: Codes = _USUAL_CODES,
        *,
        in_turn: bool = False,
    ) -> None:
        """`work` takes the request and fills in the response, or raises."""

        def fill(request: Any, response: Any) -> Any:
            response.result.result = Result.RESULT_OK
            return work(request, response)

        def report(response: Any, error: Exception) -> None:
            response.result = self.result_of(error, codes)

        serve(self.node, service_type, name, fill, report, self.turns if in_turn else None)


def tag_test(wanted: TagsFilter) -> Callable[[Any], bool]:
    if wanted.filter_mode not in (TagsFilter.FILTER_MODE_ANY, TagsFilter.FILTER_MODE_ALL):
        raise InputError("filter_mode: should be 0 (any) or 1 (all)")
    tags = set(wanted.tags)
    return lambda own: has_tags(own, tags, wanted.filter_mode == TagsFilter.FILTER_MODE_ALL)
