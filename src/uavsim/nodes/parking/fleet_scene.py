"""Which fleets a node serves: the latched scene's or, on a real machine, a file's."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter
from uavsim_msgs import msg

from uavsim.chassis.profile_files import DEFAULT_PROFILE
from uavsim.control.fleet.mission import FleetConfig, FleetSetup
from uavsim.errors import InputError
from uavsim.files.checkpoint import Checkpoint
from uavsim.nodes.convert import from_message
from uavsim.nodes.names import STANDALONE_EPISODE
from uavsim.nodes.parking.machine import machine_fleets
from uavsim.nodes.parking.member_topics import MemberTopics
from uavsim.nodes.shell import LATCHED, parameter
from uavsim.params import Params
from uavsim.sim.config import Settings


class Tuning(NamedTuple):
    """A node's own parameters, as they are set and as its episode uses them."""

    episode: int
    own: dict[str, str]
    in_use: dict[str, str]


class FleetScene:
    """Calls `on_episode` with each episode's fleets, or with None if it has none.

    A fleet is `free_running` when drivers on serial lines, not the runtime, set its pace.
    """

    def __init__(
        self,
        node: Node,
        groups: Sequence[type[Params]],
        topics: MemberTopics,
        on_episode: Callable[[FleetConfig | None], None],
        folder: str,
        on_status: Callable[[], None] = lambda: None,
    ) -> None:
        self.episode, self.free_running = 0, False
        self.playing, self.emergency_stop, self.automation_held = True, False, False
        self._on_status = on_status
        self.names: dict[str, str] = {}
        self.setup = FleetSetup()
        self._node, self._groups, self._topics, self._on_episode = node, groups, topics, on_episode
        self._own: dict[str, str] = {}
        self._checkpoint = Checkpoint(folder, f"{node.get_name()}-parameters", Tuning)
        self._tuning = self._checkpoint.read() or Tuning(0, {}, {})
        self.agent_id = parameter(
            node, "agent", "", "On a real machine: the one robot that it serves."
        )
        self._file = parameter(
            node,
            "fleet_file",
            "",
            "On a real machine: a scenario with the fleets and their garage.",
        )
        self.profile = parameter(
            node, "profile", DEFAULT_PROFILE, "On a real machine: the chassis profile of `agent`."
        )
        for group in groups:
            for field in group.model_fields.values():
                about = f"{field.description} Unset, it is the scenario's or {field.default}."
                descriptor = ParameterDescriptor(description=about, dynamic_typing=True)
                self._own = self._with([node.declare_parameter(field.alias, None, descriptor)])
        node.add_on_set_parameters_callback(self._on_set)
        changed = sorted(self._tuning.own.items() - self._own.items())
        node.set_parameters_atomically([Parameter(key, value=text) for key, text in changed])

    @property
    def is_standalone(self) -> bool:
        return bool(self.agent_id or self._file)

    def start(self) -> None:
        if not self.is_standalone:
            self._node.create_subscription(msg.Scene, "scene", self._on_scene, LATCHED)
            return
        fleet, self.setup, names = machine_fleets(self._file, self.agent_id, self.profile)
        self.episode, self.free_running = STANDALONE_EPISODE, True
        self._follow(fleet, names)

    def _with(self, parameters: Sequence[Any]) -> dict[str, str]:
        own = self._own | {one.name: str(one.value) for one in parameters if one.value is not None}
        for group in self._groups:
            group.parse(own)
        return own

    def _on_set(self, parameters: Sequence[Any]) -> SetParametersResult:
        if self.is_standalone:
            return SetParametersResult(
                successful=False, reason="on a real machine, set it at start-up"
            )
        try:
            self._own = self._with(parameters)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._save_checkpoint(self._tuning._replace(own=self._own))
        return SetParametersResult(successful=True)

    def note_loaded(self, params: Settings) -> None:
        """A restored episode has the snapshot's parameters, also after a restart of the node."""
        self._save_checkpoint(self._tuning._replace(in_use=dict(params)))

    def _save_checkpoint(self, tuning: Tuning) -> None:
        self._tuning = tuning
        self._checkpoint.write(tuning)

    def _on_scene(self, scene: Any) -> None:
        self.playing, self.emergency_stop = scene.status.playing, scene.status.emergency_stop
        self.automation_held = scene.status.automation_held
        if scene.status.episode != self.episode:
            self._begin_episode(scene)
        self._on_status()

    def _begin_episode(self, scene: Any) -> None:
        self.episode = scene.status.episode
        fleet = from_message(scene.config.fleet[0], FleetConfig) if scene.config.fleet else None
        self.setup = from_message(scene.fleet_setup[0], FleetSetup) if fleet else FleetSetup()
        ports = dict(zip(scene.status.agent_ids, scene.mcu_ports, strict=True))
        self.free_running = bool(fleet and ports[fleet.members[0].agent_id])
        self._follow(fleet, dict(zip(scene.status.agent_ids, scene.agent_names, strict=True)))

    def _follow(self, fleet: FleetConfig | None, names: dict[str, str]) -> None:
        self.names = {name: names[name] for name in fleet.agent_ids} if fleet else {}
        self._topics.follow(self.names)
        if self.is_standalone or self._tuning.episode != self.episode:
            self._save_checkpoint(Tuning(self.episode, self._own, self._own))
        self._on_episode(fleet and fleet._replace(params={**fleet.params, **self._tuning.in_use}))
