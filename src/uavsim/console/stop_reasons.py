"""The operator's reasons for the end of a run, as a page says them."""

from uavsim.operator.backends.base import STOPPED, UI_LOST

_WORDS = {STOPPED: "it was asked to", UI_LOST: "the tab was reloaded or lost its connection"}


def in_plain_words(reason: str) -> str:
    return _WORDS.get(reason, reason)
