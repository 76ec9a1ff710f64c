"""Following the latched scene's fleet, with this node's own parameters on top of its settings."""

from collections.abc import Callable, Sequence
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from uavsim_msgs import msg

from uavsim.control.mission import FleetConfig
from uavsim.errors import InputError
from uavsim.nodes.convert import from_message
from uavsim.nodes.member_topics import MemberTopics
from uavsim.nodes.shell import LATCHED
from uavsim.params import Params


class FleetScene:
    """Calls `on_episode` with each new episode's fleet, or with None if it has none."""

    def __init__(
        self,
        node: Node,
        groups: Sequence[type[Params]],
        topics: MemberTopics,
        on_episode: Callable[[FleetConfig | None], None],
    ) -> None:
        self.episode = 0
        self._node, self._groups, self._topics, self._on_episode = node, groups, topics, on_episode
        self._own: dict[str, str] = {}
        for group in groups:
            for field in group.model_fields.values():
                about = f"{field.description} Unset, it is the scenario's or {field.default}."
                descriptor = ParameterDescriptor(description=about, dynamic_typing=True)
                self._own = self._with([node.declare_parameter(field.alias, None, descriptor)])
        node.add_on_set_parameters_callback(self._on_set)
        node.create_subscription(msg.Scene, "scene", self._on_scene, LATCHED)

    def _with(self, parameters: Sequence[Any]) -> dict[str, str]:
        own = self._own | {one.name: str(one.value) for one in parameters if one.value is not None}
        for group in self._groups:
            group.parse(own)
        return own

    def _on_set(self, parameters: Sequence[Any]) -> SetParametersResult:
        try:
            self._own = self._with(parameters)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _on_scene(self, scene: Any) -> None:
        if scene.status.episode == self.episode:
            return
        self.episode = scene.status.episode
        fleet = from_message(scene.config.fleet[0], FleetConfig) if scene.config.fleet else None
        names = dict(zip(scene.status.agent_ids, scene.agent_names, strict=True))
        self._topics.follow({name: names[name] for name, _ in fleet.members} if fleet else {})
        self._on_episode(fleet and fleet._replace(params={**fleet.params, **self._own}))
