"""A node's side of snapshots: the services by which `sim_runtime` saves and loads its responder."""

import array
import json
from collections.abc import Callable
from typing import Any, Generic, Protocol, TypeVar

from rclpy.node import Node
from uavsim_msgs import msg, srv

from uavsim.errors import UnavailableError
from uavsim.files.object_state import Json, refusing_damage
from uavsim.nodes.convert import error_to_message
from uavsim.nodes.names import LOAD_STATE_SERVICE, SAVE_STATE_SERVICE

Made = TypeVar("Made")


class Stateful(Protocol):
    def save(self) -> Json: ...

    def load(self, saved: Json, /) -> None: ...


class PerEpisode(Generic[Made]):
    """A responder for each episode, made when it is first needed.

    A late message of an earlier episode must not displace one that has just been loaded.
    """

    def __init__(self, make: Callable[[int], Made]) -> None:
        self._make = make
        self._made: dict[int, Made] = {}

    def __call__(self, episode: int) -> Made:
        self._made = {key: one for key, one in self._made.items() if key >= episode and one}
        if episode not in self._made:
            self._made[episode] = self._make(episode)
        return self._made[episode]


def offer_state(node: Node, prefix: str, responder_of: Callable[[int], Stateful | None]) -> None:
    """Serve `PREFIX/save_state` and `PREFIX/load_state`. Call it before making the node's topics.

    `responder_of` takes an episode, and gives None if the node has not heard of that yet.
    """
    loaded: dict[int, Any] = {}  # the last load's reply, which its repeats get too

    def responder(episode: int) -> Stateful:
        if (found := responder_of(episode)) is None:
            raise UnavailableError("it does not know the episode")
        return found

    def save(request: Any, response: Any) -> Any:
        try:
            response.state = array.array(
                "B", json.dumps(responder(request.episode).save()).encode()
            )
        except Exception as error:
            response.error = error_to_message(error)
        return response

    def load(request: Any, response: Any) -> Any:
        if request.episode in loaded:
            return loaded[request.episode]
        try:
            found = responder(request.episode)
            with refusing_damage():
                found.load(json.loads(bytes(request.state)))
        except Exception as error:
            response.error = error_to_message(error)
        if response.error.kind != msg.Error.UNAVAILABLE:
            loaded.clear()
            loaded[request.episode] = response
        return response

    node.create_service(srv.SaveState, f"{prefix}/{SAVE_STATE_SERVICE}", save)
    node.create_service(srv.LoadState, f"{prefix}/{LOAD_STATE_SERVICE}", load)
