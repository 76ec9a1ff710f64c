"""Running a scene: its schedule, arbiters, participants, snapshots and operations.

`Runtime` is imported on first use, so that a node can take this package's types without Numba.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from uavsim.scenario.runtime.core import Runtime, finish

__all__ = ["Runtime", "finish"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(name)
    return getattr(importlib.import_module(f"{__name__}.core"), name)
