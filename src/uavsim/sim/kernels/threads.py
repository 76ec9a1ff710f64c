"""Sharing a kernel's jobs between threads.

Numba's own thread pools abort the process after a fork or when two threads use them at once, and
learning frameworks do both. Here plain threads run the same kernel, and each claims the next job
until none is left. Jobs write disjoint outputs, so who ran which changes no result.
"""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from uavsim.sim.records import Array


@intrinsic
def claim(_typing: Any, counter: Any) -> Any:
    """In a kernel: the number of the next job that no thread has taken."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        one = context.get_constant(types.int64, 1)
        return builder.atomic_rmw("add", array.data, one, "monotonic")

    return types.int64(counter), generate


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(usable_cores(), thread_name_prefix="uavsim")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # threads do not survive a fork


def share(threads: int, task: Callable[[int, Array], None]) -> None:
    """Run `task(thread_index, job_counter)` on so many threads, this one included."""
    counter = np.zeros(1, np.int64)
    if threads <= 1:
        task(0, counter)
        return
    helpers = [_pool().submit(task, index, counter) for index in range(1, threads)]
    task(0, counter)
    for helper in helpers:
        if not helper.cancel():
            helper.result()
