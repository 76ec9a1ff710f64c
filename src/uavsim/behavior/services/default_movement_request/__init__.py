"""Asks, on every tick, that the vehicle's own planner drive."""

from uavsim.behavior.services.default_movement_request.service import DefaultMovementRequest
from uavsim.behavior.services.default_movement_request.types import DefaultMovementRequestState

__all__ = ["DefaultMovementRequest", "DefaultMovementRequestState"]
