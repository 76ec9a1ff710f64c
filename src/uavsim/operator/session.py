"""One client's connection to a simulator or a robot."""

from uavsim.errors import InputError, quoted
from uavsim.operator.backend import COMMANDS, Backend, Picture
from uavsim.operator.events import Events

_SPELLED = {name.lower(): name for name in COMMANDS}


class Session:
    """A blank agent id is the agent that the client selected, else the primary one."""

    def __init__(self, client_id: str, runtime_mode: str, events: Events) -> None:
        self.client_id, self.runtime_mode = client_id, runtime_mode
        self.backend: Backend | None = None
        self.control_agent_id = self.camera_agent_id = self.camera_mode = ""
        self._events = events

    @property
    def connected(self) -> bool:
        return self.backend is not None and self.backend.connected

    def require_backend(self) -> Backend:
        if self.backend is None:
            raise InputError("This session is not connected; POST /api/connection/connect first.")
        return self.backend

    async def command(self, name: str, agent_id: str = "", source: str = "ui") -> None:
        """Raises a `UavsimError` if it was not sent."""
        if name.strip().lower() not in _SPELLED:
            raise InputError(f"command: should be one of {', '.join(COMMANDS)}, not {quoted(name)}")
        name, backend = _SPELLED[name.strip().lower()], self.require_backend()
        agent_id = await backend.agent(agent_id or self.control_agent_id)
        await backend.command(name, agent_id)
        self.announce(name, source, agent_id)

    def announce(self, name: str, source: str, agent_id: str) -> None:
        payload = {"clientId": self.client_id, "runtimeMode": self.runtime_mode}
        payload |= {"command": name, "source": source, "agentId": agent_id}
        self._events.publish(self.client_id, "command", payload)

    async def picture(self, agent_id: str = "") -> Picture | None:
        """None if there is no frame, as when the session is not connected."""
        return await self.backend.picture(agent_id) if self.backend else None

    async def jpeg(self, agent_id: str = "") -> bytes | None:
        return await self.backend.jpeg(agent_id, self.camera_mode) if self.backend else None
