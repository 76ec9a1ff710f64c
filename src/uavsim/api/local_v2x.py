"""The V2X of a scene in this process."""

from uavsim.api.runtime_thread import RuntimeThread, on_runtime_thread
from uavsim.behavior.link import TrafficFigures
from uavsim.behavior.network import Network
from uavsim.behavior.operations import V2xOperations
from uavsim.behavior.participant import BehaviorParticipant
from uavsim.behavior.picture import AttackStatus, V2xPicture
from uavsim.behavior.traffic.figures import traffic_figures
from uavsim.scenario.runtime.core import Runtime


class LocalV2xLink:
    def __init__(self, runtime: Runtime, thread: RuntimeThread) -> None:
        self.thread = thread
        self._runtime, self._desk = runtime, V2xOperations()

    @property
    def _network(self) -> Network | None:
        scene = self._runtime.scene
        behavior = scene and scene.participants.find(BehaviorParticipant)
        return behavior.network if behavior else None

    @on_runtime_thread
    def look(self, node_id: str = "") -> V2xPicture:
        return self._desk.look(self._network, node_id)

    @on_runtime_thread
    def traffic(self) -> TrafficFigures:
        return traffic_figures(self._runtime.scene)

    @on_runtime_thread
    def start_attack(self, name: str) -> AttackStatus:
        return self._desk.start_attack(self._network, name)

    @on_runtime_thread
    def stop_attack(self, name: str) -> AttackStatus:
        return self._desk.stop_attack(self._network, name)
