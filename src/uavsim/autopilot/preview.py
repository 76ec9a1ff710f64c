"""What a model sees and would do, without driving."""

import math
from typing import Any

import numpy as np

from uavsim.autopilot.actions import ACTION_NAMES
from uavsim.autopilot.image_input import USUAL_SIDE
from uavsim.autopilot.images import Pixels, luma, squash
from uavsim.autopilot.params import AutopilotParams
from uavsim.autopilot.policy import Policy, PolicyError, reading
from uavsim.autopilot.safety import SafetyFilter
from uavsim.sim.command import Values
from uavsim.sim.descriptors import RANGE_KEY
from uavsim.sim.learning.description import CONTROLS


def model_view(policy: Policy, rgb: Pixels) -> Pixels:
    """The newest frame as the model gets it, always with three channels."""
    image = policy.inputs.image
    view = squash(rgb, *(policy.image_size or (USUAL_SIDE, USUAL_SIDE)))
    return np.repeat(luma(view), 3, axis=2) if image and image.grey else view


def preview(
    policy: Policy,
    rgb: Pixels | None,
    telemetry: Values,
    params: AutopilotParams,
    model_id: str = "",
) -> dict[str, Any]:
    """The reply of the preview route. Logits are in the order of DISCRETE_ACTIONS."""
    fields: dict[str, Any] = {
        "ok": False,
        "modelId": model_id or None,
        "reason": None,
        "logits": [],
        "probabilities": [],
        "chosenAction": None,
        "chosenIndex": None,
        "frontUltrasonicM": reading(telemetry, RANGE_KEY) or None,
        "guardReason": None,
        "imageFeatures": None,
        "assumptions": list(policy.assumptions),
    }
    try:
        if policy.action_type.keys != CONTROLS:
            raise PolicyError(f"A preview shows no `{policy.action_type.name}` actions.")
        wish = policy.infer([policy.observe(rgb, telemetry)])
    except PolicyError as error:
        return fields | {"reason": str(error)}
    safety = SafetyFilter(params)
    decision = safety.apply(0.0, 0.0, wish, telemetry)
    logits = wish.logits or (wish.values["throttle"], wish.values["steer"])
    return fields | {
        "ok": True,
        "logits": [value if math.isfinite(value) else None for value in logits],
        "probabilities": list(wish.probabilities),
        "chosenAction": decision.name,
        "chosenIndex": ACTION_NAMES.index(decision.name),
        "guardReason": safety.guard_reason or None,
        "imageFeatures": None if rgb is None else _features(model_view(policy, rgb)),
    }


def _features(view: Pixels) -> dict[str, float]:
    """From 0 to 1. An edge score is the mean step in brightness between neighbours in a row."""
    grey = luma(view)[..., 0] / 255
    top, bottom = np.array_split(np.abs(np.diff(grey, axis=1)), 2)
    return {
        "brightnessMean": float(grey.mean()),
        "brightnessStdDev": float(grey.std()),
        "edgeScoreTop": float(top.mean()) if top.size else 0.0,
        "edgeScoreBottom": float(bottom.mean()) if bottom.size else 0.0,
    }
