"""The scene in which to try a model."""

from typing import TYPE_CHECKING

from uavsim.autopilot.compatibility import SIMULATION, Vehicle, mismatch
from uavsim.autopilot.models import open_policy
from uavsim.errors import InputError
from uavsim.operator.scenarios import library as scenarios
from uavsim.operator.scenarios.tuning import VEHICLE, Parameter, tuned
from uavsim.paths import config_dir

if TYPE_CHECKING:
    from uavsim.scenario.format.loader import Scenario

_IN_THE_MAZE = Vehicle(SIMULATION, "vehicle.ks0223.v1")
_BY_HAND = "Load its scenario, choose the model here, and press Start."


def own_task(model_id: str) -> "Scenario":
    """The scenario that a model was trained in, with its sensors. If it does not say, a maze."""
    policy, _ = open_policy(model_id)
    described = policy.metadata.trained_with
    misfit = policy.beyond_a_link or mismatch(policy.metadata.compatibility, _IN_THE_MAZE)
    if not described and misfit:
        raise InputError(f"This model does not say where it was trained. {_BY_HAND}")
    if described and not described.scenario:
        raise InputError(f"This model was trained in a scenario that is not shipped. {_BY_HAND}")
    name = described.scenario if described else "maze"
    scenario = scenarios.load(str(config_dir() / "scenarios" / f"{name}.yaml"))
    settings = policy.trained_settings.items()
    changes = {Parameter(VEHICLE, key, ""): value for key, value in settings}
    scenario = tuned(scenario, changes)
    scenario.config = scenario.config._replace(time_scale=1.0)  # training runs faster
    return scenario
