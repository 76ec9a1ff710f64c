"""What a session needs of the thing that it is connected to."""

import abc
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from uavsim.autopilot.status import PilotStatus
from uavsim.operator.events import Json
from uavsim.sim.command import DISCRETE_ACTIONS
from uavsim.sim.config import Settings

Picture = npt.NDArray[np.uint8]  # RGB, by row, column and channel

SIMULATION, REAL_ROBOT = "unity-sim", "real-robot"
CAMERA_COMMANDS = ("CamUp", "CamDown", "CamLeft", "CamRight", "CamStop")
COMMANDS = (*DISCRETE_ACTIONS, *CAMERA_COMMANDS)
DRIVE_LAPSE_S = 0.32

# Called with a command's name, its source and the agent, for what a backend sends by itself.
Announce = Callable[[str, str, str], None]


class Reading(NamedTuple):
    raw: Json  # as its source gave it
    flat: dict[str, str]


class AddonReply(NamedTuple):
    status_code: int
    body: str


class Backend(abc.ABC):
    """A blank agent id is the primary agent. Failures are `UavsimError`s."""

    label: str
    transport: str
    poll_interval_s: float

    def __init__(self, host: str, port: int) -> None:
        self.host, self.port = host, port
        self.connected = False
        self.last_error = ""

    @property
    @abc.abstractmethod
    def sensor_url(self) -> str: ...

    @abc.abstractmethod
    async def open(self) -> None: ...

    @abc.abstractmethod
    async def close(self) -> None:
        """Let go of the link. Call `halt` first."""

    @abc.abstractmethod
    async def halt(self, reason: str) -> None:
        """Stop every vehicle and autopilot that this session has set going."""

    @abc.abstractmethod
    async def agent(self, agent_id: str) -> str:
        """The agent's own id. One that does not exist is refused."""

    @abc.abstractmethod
    async def command(self, name: str, agent_id: str) -> None:
        """One of `COMMANDS`, from a person: a `Dir` command ends the agent's autopilot."""

    @abc.abstractmethod
    async def addon(self, path: str, fields: Json, agent_id: str) -> AddonReply:
        """A request of the sensor and LED add-on, such as `led/pattern`."""

    @abc.abstractmethod
    async def read(self, agent_id: str) -> Reading | None: ...

    @abc.abstractmethod
    async def picture(self, agent_id: str, mode: str = "") -> Picture | None:
        """A blank mode is what the autopilot sees."""

    @abc.abstractmethod
    async def jpeg(self, agent_id: str, mode: str) -> bytes | None:
        """A picture for people."""

    @abc.abstractmethod
    async def start_autopilot(self, agent_id: str, settings: Settings) -> None: ...

    @abc.abstractmethod
    async def stop_autopilot(self, agent_id: str, reason: str) -> None: ...

    @abc.abstractmethod
    async def autopilot_status(self, agent_id: str) -> PilotStatus: ...
