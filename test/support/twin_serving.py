"""A twin on a thread of the test's own process."""

import asyncio
import contextlib
import threading
from unittest import mock

from uavsim.api.local import LocalLink
from uavsim.errors import UnavailableError
from uavsim.scenario.runtime import Runtime, operations
from uavsim.sim.catalog import Catalog
from uavsim.twin_service import recorder
from uavsim.twin_service.service import TwinService
from uavsim.twin_service.sockets import LinkOptions, Sockets


class WatchedLink(LocalLink):
    mirrored, stalled, broken = None, False, False
    track_id = ""

    async def call(self, operation, *arguments):
        while self.stalled and operation in (operations.reset, operations.mirror):
            await asyncio.sleep(0.01)
        if self.broken and operation is operations.reset:
            raise UnavailableError("the runtime is gone")
        result = await super().call(operation, *arguments)
        if operation is operations.mirror:
            self.mirrored = arguments[1]
        if operation is operations.reset:
            self.track_id = arguments[0].track_id
        return result


@contextlib.contextmanager
def serving(**options):
    """It records, but films nothing: test_recordings.py and the instructor's guide do that."""
    with (
        contextlib.closing(Runtime(Catalog())) as runtime,
        mock.patch.object(recorder, "VideoProcess", return_value=None),
    ):
        link, ended = WatchedLink(runtime), threading.Event()
        twin = TwinService(link, Sockets(LinkOptions(port=0, **options)))

        async def run():
            async with twin:
                await asyncio.to_thread(ended.wait)

        thread = threading.Thread(target=asyncio.run, args=[run()])
        thread.start()
        try:
            yield twin, link
        finally:
            ended.set()
            thread.join()
