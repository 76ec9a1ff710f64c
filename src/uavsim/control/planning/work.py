"""Long computations that a control loop can do a slice at a time."""

from collections.abc import Generator
from typing import TypeVar

Result = TypeVar("Result")
# It yields about how many microseconds each slice took. They are counted from the size of the
# work and never timed, so a run repeats.
Work = Generator[float, None, Result]


def finished(work: Work[Result]) -> Result:
    """Do all of it now."""
    try:
        while True:
            next(work)
    except StopIteration as end:
        result: Result = end.value
        return result
