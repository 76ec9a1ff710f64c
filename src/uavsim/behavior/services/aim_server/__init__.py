"""Autonomous intersection management: reserves space and time on a junction's lanes."""

from uavsim.behavior.services.aim_server.messages import AIMServerRequest, AIMServerResponse
from uavsim.behavior.services.aim_server.service import AIMServer
from uavsim.behavior.services.aim_server.types import AIMServerState

__all__ = ["AIMServer", "AIMServerRequest", "AIMServerResponse", "AIMServerState"]
