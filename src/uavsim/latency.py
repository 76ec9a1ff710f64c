"""Keeping a thread responsive beside a busy one."""

import gc
import sys

_SWITCH_S = 0.00005  # shorter than most gaps between such calls


def favour_waiting_threads() -> None:
    """Call it once all is loaded, in a process that answers a stop while it computes.

    A thread that waits for the interpreter starts its 5 ms afresh whenever a busy one lets go
    and takes it straight back, as around each NumPy call. And a full collection stops them all.
    """
    sys.setswitchinterval(_SWITCH_S)
    gc.freeze()
