"""Running a scene: its schedule, arbiters, participants, snapshots and operations.

`Runtime` is imported on first use, so that a node can take this package's types without Numba.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from uavsim.scenario.runtime.core import Runtime
    from uavsim.scenario.runtime.scheduler import finish

__all__ = ["Runtime", "finish"]
_HOMES = {"Runtime": "core", "finish": "scheduler"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
