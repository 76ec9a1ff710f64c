"""The ids of an instance image. Each says what kind of thing it is, and which one of that kind."""

import enum

from uavsim.sim.world.surfaces import Label

NO_INSTANCE = 0  # the sky, the ground, and a track's own paint
IDS_A_KIND = 100_000
IDS_A_TRACK = 10_000_000  # the things of the n-th track beside the main one have n times this more


class Kind(enum.IntEnum):
    """An id is `IDS_A_KIND` times its kind, plus its number. Only agents are numbered from 1."""

    AGENT = 0
    # A scenario's own parts, under the names of their lists.
    BOXES = 1
    WALLS = 2
    MARKERS = 3
    GATES = 4
    BAYS = 5
    ROADS = 6
    PATCHES = 7
    LINES = 8
    # What a track brings.
    SOLID = 10
    TREE = 11
    STREET_LAMP = 12
    TRAFFIC_LIGHT = 13
    BUILDING = 14
    PARKED_CAR = 15
    PILLAR = 16
    SIGN = 17
    MODEL = 18  # a thing in an imported model. It is the last kind, so its numbers may run on


def instance_id(kind: Kind, number: int) -> int:
    return kind * IDS_A_KIND + number % IDS_A_KIND


def name_of(instance: int, label: Label) -> str:
    """What a solid thing is called in a message, such as `world.boxes[2]` or `a tree`."""
    track, own = divmod(instance, IDS_A_TRACK)
    kind, number = Kind(own // IDS_A_KIND), own % IDS_A_KIND
    if Kind.AGENT < kind < Kind.SOLID:
        where = f"{kind.name.lower()}[{number}]"
        return f"{where} of a track beside the main one" if track else f"world.{where}"
    if kind > Kind.SOLID:
        return "a " + kind.name.lower().replace("_", " ")
    return "a wall" if label == Label.WALL else "an obstacle"
