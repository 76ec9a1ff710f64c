"""The scene as other tools see it: the clock, TF, markers and each agent's topics."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from uavsim_msgs import msg

from uavsim.files.sumo_xml import PREFIX as PACKED_SUMO
from uavsim.geometry.pose import Twist
from uavsim.nodes.convert import to_message
from uavsim.nodes.limits import MOST_AGENTS_WITH_TOPICS
from uavsim.nodes.outlet import Outlet
from uavsim.nodes.shell import LATCHED, parameter
from uavsim.nodes.views.agent_topics import AgentTopics, TfTopic
from uavsim.nodes.views.map_topic import MapTopic
from uavsim.nodes.views.model_topics import ModelTopics
from uavsim.nodes.views.naming import Namer, Naming
from uavsim.nodes.views.profile_topic import ProfileTopic
from uavsim.nodes.views.standard import stamp_of
from uavsim.nodes.views.tf_rivals import TfRivals
from uavsim.nodes.views.velocity_input import AUTO, CMD_VEL_TYPES
from uavsim.scenario.runtime.core import Runtime
from uavsim.scenario.runtime.scene import Scene
from uavsim.scenario.runtime.subsystem import subsystem_named
from uavsim.scenario.topics.robot_frames import description_of
from uavsim.sim.config import SceneConfig, Settings
from uavsim.sim.reports import Status
from uavsim.sim.specs import Agent
from uavsim.sim.world.model_text import PREFIX as PACKED_MODEL

_SEEK_LISTENERS_S = 0.05
_CHECK_PUBLISHERS_S = 0.1  # of one agent each time


class SubsystemView(Protocol):
    """What a subsystem's channel shows of the scene."""

    def describe(self, message: Any) -> None: ...

    def publish(self, scene: Scene) -> None: ...


def _without_files(settings: Settings) -> Settings:
    return {
        key: f"({len(text)} characters)" if text.startswith((PACKED_MODEL, PACKED_SUMO)) else text
        for key, text in settings.items()
    }


def _announced_config(config: SceneConfig) -> SceneConfig:
    """Every node hears the scene at each Play and Pause, so it goes without packed files."""
    sections = {
        name: owner.with_settings(section, _without_files(owner.settings_of(section)))
        for name, section in config.sections.items()
        for owner in [subsystem_named(name)]
    }
    return config._replace(track_params=_without_files(config.track_params), sections=sections)


def _announced_status(status: Status, count: int) -> Status:
    """With its first agents only, since road users come and go while the message stays."""
    ids = status.agent_ids[:count], status.vehicle_ids[:count]
    return status._replace(agent_ids=ids[0], vehicle_ids=ids[1])


class Views:
    def __init__(
        self,
        node: Node,
        runtime: Runtime,
        others: Sequence[SubsystemView],
        on_twist: Callable[[str, Twist], None],
    ) -> None:
        self._node, self._runtime, self._on_twist = node, runtime, on_twist
        self._clock = Outlet(node, Clock, "/clock")
        self._cmd_vel = parameter(
            node,
            "cmd_vel",
            AUTO,
            "Whether cmd_vel is a Twist, a TwistStamped, or whichever is published.",
            choices=(AUTO, *CMD_VEL_TYPES),
        )
        self._namer = Namer(node, runtime.scene)
        self._tf: dict[str, tuple[TfTopic, list[str]]] = {}  # by topic, with its agents' names
        self._follow_tf({})
        self._rivals = TfRivals(node)
        self._map = MapTopic(node)
        self._model_topics = ModelTopics(node)
        self._profiles = ProfileTopic(node)
        self._scene = node.create_publisher(msg.Scene, "scene", LATCHED)
        self._announced: tuple[int, bool, bool, bool] | None = None
        self._names: list[str] = []
        self._others = others
        self._agents: dict[str, AgentTopics] = {}
        self._shown: dict[str, Agent] = {}
        self._showing = 0  # counts the calls of `follow`
        self._last_ticks = -1
        self._seek_at_s = self._check_at_s = 0.0
        self._checks = 0

    def follow(self, scene: Scene) -> None:
        """Show a new episode, or the same one with other agents or poses."""
        self._showing, self._announced = self._showing + 1, None
        own = scene.agents[: scene.pool.start]  # its subsystem shows the pool
        names = [scene.ros_names[agent.agent_id] for agent in own]
        self._names = names + [""] * (max(len(scene.lasting), bool(scene.pool)) - len(own))
        self._profiles.follow(scene, self._names)
        self._shown = shown = dict(zip(names[:MOST_AGENTS_WITH_TOPICS], own, strict=False))
        namings = self._namer.namings(scene.episode, shown)
        self._model_topics.follow(scene, shown, namings)
        if len(shown) < len(own):
            self._node.get_logger().warning(
                f"only the first {len(shown)} agents get topics", once=True
            )
        for name in [n for n, one in self._agents.items() if one.naming != namings.get(n)]:
            self._agents.pop(name).close()
        for name, agent in shown.items():
            if name not in self._agents:
                self._agents[name] = AgentTopics(
                    self._node,
                    namings[name],
                    self._cmd_vel,
                    self._on_twist,
                    self._model_topics.moving_links,
                )
            self._agents[name].follow(scene, agent)
        self._follow_tf(namings)

    def _follow_tf(self, namings: Mapping[str, Naming]) -> None:
        wanted: dict[str, list[str]] = {"/tf": []} if self._namer.is_shared else {}
        for name, naming in namings.items():
            wanted.setdefault(naming.tf, []).append(name)
        for topic in self._tf.keys() - wanted.keys():
            self._tf.pop(topic)[0].close()
        for topic, names in wanted.items():
            outlet = self._tf[topic][0] if topic in self._tf else TfTopic(self._node, topic)
            self._tf[topic] = outlet, names

    def publish_clock(self) -> None:
        ticks = self._runtime.clock_ticks
        if self._clock.is_due(0, ticks):
            self._clock.publish(Clock(clock=stamp_of(ticks)))

    def publish(self) -> None:
        """Send whatever is due for the scene as it stands."""
        runtime = self._runtime
        if not (scene := runtime.scene):
            return
        now = scene.episode, runtime.playing, runtime.emergency_stop, runtime.automation_held
        if self._announced != now:
            self._announced = now
            count = len(self._names)
            message = msg.Scene(
                status=to_message(_announced_status(runtime.status(), count), msg.Status),
                config=to_message(_announced_config(scene.config), msg.SceneConfig),
                agent_names=self._names,
                instance_ids=[agent.instance_id for agent in scene.agents[:count]],
            )
            for other in self._others:
                other.describe(message)
            self._scene.publish(message)
        for other in self._others:
            other.publish(scene)
        clock_ticks, now_s = runtime.clock_ticks, time.monotonic()
        self._publish_agents(clock_ticks, now_s)
        self._model_topics.publish(clock_ticks)
        self._map.publish(scene, self._shown.values(), clock_ticks)
        if self._agents and now_s >= self._check_at_s:
            self._check_at_s, self._checks = now_s + _CHECK_PUBLISHERS_S, self._checks + 1
            name, topics = list(self._agents.items())[self._checks % len(self._agents)]
            topics.cmd_vel.check_publishers()
            self._rivals.check(topics.naming, description_of(self._shown[name]) is not None)

    def _publish_agents(self, clock_ticks: int, now_s: float) -> None:
        playing, showing = self._runtime.playing, self._showing
        has_moved, self._last_ticks = clock_ticks != self._last_ticks, clock_ticks
        # No step may pass a new subscriber by.
        if seeks := now_s >= self._seek_at_s or (has_moved and not playing):
            self._seek_at_s = now_s + _SEEK_LISTENERS_S
        due = {name: agent.due(showing, seeks) for name, agent in self._agents.items()}
        # TF goes ahead of every sensor's message, and is up to date while the world stands.
        stands = not (playing and has_moved)
        for topic, names in self._tf.values():
            is_needed = stands or any(map(due.__getitem__, names))
            topic.publish(map(self._agents.__getitem__, names), showing, clock_ticks, is_needed)
        for name, feeds in due.items():
            self._agents[name].publish(feeds, clock_ticks)
