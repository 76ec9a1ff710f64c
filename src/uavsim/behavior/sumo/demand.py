"""A scenario's SUMO route files: packing them, checking them, and what they ask of the scene."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from uavsim.errors import InputError, quoted
from uavsim.files import sumo_xml
from uavsim.sim.world.road_network import RoadNetwork

ROUTES_KEY = "traffic.routes"
MOST_ROUTE_EDGES = 100_000
USUAL_TYPE = "DEFAULT_VEHTYPE"

_DEPARTING = frozenset({"vehicle", "trip", "flow", "person", "personFlow", "interval"})
_FIXTURES = frozenset({
    "vType", "vTypeDistribution", "busStop", "trainStop", "parkingArea", "chargingStation",
    "tlLogic", "taz", "variableSpeedSign",
})  # fmt: skip
_MODELS = "Krauss KraussOrig1 IDM IDMM EIDM ACC CACC Wiedemann W99 BKerner SmartSK PWagner2009"
_TAGS = frozenset({
    "routes", "route", "routeDistribution", "personTrip", "walk", "ride", "stop", "param", "access",
    "space", "phase", "condition", "assignment", "function", "tazSource", "tazSink", "step",
    *_DEPARTING, *_FIXTURES, *(f"carFollowing-{name}" for name in _MODELS.split()),
})  # fmt: skip
_FLOW_S = 86_400.0  # how long SUMO keeps up a flow that has no end


class Demand(NamedTuple):
    fixtures: Element  # types, stops and signal programs, which SUMO reads first
    files: tuple[Element, ...]  # each in the order of departure
    begin_s: float  # the whole minute of the first departure

    def departures(self) -> Iterator[Element]:
        return (one for file in self.files for one in file.iter() if one.tag in _DEPARTING)

    def most_road_users(self) -> float:
        """That can set off, give or take the luck of random flows."""
        scales = (_seconds(one, "scale", 1.0) for one in self.fixtures.iter("vType"))
        return math.ceil(max([1.0, *scales])) * sum(map(_count, self.departures()))

    def span_s(self) -> tuple[float, float]:
        """From the first departure to the last."""
        return self.begin_s, max(map(_ends_s, self.departures()), default=math.inf)


def pack_routes(files: Sequence[Path], warnings: list[str]) -> str:
    """The setting for route files and additional files."""
    root = Element("demand")
    for file in files:
        try:
            content = sumo_xml.parse(sumo_xml.read_bytes(file))
            if content.tag in _FIXTURES:  # SUMO takes one with nothing round it
                (wrapper := Element("additional")).append(content)
                content = wrapper
            if content.tag not in ("routes", "additional", "add", "flows", "trips", "tlLogics"):
                raise ValueError(
                    f"its root element is {quoted(content.tag)}, not 'routes' or 'additional'"
                )
            if dropped := sumo_xml.cleaned(content, _TAGS):
                warnings.append(f"{file}: left out: {', '.join(sorted(dropped)[:20])[:400]}")
            content.tag, content.attrib = "routes", {"name": file.name}
            root.append(content)
            for one in content.iter():
                _count(one)
                _departs_s(one)
        except InputError:
            raise
        except ValueError as error:
            raise InputError(f"{file}: {error}") from None
    try:
        return sumo_xml.packed(root) if files else ""
    except ValueError as error:
        raise InputError(f"together, {error}") from None


@functools.lru_cache(maxsize=2)
def demand_of(text: str) -> Demand:
    """From the text of its setting. Raises `ValueError`."""
    fixtures, files = Element("additional"), []
    for content in sumo_xml.unpacked(text, _TAGS) if text else ():
        fixtures.extend([one for one in content if one.tag in _FIXTURES])
        content[:] = _in_order([one for one in content if one.tag not in _FIXTURES])
        files.append(content)
    times_s = (_departs_s(one) for file in files for one in file)
    first_s = min((time_s for time_s in times_s if time_s is not None), default=0.0)
    demand = Demand(fixtures, tuple(files), first_s // 60 * 60)
    demand.most_road_users()
    return demand


def _seconds(element: Element, key: str, usual_s: float) -> float:
    """SUMO also writes times as [days:]hours:minutes:seconds."""
    if (text := element.get(key)) is None or text.isalpha():  # such as "triggered"
        return usual_s
    try:
        parts = [float(part) for part in reversed(text.split(":"))]
    except ValueError:
        parts = []
    if not 0 < len(parts) <= 4 or not all(0 <= part < 1e10 for part in parts):
        raise ValueError(f"{_named(element)}: {key} should be a time, not {quoted(text)}")
    return sum(part * unit_s for part, unit_s in zip(parts, (1, 60, 3600, 86_400), strict=False))


def _departs_s(element: Element) -> float | None:
    """None for one that is triggered by another, or that is no departure."""
    if element.tag not in _DEPARTING or element.get("depart", "").isalpha():
        return None
    return _seconds(element, "depart", _seconds(element, "begin", 0.0))


def _in_order(elements: list[Element]) -> list[Element]:
    """SUMO skips whatever is out of order. Routes come first, and a triggered one stays put."""
    keys, last_s = [], 0.0
    for element in elements:
        last_s = last_s if (time_s := _departs_s(element)) is None else time_s
        keys.append(last_s if element.tag in _DEPARTING else -1.0)
    return [elements[number] for number in sorted(range(len(keys)), key=keys.__getitem__)]


def _ends_s(element: Element) -> float:
    """When the last of a flow sets off."""
    begin_s, is_flow = _departs_s(element) or 0.0, element.tag.lower().endswith("flow")
    return _seconds(element, "end", begin_s + _FLOW_S * is_flow)


def _count(element: Element) -> float:
    if element.tag not in _DEPARTING:
        return 0.0
    if not element.tag.lower().endswith("flow"):
        return float(element.tag != "interval")
    if "number" in element.attrib:
        return _seconds(element, "number", math.inf)
    span_s = _ends_s(element) - (_departs_s(element) or 0.0)
    period = element.get("period", "")
    if period.startswith("exp("):
        per_s = _seconds(Element(element.tag, element.attrib, period=period[4:-1]), "period", 0.0)
    else:
        hourly = (
            _seconds(element, key, 0.0) for key in ("vehsPerHour", "personsPerHour", "perHour")
        )
        per_s = sum(hourly) / 3600 + _seconds(element, "probability", 0.0)
        per_s += 1 / max(_seconds(element, "period", math.inf), 1e-3)
    expected = max(per_s * span_s, 0.0)
    return expected + 5 * math.sqrt(expected) + 2


def _named(element: Element) -> str:
    return f"the {element.tag} {quoted(element.get('id', ''))}"


def check_routes(demand: Demand, network: RoadNetwork) -> None:
    """SUMO would find a route that is off the network only when its vehicle is due."""
    follows = {
        (edge, network.lanes[link.to_lane].edge)
        for edge in network.edges
        for link in network.links(edge)
    }
    for file in demand.files:
        for top in file:
            for one in top.iter():
                if problem := _fault(one, network, follows):
                    place = f"{ROUTES_KEY}: {file.get('name')}: {_named(top)}"
                    raise InputError(f"{place}: {problem}.", ROUTES_KEY)


def _fault(element: Element, network: RoadNetwork, follows: set[tuple[str, str]]) -> str:
    way = element.get("edges", "").split()
    if len(repeat := element.get("repeat", "0")) > 9 or (
        repeat.isdecimal() and int(repeat) * len(way) > MOST_ROUTE_EDGES
    ):
        return f"with its repeats, a route should have at most {MOST_ROUTE_EDGES} edges"
    for edge in " ".join(element.get(key, "") for key in ("edges", "via", "from", "to")).split():
        if edge not in network.edges:
            cure = "Use the network that these routes were made for"
            return f"the network has no edge {quoted(edge)}. {cure}"
    for start, end in itertools.pairwise(way if element.tag == "route" else ()):
        if (start, end) not in follows:
            cure = "Mend it with duarouter --repair"
            return f"no lane leads from the edge {quoted(start)} to {quoted(end)}. {cure}"
    return ""
