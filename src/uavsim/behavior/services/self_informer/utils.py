from collections.abc import Sequence

from uavsim.behavior.framework.transport import Message
from uavsim.behavior.located import Localization
from uavsim.behavior.services.self_informer.messages import SelfInformerResponse


def own_localization(messages: Sequence[Message], owner_id: str) -> Localization | None:
    """What this node's `self_informer` said last among `messages`."""
    for message in reversed(messages):
        if type(message.payload) is SelfInformerResponse and message.src_owner_id == owner_id:
            return message.payload.localization
    return None
