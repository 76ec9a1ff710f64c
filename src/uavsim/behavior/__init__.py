"""Behavior services: what a service or an attack stage needs to import."""

from uavsim.behavior.attacks.taps import Tap
from uavsim.behavior.framework.message import (
    BROADCAST_OWNER_ID,
    BROADCAST_SERVICE_TYPE,
    Message,
    TransportMessage,
)
from uavsim.behavior.framework.owners import Owner, RSUManager, VehicleManager
from uavsim.behavior.framework.protocol import (
    BehaviorService,
    Capability,
    CapabilityBindings,
    ServiceState,
)
from uavsim.behavior.framework.registry import (
    AttackStageRegistry,
    BehaviorServiceRegistry,
    create_service,
)
from uavsim.behavior.located import (
    Detection,
    Localization,
    Location,
    RoadPosition,
    Rotation,
    Transform,
)

__all__ = [
    "BROADCAST_OWNER_ID",
    "BROADCAST_SERVICE_TYPE",
    "AttackStageRegistry",
    "BehaviorService",
    "BehaviorServiceRegistry",
    "Capability",
    "CapabilityBindings",
    "Detection",
    "Localization",
    "Location",
    "Message",
    "Owner",
    "RSUManager",
    "RoadPosition",
    "Rotation",
    "ServiceState",
    "Tap",
    "Transform",
    "TransportMessage",
    "VehicleManager",
    "create_service",
]
