"""The robot's camera: one JPEG in each UDP datagram."""

import asyncio
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from uavsim.robot.protocol import frame_size
from uavsim.robot.status import CameraStatus, Event, Jpeg

SILENT_S = 1.0
_CHECK_S, _PING_EVERY_S = 0.05, 3.0


class CameraReceiver(asyncio.DatagramProtocol):
    def __init__(
        self, port: int, notify: Callable[[Event], None], halt: Callable[[str], None]
    ) -> None:
        self.status = CameraStatus(port)
        self.latest: Jpeg | None = None
        self._notify, self._halt = notify, halt
        self._addresses: tuple[str, str] | None = None
        self._transport: asyncio.DatagramTransport | None = None

    def datagram_received(self, data: bytes, addr: tuple[str | Any, int]) -> None:
        status = self.status
        size = frame_size(data) if self._addresses and addr[0] == self._addresses[1] else None
        if size is None:
            self.status = status._replace(datagrams_refused=status.datagrams_refused + 1)
            return
        self.latest = Jpeg(data, *size, datetime.now(UTC), time.monotonic())
        self.status = status._replace(
            has_frame=True,
            last_frame_at=self.latest.at,
            source=f"udp://{addr[0]}:{addr[1]}",
            frames_received=status.frames_received + 1,
            bytes_received=status.bytes_received + len(data),
            last_error=None,
        )
        self._notify("frame")

    async def listen(self, addresses: tuple[str, str] | None) -> None:
        """Listen on the first address for the second."""
        if addresses is None or addresses == self._addresses:
            return
        self._stop_listening()
        own = addresses[0], self.status.udp_listen_port
        try:
            loop = asyncio.get_running_loop()
            self._transport, _ = await loop.create_datagram_endpoint(lambda: self, local_addr=own)
        except OSError as error:
            problem = f"cannot listen on UDP port {own[1]}: {error.strerror}"
            self.status = self.status._replace(last_error=problem)
            return
        self._addresses, port = addresses, self._transport.get_extra_info("sockname")[1]
        self.status = self.status._replace(
            udp_listener_enabled=True, udp_listen_port=port, last_error=None
        )

    def _stop_listening(self) -> None:
        if self._transport:
            self._transport.close()
        self._transport = self._addresses = self.latest = None
        self.status = self.status._replace(udp_listener_enabled=False, has_frame=False)

    async def run(self, addresses: Callable[[], tuple[str, str] | None]) -> None:
        try:
            while True:
                await self.listen(addresses())
                await asyncio.sleep(_CHECK_S)
                if self.latest and time.monotonic() - self.latest.received_s > SILENT_S:
                    self.latest, problem = None, "the camera fell silent"
                    self.status = self.status._replace(has_frame=False, last_error=problem)
                    self._halt(problem)
        finally:
            self._stop_listening()

    async def keep_pinging(self) -> None:
        """The robot sends its pictures to whoever pings it."""
        while True:
            await asyncio.sleep(SILENT_S / 2)
            if self._addresses and not self.latest:
                await self._ping(self._addresses[1])
                await asyncio.sleep(_PING_EVERY_S)

    async def _ping(self, address: str) -> None:
        quiet = asyncio.subprocess.DEVNULL
        try:
            ping = await asyncio.create_subprocess_exec(
                "ping", "-c", "1", "-W", "1", address, stdout=quiet, stderr=quiet
            )
        except OSError as error:
            problem = f"the camera starts on a ping, and `ping` cannot be run: {error.strerror}"
            self.status = self.status._replace(last_error=problem)
            return
        try:
            await ping.wait()
        finally:
            if ping.returncode is None:
                ping.kill()
                await ping.wait()
