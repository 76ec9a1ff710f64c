"""What a session needs of the thing that it is connected to."""

import abc
import asyncio
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from uavsim.autopilot.compatibility import REAL_ROBOT as REAL_ROBOT
from uavsim.autopilot.compatibility import SIMULATION as SIMULATION
from uavsim.autopilot.status import PilotStatus
from uavsim.errors import UnavailableError
from uavsim.operator.events import Json, utc_now
from uavsim.operator.sticks import Sticks
from uavsim.robot import command_gate as gate
from uavsim.robot import protocol
from uavsim.sim.command import DISCRETE_ACTIONS, Values
from uavsim.sim.config import Settings

Picture = npt.NDArray[np.uint8]  # RGB, by row, column and channel

STOP_COMMAND = protocol.STOP
CAMERA_COMMANDS = protocol.CAMERA_COMMANDS
COMMANDS = (*DISCRETE_ACTIONS, *CAMERA_COMMANDS)
DRIVE_LAPSE_S = gate.LAPSE_S
_MOST_NOTED = 2048
EMERGENCY_STOP = "The emergency stop is engaged; clear it first."

# Why a run ended. The runtime gives the first three in the same words.
TAKEN_OVER, LATCHED, ARRIVED = "a person took over", "emergency stop", "the route is completed"
STOPPED, REPLACED, SCENE_RESET = "stopped", "another run replaced it", "the scene was reset"
LINK_LOST, UI_LOST, DISCONNECTED = "the link was lost", "the last UI left", "disconnected"


class Reading(NamedTuple):
    at: str
    raw_json: str  # as its source gave it
    flat: dict[str, str]


class PolicyInputs(NamedTuple):
    """What a policy is given."""

    picture: Picture | None
    telemetry: Values
    age_s: float = 0.0
    done: bool = False  # with its route


class Health(NamedTuple):
    connected: bool = False
    latency_ms: float | None = None
    last_error: str | None = None
    last_message_at: str | None = None


@dataclass
class Run:
    """An autopilot's run that a session started."""

    agent_id: str
    status: PilotStatus
    started_at: str | None = field(default_factory=utc_now)
    last_step_at: str | None = None
    task: asyncio.Task[None] | None = None

    def end(self, reason: str, error: str = "") -> None:
        if self.status.is_running:
            self.status = self.status._replace(
                is_running=False, stop_reason=reason, last_error=error or self.status.last_error
            )
        if self.task and self.task is not asyncio.current_task():
            self.task.cancel()


class Backend(abc.ABC):
    """A simulator or a robot, as a session drives it. Failures are `UavsimError`s."""

    label: str
    poll_interval_s: float

    def __init__(self, host: str, port: int) -> None:
        self.host, self.port = host, port
        self.runs: dict[str, Run] = {}
        # The session sets these three.
        self.on_command: Callable[[str, str, str], None] = lambda _name, _source, _agent_id: None
        self.on_message: Callable[[str], None] = lambda _message: None
        self.on_change: Callable[[], None] = lambda: None
        self._stops: Counter[str] = Counter()  # by agent; blank counts for them all
        self._motions: Counter[str] = Counter()

    def note(self, name: str, agent_id: str = "") -> None:
        """Count a person's `Dir` command, or a stop of any kind, for `watch`."""
        (self._stops if name == STOP_COMMAND else self._motions)[agent_id] += 1
        if len(self._stops) > _MOST_NOTED:  # ids that nobody has; every watch then fails
            self._stops = Counter({"": self._stops[""] + 1})

    def watch(self, agent_id: str, motions: bool = False) -> Callable[[], None]:
        """Call the result after waiting: a stop that came meanwhile must not be overtaken.

        With `motions`, nor may any command of a person.
        """

        def counts() -> tuple[int, ...]:
            return self._stops[""], self._stops[agent_id], motions and self._motions[agent_id]

        def check() -> None:
            if counts() != before:
                raise UnavailableError("A stop or a person's command came first.")

        before = counts()
        return check

    @property
    def connected(self) -> bool:
        return self.health.connected

    @property
    def is_heard(self) -> bool:
        """Whether anything comes from it. A frozen machine may keep its connection open."""
        return self.connected

    @property
    @abc.abstractmethod
    def health(self) -> Health: ...

    @abc.abstractmethod
    def sensor_status(self) -> Json: ...

    @abc.abstractmethod
    def camera_status(self) -> Json: ...

    @abc.abstractmethod
    async def open(self) -> None:
        """Make one attempt. If it fails, `health` says why, and later ones follow."""

    @abc.abstractmethod
    async def close(self) -> None:
        """Let go of the link. Call `halt` first."""

    @abc.abstractmethod
    async def halt(self, reason: str) -> None:
        """Stop every vehicle and autopilot that this session has set going. It does not fail."""

    @abc.abstractmethod
    async def agent(self, agent_id: str) -> str:
        """The agent's own id, or the primary one's for a blank. An unknown one is refused."""

    @abc.abstractmethod
    async def command(self, name: str, agent_id: str) -> None:
        """One of `COMMANDS`, from a person: a `Dir` command ends the agent's autopilot."""

    async def steer(self, sticks: Sticks, agent_id: str) -> None:
        """Like `command`, and as smoothly as the vehicle allows."""
        await self.command(sticks.nearest_command, agent_id)

    @abc.abstractmethod
    async def addon(self, path: str, fields: Json, agent_id: str) -> tuple[int, Json]:
        """A request of the sensor and LED add-on, such as `/api/led/pattern`, in snake_case."""

    @abc.abstractmethod
    async def read(self, agent_id: str) -> Reading | None: ...

    @abc.abstractmethod
    async def sense(self, agent_id: str) -> PolicyInputs: ...

    @abc.abstractmethod
    async def jpeg(self, agent_id: str, mode: str) -> bytes | None:
        """The camera's view for people. A blank mode is the agent's own."""

    @abc.abstractmethod
    async def start_autopilot(self, agent_id: str, settings: Settings) -> None: ...

    @abc.abstractmethod
    async def stop_autopilot(self, agent_id: str, reason: str) -> None: ...

    def give_way(self, agent_id: str, reason: str) -> None:  # noqa: B027
        """Another session drives the agent now. Our own runtime settles that by itself."""

    async def autopilot_run(self, agent_id: str) -> Run | None:
        return self.runs.get(agent_id)
