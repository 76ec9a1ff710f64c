"""The Live page."""

from uavsim.console.tab import Tab
from uavsim.console.world_map import WorldMap


def build(tab: Tab) -> None:
    WorldMap()
