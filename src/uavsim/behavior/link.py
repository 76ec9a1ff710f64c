"""What a front end needs of a scene's V2X, whether that is in this process or in the graph."""

from typing import NamedTuple, Protocol

from uavsim.behavior.picture import AttackStatus, V2xPicture


class TrafficFigures(NamedTuple):
    """Since the episode began, measured on the truth."""

    episode: int = 0
    tick: int = 0
    through: int = 0
    driving: int = 0
    standing: int = 0  # on the road
    waiting: int = 0  # to enter it
    collided: int = 0
    near_misses: int = 0
    throughput_vph: float = 0.0
    mean_delay_s: float = 0.0


class V2xLink(Protocol):
    """A refusal is an `InputError`, and changes nothing."""

    async def look(self, node_id: str = "") -> V2xPicture:
        """With the states of that node's services, or else the first RSU's."""

    async def traffic(self) -> TrafficFigures: ...

    async def start_attack(self, name: str) -> AttackStatus:
        """The scene's or a shipped one: now, and until it is stopped."""

    async def stop_attack(self, name: str) -> AttackStatus: ...
