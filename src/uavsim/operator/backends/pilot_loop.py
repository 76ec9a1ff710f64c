"""The autopilot on the steady clock, for a vehicle outside our own runtime."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from uavsim.autopilot.pilot import Pilot
from uavsim.autopilot.status import PilotStatus
from uavsim.errors import UavsimError, describe
from uavsim.operator.backends.base import (
    ARRIVED,
    REPLACED,
    STOP_COMMAND,
    Backend,
    PolicyInputs,
    Run,
)
from uavsim.operator.events import utc_now

_RENEWAL_S = 0.15  # a command lapses sooner than a slow loop decides


class Controls(NamedTuple):
    sense: Callable[[], Awaitable[PolicyInputs]]
    steer: Callable[[PilotStatus], Awaitable[None]]
    stop: Callable[[], Awaitable[None]]


def launch(backend: Backend, agent_id: str, pilot: Pilot, controls: Controls) -> None:
    """Replaces the agent's run. Whoever ends the new one from outside also stops the vehicle."""
    if earlier := backend.runs.get(agent_id):
        earlier.end(REPLACED)
    run = backend.runs[agent_id] = Run(agent_id, pilot.status)

    async def fly() -> None:
        try:
            await _loop(run, pilot, controls, backend.on_command)
        except Exception as error:
            run.end("error", describe(error))
        with contextlib.suppress(UavsimError):  # a link that is down stops its vehicle itself
            await controls.stop()
            backend.on_command(STOP_COMMAND, "autopilot", agent_id)

    run.task = asyncio.create_task(fly())


async def _loop(
    run: Run, pilot: Pilot, controls: Controls, announce: Callable[[str, str, str], None]
) -> None:
    began_done, due_s = None, time.monotonic()
    while True:
        picture, telemetry, age_s, done = await controls.sense()
        began_done = done if began_done is None else began_done
        if done and not began_done:
            pilot.stop(ARRIVED)
        await asyncio.to_thread(pilot.step, time.monotonic(), picture, telemetry, age_s)
        if not run.status.is_running:
            return
        run.status, run.last_step_at = pilot.status, utc_now()
        if not run.status.is_running:
            return
        await controls.steer(run.status)
        announce(run.status.last_command, "autopilot", run.agent_id)
        due_s = max(due_s + pilot.params.loop_interval_s, time.monotonic())
        while due_s - time.monotonic() > _RENEWAL_S:
            await asyncio.sleep(_RENEWAL_S)
            await controls.steer(run.status)
        await asyncio.sleep(due_s - time.monotonic())
