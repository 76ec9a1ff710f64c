"""What a vehicle offers a model, and whether that is what the model was trained with."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from uavsim.autopilot.params import AutopilotParams
from uavsim.autopilot.policy import Policy
from uavsim.errors import InputError, quoted
from uavsim.sim.config import Settings
from uavsim.sim.learning.description import CONTINUOUS, DISCRETE, ActionType, ObservationType
from uavsim.sim.records import Array
from uavsim.sim.sensor_params import PIXEL_SENSORS

_OBSERVATION, _ACTIONS = "observation.", "vehicle.actions"
INTERVAL_KEY = "autopilot.loop_interval_s"
_LINK_INTERVALS_S = (0.08, 1.0)
_SIDES = ("camera.width", "camera.height")
_SENSORS = ("lidar", "imu", "odometry", "ultrasonic", *PIXEL_SENSORS)


class Tensor(NamedTuple):
    """One observation of one vehicle, as it travels to the autopilot."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    data: bytes

    @classmethod
    def of(cls, name: str, values: Array) -> Self:
        return cls(name, values.dtype.str, values.shape, values.tobytes())

    @property
    def values(self) -> Array:
        return np.frombuffer(self.data, self.dtype).reshape(self.shape)


def offer_settings(
    observations: Mapping[str, ObservationType], actions: Mapping[str, ActionType]
) -> dict[str, str]:
    """A simulated vehicle's offer, as further settings of its run."""
    settings = {_ACTIONS: ",".join(actions)}
    for kind in actions.values():
        settings |= kind.settings
    for name, one in observations.items():
        settings |= {_OBSERVATION + name: ",".join(map(str, one.shape)), **one.settings}
    return settings


def require_offered(model_name: str, policy: Policy, settings: Settings) -> None:
    """Without an offer in `settings`, the vehicle is driven over a link, as a real robot is."""
    find = _simulated_problem if _ACTIONS in settings else _link_problem
    if problem := find(policy, settings):
        raise InputError(f"The model {quoted(model_name, 260)} {problem}.")


def _link_problem(policy: Policy, settings: Settings) -> str:
    for name in sorted(policy.beyond_a_link):
        return f"takes `{name}`, but this vehicle's link gives only `image` and `ultrasonic`"
    if (kind := policy.action_type.name) not in (DISCRETE, CONTINUOUS):
        return f"gives `{kind}` actions, but this vehicle's link takes only throttle and steer"
    for key, usual in (("camera.mode", "driver"), ("camera.fov_deg", "")):
        if (trained := policy.trained_settings.get(key, usual)) != usual:
            return f"was trained with {key}={trained}, but gets the vehicle's own view over a link"
    described, (least_s, most_s) = policy.metadata.trained_with, _LINK_INTERVALS_S
    if described and not least_s <= described.step_s <= most_s and not settings.get(INTERVAL_KEY):
        return (
            f"was trained with steps of {described.step_s:g} s, and a link needs {least_s:g} to "
            f"{most_s:g}. Train it with another sim.step_s, or give the loop's interval yourself"
        )
    return ""


def _simulated_problem(policy: Policy, settings: Settings) -> str:
    if (kind := policy.action_type.name) not in (kinds := settings[_ACTIONS].split(",")):
        return f"gives `{kind}` actions, but this vehicle takes only {', '.join(kinds)}"
    changes = sorted(policy.trained_settings.items() - _equivalent(policy, settings).items())
    wanted = " ".join(f"{key}={value}" for key, value in changes if value or key in settings)
    for name in sorted(policy.observation_names):
        if _OBSERVATION + name not in settings:
            key = "camera" if name == "image" else name
            own = f"{key}.enabled=true" * (name == "image" or (name in _SENSORS and not wanted))
            remedy = " ".join(filter(None, (own, wanted)))
            return f"takes `{name}`, which this vehicle lacks" + f". Set {remedy}" * bool(remedy)
    if changes and AutopilotParams.parse(settings).as_trained:
        return f"was trained with other settings than this vehicle's. Set {wanted}"
    for part in policy.inputs.parts:
        shapes = [
            tuple(map(int, settings[_OBSERVATION + name].split(","))) for name in part.sources
        ]
        if not part.fits(shapes):
            has = " and ".join(map(str, map(list, shapes)))
            return f"takes {part.port}, but this vehicle's {' and '.join(part.sources)} is {has}"
    return ""


def _equivalent(policy: Policy, settings: Settings) -> Settings:
    """A colour picture of another size is resized, and shows the same if its shape is the same."""
    described, trained = policy.metadata.trained_with, policy.trained_settings
    types = described.observations if described else {}
    used = policy.observation_names & types.keys()
    if {name for name in used if _SIDES[0] in types[name].settings} != {"image"} or not all(
        trained.get(side, "").isdecimal() and side in settings for side in _SIDES
    ):
        return settings
    (width, height), (own_width, own_height) = (
        [float(of[side]) for side in _SIDES] for of in (trained, settings)
    )
    is_alike = width * own_height == height * own_width
    return {**settings, **{side: trained[side] for side in _SIDES if is_alike}}
