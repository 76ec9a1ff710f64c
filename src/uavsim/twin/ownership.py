"""Who may drive under the driver's name and the plate that an `init` gave."""

from typing import NamedTuple

from uavsim.twin.faults import Code, RefusedError
from uavsim.twin.messages import InitConfig


class ControllerId(NamedTuple):
    name: str = ""  # of its connection, or its UDP address and port
    host: str = ""


class Ownership:
    """An accepted `init`, and the controller whose it is."""

    def __init__(self, init: InitConfig, owner: ControllerId) -> None:
        self._init, self._owner = init, owner
        self._has_run = False

    def admit(self, controller: ControllerId, what: str, in_run: bool) -> None:
        """For a start, a resume or a sample. Its own host may reconnect while a task is open."""
        if controller != self._owner and self._init.recording.enabled:
            if controller.host != self._owner.host or (self._has_run and not in_run):
                raise RefusedError(
                    Code.OUT_OF_STATE,
                    f"{what} is ignored, since it would be recorded under another controller's "
                    "init; send init first",
                )
            self._owner = controller
        self._has_run = True

    def outlasts(self, refused: InitConfig, controller: ControllerId, in_run: bool) -> bool:
        """Whether a refused `init` only stated this task again, as a repeated datagram does."""
        parts = ["session", "driver", "vehicle"] + ([] if in_run else ["scene", "vehicle_params"])
        return controller == self._owner and all(
            getattr(refused, part) == getattr(self._init, part) for part in parts
        )
