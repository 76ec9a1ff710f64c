"""Where each agent's topics and frames are published, as the node's parameters ask."""

from collections.abc import Mapping
from typing import NamedTuple

from rclpy.node import Node

from uavsim.errors import InputError
from uavsim.nodes.respawn import has_started
from uavsim.nodes.shell import parameter
from uavsim.scenario.runtime.scene import Scene
from uavsim.sim.specs import Agent


class Naming(NamedTuple):
    """One agent's."""

    topics: str  # goes before the names of its topics
    frames: str  # goes before the names of its frames
    tf: str
    map_to_odom: bool
    robot_tf: bool  # whether a described robot's own frames and description are published

    @property
    def is_plain(self) -> bool:
        return self.topics == "/"


def lone_robot(agents: Mapping[str, Agent]) -> str | None:
    """The one vehicle that can be driven. Among several, those with a driver do not count."""
    names = [name for name, agent in agents.items() if agent.agility.top_speed_mps]
    free = [name for name in names if agents[name].driver.profile == "none"] or names
    if len(free) > 1:
        raise InputError(
            f"topics:=plain needs a scene with one robot, and this one has {len(free)} "
            f"({', '.join(free[:4])}). Use tf:=per_agent and the robots' namespaces."
        )
    return free[0] if free else None


class Namer:
    def __init__(self, node: Node, scene: Scene | None) -> None:
        """`scene` is the one that the node begins with."""
        self._node = node
        tf = parameter(
            node,
            "tf",
            "shared",
            "One /tf whose frames start with the agent's name, or <agent>/tf with plain names.",
            choices=("shared", "per_agent"),
        )
        topics = parameter(
            node,
            "topics",
            "namespaced",
            "With plain, a scene's one robot has /scan, /odom, /cmd_vel, /tf and plain frames.",
            choices=("namespaced", "plain"),
        )
        map_to_odom = parameter(
            node, "map_to_odom", True, "Publish map to odom. Switch it off for SLAM or AMCL."
        )
        robot_tf = parameter(
            node,
            "robot_tf",
            True,
            "Publish a URDF robot's frames and description. "
            "Switch it off for your own robot_state_publisher.",
        )
        self._switches = map_to_odom, robot_tf
        self.is_shared, self._wants_plain = tf == "shared", topics == "plain"
        self._plain: tuple[int, str | None] = (-1, None)  # the episode, and who has the topics
        if scene and self._wants_plain and not has_started():
            own = scene.agents[: scene.pool.start]
            lone_robot({agent.agent_id: agent for agent in own})

    def namings(self, episode: int, agents: Mapping[str, Agent]) -> dict[str, Naming]:
        plain = self._plain_one(episode, agents) if self._wants_plain else None
        return {name: self._naming(name, name == plain) for name in agents}

    def _plain_one(self, episode: int, agents: Mapping[str, Agent]) -> str | None:
        """A robot keeps the plain topics, whatever is spawned beside it, also over a reset."""
        holder = self._plain[1] if self._plain[1] in agents else None
        if self._plain[0] != episode or holder is None:
            try:
                holder = lone_robot(agents)
            except InputError as error:
                if holder is None:
                    self._node.get_logger().error(f"{error} No robot has the plain topics.")
        self._plain = episode, holder
        return holder

    def _naming(self, name: str, is_plain: bool) -> Naming:
        if is_plain:
            return Naming("/", "", "/tf", *self._switches)
        if self.is_shared:
            return Naming(f"{name}/", f"{name}/", "/tf", *self._switches)
        return Naming(f"{name}/", "", f"{name}/tf", *self._switches)
