"""What the scene looks like, for rviz2: markers, URDF models and their joints."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Header, String
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from uavsim.geometry.pose import Pose
from uavsim.nodes.outlet import Outlet
from uavsim.nodes.shell import LATCHED
from uavsim.nodes.views.joints import JointAngles
from uavsim.nodes.views.markers import light_markers, scene_markers
from uavsim.nodes.views.naming import Naming
from uavsim.nodes.views.rigs import Rig
from uavsim.nodes.views.road_users import RoadUserMarkers
from uavsim.nodes.views.standard import stamp_of
from uavsim.nodes.views.urdf import joint_name, scene_urdf, vehicle_urdf
from uavsim.scenario.ros_names import MAP_FRAME
from uavsim.scenario.runtime.scene import Scene
from uavsim.scenario.topics.robot_frames import description_of
from uavsim.sim.records import Array
from uavsim.sim.specs import Agent

ANCHOR_FRAME = "scenery"
_EVERY_TICKS, _ROAD_USERS_EVERY_TICKS = 5, 10


class _Poster:
    """A latched topic with one message an episode, which is made when somebody first listens."""

    def __init__(self, node: Node, message_type: type, topic: str) -> None:
        self._outlet = Outlet(node, message_type, topic, LATCHED)
        self._message: Any = None

    def follow(self, episode: int, make: Callable[[], Any]) -> None:
        self._episode, self._make, self._message = episode, make, None

    def publish(self) -> None:
        if self._outlet.is_due(self._episode, 0):
            if self._message is None:
                self._message = self._make()
            self._outlet.publish(self._message)

    def close(self) -> None:
        self._outlet.close()


class ModelTopics:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._markers = _Poster(node, MarkerArray, "markers")
        self._description = _Poster(node, String, "scene_description")
        self._lights = Outlet(node, MarkerArray, "light_markers")
        self._road_users = Outlet(node, MarkerArray, "road_user_markers")
        self._road_user_markers = RoadUserMarkers()
        self._descriptions: dict[str, _Poster] = {}  # by topic
        self._states: dict[str, Outlet] = {}
        # rviz2 knows a frame only from a transform, and a scene of traffic alone has no other.
        anchor = TransformStamped(header=Header(frame_id=MAP_FRAME), child_frame_id=ANCHOR_FRAME)
        Outlet(node, TFMessage, "/tf_static", LATCHED).publish(TFMessage(transforms=[anchor]))

    def follow(
        self, scene: Scene, shown: Mapping[str, Agent], namings: Mapping[str, Naming]
    ) -> None:
        """`shown` are the agents that have topics and frames, by their names there."""
        self._scene, self._shown, self._namings = scene, shown, namings
        self._joints: dict[int, JointAngles] = {}
        self._lamps: Array | None = None
        edition = hash((scene.episode, scene.revision))
        self._markers.follow(edition, lambda: scene_markers(scene, self._rigs()))
        self._description.follow(edition, lambda: String(data=scene_urdf(MAP_FRAME, self._rigs())))
        # A described robot's joint states are one of its feeds.
        rigged = [name for name, agent in shown.items() if not description_of(agent)]
        self._rigged = {f"{namings[name].topics}joint_states": shown[name] for name in rigged}
        told = {
            f"{naming.topics}robot_description": name
            for name, naming in namings.items()
            if naming.robot_tf or name in rigged
        }
        for topic in self._descriptions.keys() - told.keys():
            self._descriptions.pop(topic).close()
        for topic in self._states.keys() - self._rigged.keys():
            self._states.pop(topic).close()
        for topic, name in told.items():
            if topic not in self._descriptions:
                self._descriptions[topic] = _Poster(self._node, String, topic)
            self._descriptions[topic].follow(edition, functools.partial(self._describe, name))
        for topic in self._rigged.keys() - self._states.keys():
            self._states[topic] = Outlet(self._node, JointState, topic)

    def moving_links(self, agent: Agent) -> list[tuple[str, str, Pose]]:
        """Parent, child and pose of each link of the agent's model that TF has to place."""
        return self._joints_of(agent).poses()

    def publish(self, clock_ticks: int) -> None:
        self._markers.publish()
        self._description.publish()
        if self._lights.is_heard:
            self._publish_lights()
        else:
            self._lights.is_due(0, 0)  # so that it knows the next listener for a newcomer
        scene = self._scene
        period = scene.tick // _ROAD_USERS_EVERY_TICKS if scene.has_road_users else 0
        if self._road_users.is_due(scene.episode, period):
            self._road_users.publish(self._road_user_markers.of(scene))
        for description in self._descriptions.values():
            description.publish()
        for topic, states in self._states.items():
            agent = self._rigged[topic]
            period = self._scene.simulation.tick_of(agent.index) // _EVERY_TICKS
            if states.is_due(self._scene.episode, period):
                angles_rad = self._joints_of(agent).angles_rad()
                states.publish(
                    JointState(
                        header=Header(stamp=stamp_of(clock_ticks)),
                        name=list(map(joint_name, angles_rad)),
                        position=list(angles_rad.values()),
                    )
                )

    def _publish_lights(self) -> None:
        scene = self._scene
        if self._lamps is None:
            faces = scene.simulation.specs[scene.primary_world].layout.faces
            self._lamps = faces[faces["cycle_ticks"] > 0]
        lamps = self._lamps
        lit = (scene.tick - lamps["on_tick"]) % lamps["cycle_ticks"] < lamps["on_ticks"]
        if self._lights.is_due(scene.episode, hash(lit.tobytes())):
            self._lights.publish(light_markers(lamps[lit]))

    def _joints_of(self, agent: Agent) -> JointAngles:
        if agent.index not in self._joints:
            self._joints[agent.index] = JointAngles(self._scene.simulation, agent)
        return self._joints[agent.index]

    def _rigs(self) -> dict[str, Rig]:
        rigs = {name: self._joints_of(agent).rig for name, agent in self._shown.items()}
        plain = (name for name, naming in self._namings.items() if naming.is_plain)
        return rigs | {name: rigs[name]._replace(has_prefix=False) for name in plain}

    def _describe(self, name: str) -> String:
        return String(data=vehicle_urdf(name, self._joints_of(self._shown[name]).rig))
