"""Tells the other services of a node where it is."""

from uavsim.behavior.services.self_informer.messages import SelfInformerResponse
from uavsim.behavior.services.self_informer.service import SelfInformer
from uavsim.behavior.services.self_informer.types import SelfInformerState
from uavsim.behavior.services.self_informer.utils import own_localization

__all__ = ["SelfInformer", "SelfInformerResponse", "SelfInformerState", "own_localization"]
