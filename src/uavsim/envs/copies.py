"""`copy.deepcopy` and `pickle` of environments, through their snapshots."""

from typing import Any

from gymnasium.utils import EzPickle

from uavsim.envs.batch import Batch
from uavsim.errors import InputError
from uavsim.scenario.controller import ControllerHost

# Large, or tied to the simulation's arrays. The arguments and the snapshot give them again.
_REBUILT = frozenset({"batch", "_generators"})


class SnapshotPickle(EzPickle):
    """A copy is made from the same arguments, and then goes on exactly as the original would."""

    batch: Batch

    def snapshot(self) -> bytes:
        """The environment as bytes."""
        raise NotImplementedError

    def restore(self, snapshot: bytes) -> object:
        """Go on from what `snapshot` returned."""
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state["attributes"] = {key: one for key, one in vars(self).items() if key not in _REBUILT}
        state["settings"] = [variant.settings for variant in self.batch.next_variants]
        # Copies of one that has not begun are workers, and must not all draw the same seeds.
        if self.batch.has_begun:
            # The user's controllers travel by pickle, which holds more than a snapshot does.
            hosts = _user_hosts(self.batch)
            state["controllers"] = [host.controllers for host in hosts]
            try:
                for host in hosts:
                    host.controllers = {}
                state["snapshot"] = self.snapshot()
            except InputError as error:
                raise InputError(f"This episode cannot be copied or pickled. {error}") from None
            finally:
                _hand_over(state["controllers"], self.batch)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        vars(self).update(state.get("attributes", {}))
        if "settings" in state:
            self.batch.next_variants = [*map(self.batch.variant, state["settings"])]
        if "snapshot" in state:
            self.restore(state["snapshot"])
            _hand_over(state["controllers"], self.batch)


def _user_hosts(batch: Batch) -> list[ControllerHost]:
    return [
        one.responder
        for _, scheduler in batch.open_scenes()
        for one in scheduler
        if one.name in batch.options.controllers and isinstance(one.responder, ControllerHost)
    ]


def _hand_over(controllers: list[dict[str, Any]], batch: Batch) -> None:
    for host, own in zip(_user_hosts(batch), controllers, strict=True):
        host.controllers = own
