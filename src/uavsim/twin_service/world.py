"""Keeps the runtime's twin at the newest pose. A slow runtime skips poses and delays nobody."""

import asyncio

from uavsim.errors import describe
from uavsim.geometry.pose import wrap_angle
from uavsim.scenario.runtime import operations
from uavsim.scenario.runtime.link import RuntimeLink
from uavsim.sim.mirror import Mirror
from uavsim.twin.messages import DriveData, FrameRecord
from uavsim.twin.mirroring import mirror_of
from uavsim.twin.scenes import AGENT_ID, TwinScene
from uavsim.twin.sequence import LONGEST_GAP_S


class World:
    def __init__(self, link: RuntimeLink) -> None:
        self._link = link
        self._loaded: TwinScene | None = None
        self._wanted: TwinScene | None = None
        self._mirror: Mirror | None = None
        self._changed = asyncio.Event()
        self._in_turn = asyncio.Lock()
        self.error = ""

    async def load(self, scene: TwinScene) -> None:
        self._wanted, self._mirror = scene, None
        async with self._in_turn:
            await self._reset(scene)

    def place(self, scene: TwinScene, drive: DriveData, frame: FrameRecord) -> None:
        self._wanted = scene
        self._set(mirror_of(frame, drive).at_rest())

    def show(self, scene: TwinScene, drive: DriveData, frame: FrameRecord) -> None:
        self._wanted = scene
        mirror, before = mirror_of(frame, drive), self._mirror
        if before and 0 < (step_s := mirror.elapsed_s - before.elapsed_s) <= LONGEST_GAP_S:
            turn_rad = wrap_angle(mirror.pose.yaw_rad - before.pose.yaw_rad)
            mirror = mirror._replace(yaw_rate_radps=turn_rad / step_s)
        self._set(mirror)

    def hold(self) -> None:
        if self._mirror:
            self._set(self._mirror.at_rest())

    def show_again(self) -> None:
        if self._mirror:
            self._changed.set()

    async def follow(self) -> None:
        while await self._changed.wait():
            async with self._in_turn:
                self._changed.clear()
                try:
                    if self._wanted and self._wanted is not self._loaded:
                        await self._reset(self._wanted)
                    if self._mirror:
                        await self._link.call(operations.mirror, AGENT_ID, self._mirror)
                    self.error = ""
                except Exception as error:  # whatever befalls the world, the frames go on
                    self.error = f"the world does not show the twin: {describe(error)}"

    def _set(self, mirror: Mirror) -> None:
        self._mirror = mirror
        self._changed.set()

    async def _reset(self, scene: TwinScene) -> None:
        self._loaded = scene  # even if it fails, so that it is not tried for every frame
        await self._link.call(operations.reset, scene.config)
        await self._link.call(operations.play)
        self.error = ""
