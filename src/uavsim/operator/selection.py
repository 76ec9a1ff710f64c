"""A scene picked from the catalog."""

from typing import NamedTuple

from uavsim.operator.events import Json
from uavsim.sim.config import AgentConfig, SceneConfig


class Selection(NamedTuple):
    """What is None stays as the runtime has it; the two flags then take their defaults."""

    track_id: str | None = None
    vehicle_id: str | None = None
    agents: tuple[AgentConfig, ...] | None = None
    collisions_enabled: bool | None = None
    see_each_other: bool | None = None

    def over(self, earlier: "Selection") -> "Selection":
        given = {name: value for name, value in self._asdict().items() if value is not None}
        return earlier._replace(**given)

    def scene(self, health: Json) -> SceneConfig:
        """`health` is the runtime's. A chosen vehicle goes to the primary agent."""
        agents = self.agents
        if agents is None:
            agents = tuple(
                AgentConfig(
                    agent_id, (self.vehicle_id or vehicle_id) if primary else vehicle_id, primary
                )
                for agent_id, vehicle_id in zip(
                    health["activeAgentIds"], health["activeVehicleIds"], strict=True
                )
                for primary in [agent_id == health["activeAgentId"]]
            )
        flags = {
            "agents.collisions_enabled": self.collisions_enabled,
            "agents.see_each_other": self.see_each_other,
        }
        return SceneConfig(
            track_id=self.track_id or health["activeTrackId"],
            vehicle_id=self.vehicle_id or health["activeVehicleId"],
            flags={key: str(on).lower() for key, on in flags.items() if on is not None},
            agents=agents,
        )
