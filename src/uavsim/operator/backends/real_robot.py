"""A session on a real KS0223."""

import asyncio
import contextlib
import time
from collections.abc import Coroutine
from concurrent.futures import Future
from datetime import datetime
from typing import Any

from pydantic.alias_generators import to_camel

from uavsim.autopilot.compatibility import REAL_KS0223
from uavsim.autopilot.host import new_pilot
from uavsim.autopilot.status import PilotStatus
from uavsim.errors import UavsimError, UnavailableError
from uavsim.operator.backends.base import (
    CAMERA_COMMANDS,
    LINK_LOST,
    STOP_COMMAND,
    TAKEN_OVER,
    Backend,
    Health,
    PolicyInputs,
    Reading,
)
from uavsim.operator.backends.pictures import from_jpeg
from uavsim.operator.backends.pilot_loop import Controls, launch
from uavsim.operator.events import Json, utc_text
from uavsim.robot.link import RobotLink
from uavsim.robot.link_thread import LinkThread, Result
from uavsim.robot.protocol import CAMERA_STOP, flattened
from uavsim.robot.status import ConnectionStatus, Event
from uavsim.sim.config import Settings

AGENT_ID = "ego"


def _time(moment: datetime | None) -> str | None:
    return utc_text(moment) if moment else None


def _as_json(status: Json) -> Json:
    return {to_camel(key): _time(v) if isinstance(v, datetime) else v for key, v in status.items()}


async def _outcome_of(job: Future[Result]) -> Result:
    """As `asyncio.shield`, which since Python 3.14 logs a refusal whose caller has gone."""
    outcome = asyncio.wrap_future(job)
    outcome.add_done_callback(lambda done: done.cancelled() or done.exception())
    await asyncio.wait([outcome])
    return outcome.result()


class RealRobot(Backend):
    """A KS0223 as a backend. Its link has a thread, since the server's loop can stall."""

    label = "KS0223 robot"
    poll_interval_s = 0.2

    def __init__(
        self, host: str, port: int, addon_port: int | None, camera_port: int | None
    ) -> None:
        super().__init__(host, port)
        self._link = RobotLink(host, port, addon_port, camera_port)
        self._thread: LinkThread | None = None

    def _heard(self, event: Event, connection: ConnectionStatus, incoming: str) -> None:
        """With the link's state at the time of the event."""
        if event == "incoming":
            self.on_message(incoming)
        elif event == "loss":  # the link has stopped it, and nothing may set it off again
            self.note(STOP_COMMAND)
            reason = self._link.last_loss.reason
            self._end_run(reason, error=reason)
            self.on_command(STOP_COMMAND, "safety", AGENT_ID)
        elif event == "connection":
            if not connection.tcp_connected:
                self._end_run(LINK_LOST, connection.last_error or "")
            self.on_change()

    @property
    def health(self) -> Health:
        status = self._link.connection
        heard_at = _time(status.last_tcp_message_at)
        return Health(status.tcp_connected, status.latency_ms, status.last_error, heard_at)

    @property
    def is_heard(self) -> bool:
        link = self._link
        has_readings = link.telemetry is not None and not link.sensors.last_error
        return self.connected and (has_readings or link.latest_jpeg is not None)

    def sensor_status(self) -> Json:
        return _as_json(self._link.sensors._asdict())

    def camera_status(self) -> Json:
        status = _as_json(self._link.camera._asdict())
        del status["datagramsRefused"]  # the operator API has no such field
        return status

    async def open(self) -> None:
        link, loop = self._link, asyncio.get_running_loop()

        def pass_on(event: Event) -> None:
            if event in ("incoming", "loss", "connection"):
                loop.call_soon_threadsafe(self._heard, event, link.connection, link.incoming)

        link.add_listener(pass_on)
        self._thread = LinkThread(link)
        await _outcome_of(self._thread.opened)

    async def close(self) -> None:
        thread, self._thread = self._thread, None
        if thread:
            await asyncio.shield(asyncio.to_thread(thread.close))

    async def _on_link(self, job: Coroutine[Any, Any, Result]) -> Result:
        """A caller that is cancelled takes no stop back."""
        if self._thread is None:
            job.close()
            raise UnavailableError("The robot is not connected.")
        return await _outcome_of(self._thread.submit(job))

    async def _send(self, command: str) -> None:
        await self._on_link(self._link.send(command))

    def _poll_fast(self, wanted: bool) -> None:
        if self._thread:
            self._thread.poll_fast(wanted)

    def _end_run(self, reason: str, error: str = "") -> None:
        if (run := self.runs.get(AGENT_ID)) and run.status.is_running:
            run.end(reason, error)
            self._poll_fast(False)

    async def halt(self, reason: str) -> None:
        self.note(STOP_COMMAND)
        self._end_run(reason)
        with contextlib.suppress(UavsimError):  # the link stops it on reconnecting
            await self._send(STOP_COMMAND)
            self.on_command(STOP_COMMAND, "safety", AGENT_ID)
            await self._send(CAMERA_STOP)

    async def agent(self, agent_id: str) -> str:
        """There is one robot, whatever it is called."""
        return AGENT_ID

    async def command(self, name: str, agent_id: str) -> None:
        if name not in CAMERA_COMMANDS:
            self.note(name, agent_id)
            self._end_run(TAKEN_OVER)
        await self._send(name)

    async def addon(self, path: str, fields: Json, agent_id: str) -> tuple[int, Json]:
        return await self._on_link(self._link.addon(path, fields))

    async def read(self, agent_id: str) -> Reading | None:
        if (latest := self._link.telemetry) is None:
            return None
        sensed = {key: f"{value:.4g}" for key, value in self._link.sensed().values.items()}
        return Reading(utc_text(latest.at), latest.raw_json, flattened(latest.nested) | sensed)

    async def sense(self, agent_id: str) -> PolicyInputs:
        values, age_s = self._link.sensed()
        if (frame := self._link.latest_jpeg) is None:
            return PolicyInputs(None, values, age_s)
        return PolicyInputs(
            from_jpeg(frame.data), values, max(age_s, time.monotonic() - frame.received_s)
        )

    async def jpeg(self, agent_id: str, mode: str) -> bytes | None:
        latest = self._link.latest_jpeg
        return latest.data if latest else None

    async def start_autopilot(self, agent_id: str, settings: Settings) -> None:
        check = self.watch(agent_id, motions=True)
        pilot = await asyncio.to_thread(new_pilot, settings, REAL_KS0223)
        last_loss = self._link.last_loss
        if not (health := self.health).connected:
            raise UnavailableError(health.last_error or "The robot is not connected.")
        if self._link.telemetry:
            await self._on_link(self._link.look_ahead())
        check()

        async def steer(status: PilotStatus) -> None:
            if self._link.last_loss == last_loss:  # else the news that ends the run is on its way
                await self._send(status.last_command)

        async def stop() -> None:
            self._poll_fast(False)
            await self._send(STOP_COMMAND)

        launch(self, agent_id, pilot, Controls(lambda: self.sense(agent_id), steer, stop))
        self._poll_fast(True)

    async def stop_autopilot(self, agent_id: str, reason: str) -> None:
        was_running = any(run.status.is_running for run in self.runs.values())
        self.note(STOP_COMMAND)
        self._end_run(reason)
        if was_running:
            await self._send(STOP_COMMAND)
            self.on_command(STOP_COMMAND, "autopilot", agent_id)
