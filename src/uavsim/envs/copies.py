"""`copy.deepcopy` and `pickle` of environments, through their snapshots."""

from typing import Any

from gymnasium.utils import EzPickle

from uavsim.envs.batch import Batch

# Large, or tied to the simulation's arrays. The arguments and the snapshot give them again.
_REBUILT = frozenset({"batch", "_observations", "_generator", "_generators"})


class SnapshotPickle(EzPickle):
    """A copy is made from the same arguments, and then goes on exactly as the original would."""

    batch: Batch

    def snapshot(self) -> bytes:
        raise NotImplementedError

    def restore(self, snapshot: bytes) -> object:
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state["attributes"] = {key: one for key, one in vars(self).items() if key not in _REBUILT}
        # Copies of one that has not begun are workers, and must not all draw the same seeds.
        if self.batch.has_begun:
            state["snapshot"] = self.snapshot()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        vars(self).update(state.get("attributes", {}))
        if "snapshot" in state:
            self.restore(state["snapshot"])
