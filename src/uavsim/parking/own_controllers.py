"""Users' steering laws, named in the environment so that every node finds them."""

import functools
import os

from uavsim.control.tracking.lateral_controllers import register_lateral_controller
from uavsim.scenario.controller import load_controllers

VARIABLE = "UAVSIM_LATERAL_CONTROLLERS"  # NAME=FILE.py:CLASS or NAME=MODULE:CLASS, with commas


def load_lateral_controllers() -> None:
    """A scenario or a goal only names a law, so neither can make a node run code."""
    _register(os.environ.get(VARIABLE, ""))


@functools.cache
def _register(places: str) -> None:
    for name, factory in load_controllers(filter(None, map(str.strip, places.split(",")))).items():
        register_lateral_controller(name, factory)  # type: ignore[arg-type]
