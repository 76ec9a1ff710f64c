"""The simulator's side of snapshots: it fetches the state of other nodes, and gives it back."""

import array
import json
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from rclpy.node import Node
from rclpy.task import Future
from uavsim_msgs import msg, srv

from uavsim.errors import InputError, UnavailableError
from uavsim.files.object_state import Json, refusing_damage
from uavsim.nodes.limits import STEP_PATIENCE_S
from uavsim.nodes.names import LOAD_STATE_SERVICE, SAVE_STATE_SERVICE
from uavsim.nodes.simulator.channel import Hop
from uavsim.nodes.simulator.liveness import answering_nodes
from uavsim.scenario.runtime.participant import Participant
from uavsim.scenario.runtime.scene import Scene

_REPEAT_S = 1.0  # DDS drops a call to a node that has yet to find the caller
_RETRY_S = 0.02  # for a node that has not heard of the episode yet


@dataclass(eq=False)
class _Call:
    """A request to one node, which is repeated until a reply comes."""

    name: str  # the participant's
    hop: Hop
    client: Any
    request: Any
    due_s: float = 0.0
    sent: list[Future] = field(default_factory=list)

    def poll(self, now_s: float) -> Any:
        """The reply, once there is one."""
        for future in [future for future in self.sent if future.done()]:
            if future.result().error.kind != msg.Error.UNAVAILABLE:
                return future.result()
            self.sent.remove(future)
            self.due_s = now_s + _RETRY_S
        if now_s >= self.due_s and self.client.service_is_ready():
            self.due_s = now_s + _REPEAT_S
            self.sent.append(self.client.call_async(self.request))
        return None

    def close(self) -> None:
        for future in self.sent:
            self.client.remove_pending_request(future)


class StateTransfer:
    """Carries `Participant.remote_state`. With several hops, it has a part for each one's prefix.

    Attributes:
        refusal: Why this episode must not run, if a node has refused its state.
    """

    def __init__(
        self, node: Node, hops: Callable[[str], list[Hop]], on_loaded: Callable[[str], None]
    ) -> None:
        self._node, self._hops, self._on_loaded = node, hops, on_loaded
        self._clients: dict[str, Any] = {}
        self._remote: Mapping[str, Participant] = {}
        self._loads: list[_Call] = []
        self._holds_state: dict[str, bool] = {}  # of those that have answered or loaded
        self._next_turn: Future | None = None
        self.refusal = ""

    def begin_episode(self, scene: Scene, remote: Mapping[str, Participant]) -> None:
        """Begin to deliver the states that a restore has left with the participants."""
        for call in self._loads:
            call.close()
        self._remote, self._loads, self._holds_state, self.refusal = remote, [], {}, ""
        for name, participant in remote.items():
            hops = self._hops(name) if (state := participant.remote_state) else []
            for hop in hops:
                part = state.get(hop.state_prefix) if state and len(hops) > 1 else state
                data = array.array("B", json.dumps(part).encode())
                request = srv.LoadState.Request(episode=scene.episode, state=data)
                self._loads.append(self._call(name, hop, srv.LoadState, request))

    def is_loading(self, name: str) -> bool:
        """If so, it must not be asked a question."""
        return any(call.name == name for call in self._loads)

    def note_answer(self, name: str) -> None:
        """From now on, a snapshot needs this participant's nodes, unless they offer no state."""
        if name not in self._holds_state:
            self._holds_state[name] = any(map(self._offers_state, self._hops(name)))

    def watch(self, now_s: float) -> None:
        """Deliver states, also to a node that starts long after the restore."""
        for call in list(self._loads):
            if reply := call.poll(now_s):
                self._end_load(call)
                if reply.error.kind:
                    self.refusal = (
                        f"The restored scene cannot run, since {call.hop.title} refused its state. "
                        f"Reset it, or restore another snapshot. The reason: {reply.error.message}"
                    )
                elif not self.is_loading(call.name):
                    self._holds_state[call.name] = True
                    self._on_loaded(call.name)
            # In this order, since a node makes its services before its topics.
            elif answering_nodes(self._node, call.hop) and not self._offers_state(call.hop):
                self._node.get_logger().warning(
                    f"{call.hop.title} takes no state: it starts afresh"
                )
                self._end_load(call)
        if self._next_turn:
            turn, self._next_turn = self._next_turn, None
            turn.set_result(None)

    async def loaded(self) -> None:
        """Wait for the nodes that should be there now. A user's node may join later."""
        deadline_s = time.monotonic() + STEP_PATIENCE_S
        while late := [call for call in self._loads if self._is_expected(call.name, call.hop)]:
            await self._wait(late, deadline_s, "The scene is restored, but still waits for")
        if self.refusal:
            raise InputError(self.refusal)

    def holders(self) -> list[str]:
        """The participants whose nodes a snapshot has to ask."""
        return [
            name
            for name in self._remote
            if not self.is_loading(name)
            and (
                self._holds_state.get(name)
                or (self._has_slots(name) and any(map(self._offers_state, self._hops(name))))
            )
        ]

    async def save(self, names: Iterable[str], episode: int, pack: Callable[[], bytes]) -> bytes:
        """Call `pack` while the participants have the states of their nodes."""
        request = srv.SaveState.Request(episode=episode)
        deadline_s = time.monotonic() + STEP_PATIENCE_S
        calls = [
            self._call(name, hop, srv.SaveState, request)
            for name in names
            for hop in self._hops(name)
        ]
        replies: dict[_Call, Any] = dict.fromkeys(calls)
        settled = [one for name, one in self._remote.items() if not self.is_loading(name)]
        try:
            while late := [call for call in calls if not replies[call]]:
                await self._wait(late, deadline_s, "No snapshot was made: no state came from")
                replies |= {call: call.poll(time.monotonic()) for call in late}
            for one in settled:
                parts = {
                    call.hop.state_prefix: _state_in(replies[call], call.hop)
                    for call in calls
                    if call.name == one.name
                }
                one.remote_state = parts.popitem()[1] if len(parts) == 1 else parts
            return pack()
        finally:
            for call in calls:
                call.close()
            for one in settled:
                one.remote_state = None

    async def _wait(self, late: list[_Call], deadline_s: float, problem: str) -> None:
        if time.monotonic() > deadline_s:
            titles = " and ".join(call.hop.title for call in late)
            raise UnavailableError(
                f"{problem} {titles} after {STEP_PATIENCE_S:g} s. Is it running?"
            )
        self._next_turn = Future()
        await self._next_turn

    def _call(self, name: str, hop: Hop, kind: type, request: Any) -> _Call:
        ending = SAVE_STATE_SERVICE if kind is srv.SaveState else LOAD_STATE_SERVICE
        if (service := f"{hop.state_prefix}/{ending}") not in self._clients:
            self._clients[service] = self._node.create_client(kind, service)
        return _Call(name, hop, self._clients[service], request)

    def _end_load(self, call: _Call) -> None:
        call.close()
        self._loads.remove(call)

    def _has_slots(self, name: str) -> bool:
        return any(slot.source.name == name for slot in self._remote[name].scene.schedule.slots)

    def _has_service(self, hop: Hop) -> bool:
        service = self._node.resolve_service_name(f"{hop.state_prefix}/{LOAD_STATE_SERVICE}")
        return bool(self._node.count_services(service))

    def _offers_state(self, hop: Hop) -> bool:
        return not hop.is_a_users or self._has_service(hop)

    def _is_expected(self, name: str, hop: Hop) -> bool:
        return self._has_service(hop) or (not hop.is_a_users and self._has_slots(name))


def _state_in(reply: Any, hop: Hop) -> Json:
    if reply.error.kind:
        raise InputError(f"{hop.title} cannot save its state: {reply.error.message}")
    with refusing_damage():
        state = json.loads(bytes(reply.state))
    if not isinstance(state, dict):
        raise InputError(f"The state of {hop.title} should be a JSON object.")
    return state
