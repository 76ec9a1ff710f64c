"""The files and options that SUMO starts with."""

from collections.abc import Iterator, Sequence
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from uavsim.behavior.exchange import PERIOD_S
from uavsim.behavior.framework.params import TrafficParams
from uavsim.behavior.sumo.demand import demand_of
from uavsim.files.sumo_xml import unpacked
from uavsim.sim.tracks.network import NetworkParams
from uavsim.sim.world.network_junctions import Way, ways_across
from uavsim.sim.world.road_network import CROSSING, TAGS, RoadLane, RoadNetwork, network_of

_FEEDING_M = 150.0  # within this of a managed line, a vehicle is watched


def sumo_options(params: TrafficParams, seed: int) -> list[str]:
    """Those that decide how the traffic moves, so that `sumo` with them runs the same."""
    options = {
        "step-length": PERIOD_S,
        "seed": seed % 2**31,
        "begin": demand_of(params.routes).begin_s if params.begin_s is None else params.begin_s,
        "time-to-teleport": params.teleport_s or -1,
        "collision.action": "warn",
        "collision.check-junctions": "true",
        "collision.mingap-factor": 0,
    }
    return [word for name, value in options.items() for word in (f"--{name}", str(value))]


def sumo_start(
    track: NetworkParams, params: TrafficParams, seed: int
) -> tuple[dict[str, bytes], dict[str, Any]]:
    """The files by name, and the worker's first request."""
    network, demand = network_of(track.network), demand_of(params.routes)
    net, fixtures = unpacked(track.network, TAGS), ElementTree.fromstring(_xml(demand.fixtures))
    for node in track.managed:
        _hand_over(node, network, net, fixtures)
    routes = {f"{number}.rou.xml": _xml(file) for number, file in enumerate(demand.files)}
    options = [
        *("--net-file", "net.xml", "--additional-files", "add.xml"),
        *(("--route-files", ",".join(routes)) if routes else ()),
        *sumo_options(params, seed),
        *(f"--xml-validation{kind}=never" for kind in ("", ".net", ".routes")),
        *("--no-warnings", "--no-step-log"),
    ]
    ways = [
        (junction, number, way)
        for junction, node in enumerate(track.managed)
        for number, way in enumerate(ways_across(network, node))
    ]
    request = {
        "options": options,
        "ways": [_described(network, *one) for one in ways],
        "feeders": list(_feeders(network, [way for *_, way in ways])),
    }
    return {"net.xml": _xml(net), "add.xml": _xml(fixtures), **routes}, request


def _xml(root: Element) -> bytes:
    data: bytes = ElementTree.tostring(root, "utf-8")
    return data


def _hand_over(node: str, network: RoadNetwork, net: Element, fixtures: Element) -> None:
    """SUMO lets every vehicle cross, since planners hold them. People on foot wait for a gap."""
    inner = {lane.id for way in ways_across(network, node) for lane in way.inside}
    crossings: set[str] = set()
    for junction in net.iterfind("junction"):
        if junction.get("id") == node:
            lanes = (network.lanes.get(name) for name in junction.get("intLanes", "").split())
            crossings = {lane.id for lane in lanes if lane and lane.function == CROSSING}
            requests = junction.findall("request")
            # The links of crossings come last, and their bits stand first.
            for request in requests[: len(requests) - len(crossings)]:
                foes = request.get("foes", "")
                request.set("foes", foes[: len(crossings)].ljust(len(foes), "0"))
                request.set("response", "0" * len(foes))
            for request in requests[len(requests) - len(crossings) :]:
                request.set("response", request.get("foes", ""))
        elif junction.get("id") in inner:  # where a turning car waits inside
            junction.set("incLanes", junction.get("incLanes", "").partition(" ")[0])
            junction.set("intLanes", "")
    states: dict[tuple[str, int], str] = {}
    for link in net.iterfind("connection"):
        start, end = (
            network.edges[link.attrib[one]][int(link.attrib[f"{one}Lane"])].id
            for one in ("from", "to")
        )
        is_walked = not crossings.isdisjoint((start, end))
        if (
            start in inner
            or link.get("via") in inner
            or end in crossings
            or (is_walked and "tl" in link.attrib)
        ):
            link.set("state", "m" if is_walked else "M")
            states[link.get("tl", ""), int(link.get("linkIndex", -1))] = "o" if is_walked else "O"
    for program in (*net.iterfind("tlLogic"), *fixtures.iterfind("tlLogic")):
        name = program.get("id", "")
        for phase in program.iterfind("phase"):
            lights = enumerate(phase.get("state", ""))
            phase.set("state", "".join(states.get((name, at), light) for at, light in lights))


def _described(network: RoadNetwork, junction: int, number: int, way: Way) -> list[Any]:
    def stretches(lanes: Sequence[RoadLane]) -> dict[str, float]:
        ratios = (float(lane.reached_m[-1]) / max(lane.length_m, 0.1) for lane in lanes)
        return {
            lane.id: min(max(ratio, 0.5), 2.0) for lane, ratio in zip(lanes, ratios, strict=True)
        }

    entry = network.lanes[way.link.from_lane]
    return [junction, number, way.link.via, entry.edge, entry.length_m, *map(stretches, way[1:])]


def _feeders(network: RoadNetwork, ways: Sequence[Way]) -> Iterator[str]:
    left_m = {way.link.from_lane: _FEEDING_M for way in ways}
    queue = list(left_m)
    for name in queue:
        yield name
        if (beyond_m := left_m[name] - network.lanes[name].length_m) > 0:
            for link in network.arriving.get(name, ()):
                yield from (lane.id for lane in network.inside(link))
                if link.from_lane not in left_m:
                    left_m[link.from_lane] = beyond_m
                    queue.append(link.from_lane)
