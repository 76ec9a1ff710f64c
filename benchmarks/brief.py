"""With UAVSIM_BENCH_BRIEF=1 each row does a little of its work, to show that it still runs."""

import os
from typing import TypeVar

Size = TypeVar("Size")

VARIABLE = "UAVSIM_BENCH_BRIEF"
IS_BRIEF = os.environ.get(VARIABLE) == "1"


def sized(full: Size, brief: Size) -> Size:
    return brief if IS_BRIEF else full
