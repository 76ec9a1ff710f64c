"""A scene picked from the catalog."""

from typing import NamedTuple

from uavsim.operator.events import Json
from uavsim.sim.config import AgentConfig, SceneConfig
from uavsim.sim.scenery import POOL_PREFIX, ROAD_USER_ID


class Selection(NamedTuple):
    """A choice of track, vehicle and agents. None keeps the runtime's, or a flag's default."""

    track_id: str | None = None
    vehicle_id: str | None = None
    agents: tuple[AgentConfig, ...] | None = None  # empty: the primary one alone
    collisions_enabled: bool | None = None
    see_each_other: bool | None = None

    def over(self, earlier: "Selection") -> "Selection":
        given = {name: value for name, value in self._asdict().items() if value is not None}
        return earlier._replace(**given)

    def scene(self, health: Json) -> SceneConfig:
        """`health` is the runtime's."""
        flags = {
            "agents.collisions_enabled": self.collisions_enabled,
            "agents.see_each_other": self.see_each_other,
        }
        kept_id = health["activeVehicleId"]  # a road user would not move
        return SceneConfig(
            track_id=self.track_id or health["activeTrackId"],
            vehicle_id=self.vehicle_id or ("" if kept_id == ROAD_USER_ID else kept_id),
            flags={key: str(on).lower() for key, on in flags.items() if on is not None},
            agents=self.agents or self._kept_agents(health),
        )

    def _kept_agents(self, health: Json) -> tuple[AgentConfig, ...]:
        """Traffic stays behind, and on another track all but the primary agent do."""
        keeps_others = self.agents is None and self.track_id in (None, health["activeTrackId"])
        listed = zip(health["activeAgentIds"], health["activeVehicleIds"], strict=True)
        return tuple(
            AgentConfig(agent_id, (primary and self.vehicle_id) or vehicle_id, primary)
            for agent_id, vehicle_id in listed
            for primary in [agent_id == health["activeAgentId"]]
            if (primary or keeps_others) and not agent_id.startswith(POOL_PREFIX)
        )
