"""Starting quickly, and keeping a thread responsive beside a busy one."""

import gc
import sys

_SWITCH_S = 0.00005  # shorter than most gaps between such calls
_LOADED_OBJECTS = 400_000  # more than all our libraries make
_USUAL_THRESHOLDS = gc.get_threshold()


def postpone_collection() -> None:
    """Call it first in a program. Walking the libraries as they load costs a seventh of a start."""
    gc.set_threshold(_LOADED_OBJECTS)
    gc.callbacks.append(_collect_as_usual)


def _collect_as_usual(*_phase: object) -> None:
    gc.set_threshold(*_USUAL_THRESHOLDS)
    if _collect_as_usual in gc.callbacks:
        gc.callbacks.remove(_collect_as_usual)


def freeze_loaded() -> None:
    """A full collection over all that is loaded would outlast a watchdog, or a frame."""
    _collect_as_usual()
    gc.freeze()


def favour_waiting_threads() -> None:
    """Call it once all is loaded, in a process that answers a stop while it computes.

    A thread that waits for the interpreter starts its 5 ms afresh whenever a busy one lets go
    and takes it straight back, as around each NumPy call. And a full collection stops them all.
    """
    sys.setswitchinterval(_SWITCH_S)
    freeze_loaded()
