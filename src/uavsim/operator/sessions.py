"""Every client's sessions, one for each runtime mode."""

from collections import Counter
from collections.abc import Callable, Iterator

from uavsim.errors import InputError, quoted
from uavsim.operator.backend import REAL_ROBOT, SIMULATION
from uavsim.operator.events import Events
from uavsim.operator.session import Session
from uavsim.scenario.link import RuntimeLink

DEFAULT_CLIENT_ID = "default"
_LONGEST_CLIENT_ID = 128
_MODES = {
    **dict.fromkeys((SIMULATION, "unity", "sim", "simulator"), SIMULATION),
    **dict.fromkeys((REAL_ROBOT, "real", "pi", "robot"), REAL_ROBOT),
}


def runtime_mode_of(text: str) -> str:
    """A mode's own name, from any of its aliases."""
    if mode := _MODES.get(text.strip().lower().replace("_", "-")):
        return mode
    raise InputError(f"runtimeMode: should be {SIMULATION} or {REAL_ROBOT}, not {quoted(text)}")


def client_id_of(text: str) -> str:
    text = text.strip()
    if not (0 < len(text) <= _LONGEST_CLIENT_ID and text.isprintable()):
        raise InputError(f"clientId: should be 1 to {_LONGEST_CLIENT_ID} printable characters")
    return text


class Sessions:
    def __init__(self, link: RuntimeLink, events: Events, address: tuple[str, int]) -> None:
        self._link, self._events, self.address = link, events, address
        self._sessions: dict[tuple[str, str], Session] = {}
        self._uis: Counter[str] = Counter()
        # The file that is being written for a client, if any. The log service sets this.
        self.log_file_of: Callable[[str], str | None] = lambda _client_id: None

    def __iter__(self) -> Iterator[Session]:
        return iter(list(self._sessions.values()))

    def resolve(self, client_id: str | None = "", runtime_mode: str | None = "") -> Session:
        """Either may be left out if only one session can be meant; connected ones come first.

        A client that never connected gets a session that is not connected, and is not kept.
        """
        client_id = client_id_of(client_id) if client_id and client_id.strip() else ""
        mode = runtime_mode_of(runtime_mode) if runtime_mode and runtime_mode.strip() else ""
        meant = [s for s in self if client_id in ("", s.client_id) and mode in ("", s.runtime_mode)]
        meant = [session for session in meant if session.backend] or meant
        if len(meant) > 1:
            raise InputError(
                f"{len(meant)} sessions could be meant; give clientId and runtimeMode."
            )
        if meant:
            return meant[0]
        return Session(client_id or DEFAULT_CLIENT_ID, mode or SIMULATION, self._events)

    def ui_attached(self, client_id: str) -> None:
        self._uis[client_id] += 1

    def ui_detached(self, client_id: str) -> None:
        """Call it on the loop. The loss of a client's last UI stops its vehicles."""
        self._uis -= Counter([client_id])

    async def close(self) -> None:
        self._sessions.clear()
