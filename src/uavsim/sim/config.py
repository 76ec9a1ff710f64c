"""What a reset asks for. Settings are still text here; `blueprint` checks and reads them."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

Settings = Mapping[str, str]

NO_SETTINGS: Settings = MappingProxyType({})
SEED_LIMIT = 2**63  # a seed is a signed 64-bit integer


class AgentConfig(NamedTuple):
    """Its parameters override the scene's, key by key."""

    agent_id: str = ""
    vehicle_id: str = ""
    primary: bool = False
    track_params: Settings = NO_SETTINGS
    vehicle_params: Settings = NO_SETTINGS


class ControllerConfig(NamedTuple):
    """A place in the schedule. The controller may be a node or an object in this process."""

    name: str
    agent_id: str = ""  # blank for the primary agent
    period_s: float = 0.05
    delay_s: float = 0.0  # from a tick's inputs until the answer takes effect
    stage: int = 0  # on one tick, a stage is asked after all lower ones have answered
    camera: bool = False  # whether its inputs include the frame


class SceneConfig(NamedTuple):
    """All that a reset needs. Blank ids are the first in the catalog."""

    seed: int = 0
    time_scale: float = 1.0
    track_id: str = ""
    vehicle_id: str = ""
    track_params: Settings = NO_SETTINGS
    vehicle_params: Settings = NO_SETTINGS
    flags: Settings = NO_SETTINGS
    agents: tuple[AgentConfig, ...] = ()
    controllers: tuple[ControllerConfig, ...] = ()
    sections: Mapping[str, Any] = MappingProxyType({})  # of subsystems, by their names

    def with_section(self, name: str, section: Any) -> "SceneConfig":
        """This config with a subsystem's section replaced, or removed by None."""
        sections = {**self.sections, name: section}
        return self._replace(sections={k: v for k, v in sections.items() if v is not None})
