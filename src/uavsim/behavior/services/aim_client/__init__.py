"""Asks for a reservation, checks it, and hands it to the vehicle."""

from uavsim.behavior.services.aim_client.service import AIMClient
from uavsim.behavior.services.aim_client.types import AIMClientState

__all__ = ["AIMClient", "AIMClientState"]
