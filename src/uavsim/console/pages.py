"""The console's pages, by path."""

from typing import NamedTuple


class Page(NamedTuple):
    title: str
    icon: str  # a Material icon's name
    package: str  # its module `page` has `build(tab)`, which may be async


PAGES = {
    "/": Page("Live", "sports_esports", "live"),
    "/scenarios": Page("Scenarios", "map", "scenarios"),
    "/models": Page("Models", "psychology", "models"),
    "/fleet": Page("Fleet", "hub", "fleet"),
    "/v2x": Page("V2X", "cell_tower", "v2x"),
    "/recordings": Page("Recordings", "video_library", "recordings"),
    "/tools": Page("Tools", "build", "tools"),
}
