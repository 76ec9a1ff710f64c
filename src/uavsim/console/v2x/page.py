"""The V2X page: a junction's traffic, its radio and services, and attacks on them."""

import math
import re
from collections.abc import Awaitable, Callable, Iterator

from nicegui import ui

from uavsim.behavior.operations import RECENT_S, look_at_v2x, traffic_figures
from uavsim.behavior.picture import V2xNode, V2xPicture
from uavsim.behavior.radio import LOST
from uavsim.console import world_map
from uavsim.console.subsystem_page import Absence, Facts, PlayButton, SubsystemBody, legend
from uavsim.console.tab import Tab
from uavsim.console.taken_vehicles import taken_in_own_runtime
from uavsim.console.v2x.attacks import AttackCard
from uavsim.console.v2x.detection import DetectionCard
from uavsim.console.v2x.history import HISTORY
from uavsim.console.v2x.timeline import Timeline
from uavsim.console.widgets import Card, Stat, SteadySelect, box, columns, heading
from uavsim.sim.command import Values

_NO_SERVICES = Absence(
    "cell_tower",
    "Nothing in this scene has a radio",
    "Load a junction whose cars reserve their way across by radio. Then attack it.",
    "intersection-aim",
)
_AROUND_RSU_M = 40.0
_CLICK_M = 2.5  # half a car
_NODE_KEY, _HOW_TO_PICK = "v2x node", "Choose from the list, or click a car on the map."
_RESERVED = "#f59e0b"  # the theme's green is lost on grass
_MOST_FACTS, _MOST_ITEMS_NAMED = 40, 8
_MOST_LINKS = 300  # on the map, since they grow with the square of the cars in range
_LIST_ITEM = re.compile(r"(.*?)\[(\d+)\](.*)", re.DOTALL)


def build(tab: Tab) -> None:
    heading("V2X", "Vehicles and roadside units, what they tell each other, and who interferes.")
    _Page(tab)


def _shown(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:z.6g}"


def summary(state: Values) -> dict[str, str]:
    """A line for each field. A short list of plain values is spelt out, and any other counted."""
    lines: dict[str, str] = {}
    for path, value in state.items():
        if not (item := _LIST_ITEM.fullmatch(path)):
            lines[path] = _shown(value) or "—"
        elif item[3] or int(item[2]) >= _MOST_ITEMS_NAMED:
            lines[item[1]] = f"a list of {int(item[2]) + 1}"
        else:
            before = f"{lines[item[1]]}, " if item[1] in lines else ""
            lines[item[1]] = before + _shown(value)
    return dict(list(lines.items())[:_MOST_FACTS])


def _bow(start: world_map.Point, end: world_map.Point) -> Iterator[world_map.Point]:
    """A straight link would lie on the road, under the reservations."""
    east_m, north_m = end[0] - start[0], end[1] - start[1]
    for along in (step / 8 for step in range(9)):
        aside = 0.6 * along * (1 - along)
        yield (
            start[0] + along * east_m - aside * north_m,
            start[1] + along * north_m + aside * east_m,
        )


def _marks(seen: V2xPicture, chosen_id: str) -> Iterator[world_map.Mark]:
    places = {node.node_id: (node.x_m, node.y_m) for node in seen.nodes}
    lost: dict[frozenset[str], bool] = {}
    for link in seen.links:
        pair = frozenset(link[:2])
        lost[pair] = lost.get(pair, False) or link.fate == LOST
    for pair in sorted(lost, key=lambda pair: chosen_id not in pair)[:_MOST_LINKS]:
        if pair <= places.keys():
            ends = [places[node_id] for node_id in sorted(pair)]
            yield world_map.line(_bow(*ends), "bad" if lost[pair] else "accent", 1.5)
    for path in seen.reservations:
        way = zip(path.east_m, path.north_m, strict=True)
        yield world_map.line(way, _RESERVED, 3, dashed=not path.is_confirmed, alpha=0.8)
    for name in {name for one in seen.attacks for name in one.targets} & places.keys():
        yield world_map.circle(places[name], 4, "bad")
    if chosen_id in places:
        yield world_map.circle(places[chosen_id], 3, "ink")
    for node_id, is_rsu, x_m, y_m in seen.nodes:
        if is_rsu:
            yield world_map.circle((x_m, y_m), colour="accent")
        if is_rsu or node_id == chosen_id:
            yield world_map.text((x_m, y_m + 5), node_id)


class _Page:
    def __init__(self, tab: Tab) -> None:
        self._tab, self._node_id, self._episode = tab, tab.memory.get(_NODE_KEY) or "", 0
        self._nodes: tuple[V2xNode, ...] = ()
        SubsystemBody(tab, _NO_SERVICES, self._look, lambda seen: seen.episode > 0, self._build)

    async def _look(self) -> V2xPicture:
        return await self._tab.link.call(look_at_v2x, self._node_id)

    def _build(self, seen: V2xPicture) -> Callable[[V2xPicture], Awaitable[None]]:
        with columns(440):
            self._traffic_card()
            with box("stack"):
                self._attacks = AttackCard(self._tab, seen.attacks)
                with Card("Timeline", "timeline"):
                    self._timeline = Timeline()
        with columns(440):
            self._services_card()
            with box("stack"):
                self._detection = DetectionCard()
                with Card("Messages", "forum"):
                    self._counts = Facts()
        return self._show

    def _traffic_card(self) -> None:
        with Card("Traffic", "traffic") as card:
            with card.header:
                self._play = PlayButton(self._tab)
            self._map = world_map.WorldMap(
                "min(420px, 85vw)", hidden=("routes", "trails", "lidar", "names")
            )
            self._map.on("point", lambda event: self._pick_near(*event.args))
            legend(
                [
                    ("Reservation, dashed until accepted", _RESERVED),
                    ("Radio link", "var(--accent)"),
                    ("Lost message, or under attack", "var(--bad)"),
                ]
            )
            with columns(150):
                self._stats = [
                    Stat(f"Throughput, last {RECENT_S} s", "cars/h"),
                    Stat(f"Mean delay, last {RECENT_S} s", "s"),
                    Stat("Through"),
                    Stat("On the road"),
                    Stat("Near misses"),
                    Stat("Collided"),
                ]
            self._overall = ui.label().classes("muted")
            taken_in_own_runtime(self._tab)

    def _services_card(self) -> None:
        with Card("Services", "memory"):
            self._node = SteadySelect("Vehicle or roadside unit")
            self._node.on_value_change(lambda event: self._choose(event.value or ""))
            self._about = ui.label().classes("muted").props("role=status")
            self._states = box("stack").style("gap: 8px")
        self._facts: dict[str, Facts] = {}

    def _choose(self, node_id: str) -> None:
        self._node_id = node_id
        self._tab.memory.put(_NODE_KEY, node_id)

    def _pick_near(self, east_m: float, north_m: float, reach_m: float) -> None:
        """A vehicle without a radio has no services to show."""
        gaps_m = {node.node_id: math.dist(node[2:], (east_m, north_m)) for node in self._nodes}
        nearest = min(gaps_m, key=gaps_m.__getitem__, default="")
        if gaps_m.get(nearest, math.inf) < reach_m + _CLICK_M:
            self._choose(nearest)

    async def _show(self, seen: V2xPicture) -> None:
        traffic = await self._tab.link.call(traffic_figures)
        if self._map.is_deleted or traffic.episode != seen.episode:
            return
        self._play.refresh()
        self._map.set_layer("v2x", _marks(seen, self._node_id))
        if rsus := [node[2:] for node in seen.nodes if node.is_rsu]:
            east_m, north_m = zip(*rsus, strict=True)
            self._map.fit_to(east_m, north_m, _AROUND_RSU_M)
        figures = (
            round(traffic.recent_throughput_vph),
            traffic.recent_delay_s,
            traffic.through,
            len(seen.sightings),
            traffic.near_misses,
            traffic.collided,
        )
        for stat, figure in zip(self._stats, figures, strict=True):
            stat.set(figure, 1)
        self._overall.text = (
            f"Since the scene began: {traffic.throughput_vph:.0f} cars/h, "
            f"and a mean delay of {traffic.mean_delay_s:.1f} s."
        )
        self._attacks.show(seen.attacks)
        self._detection.show(seen.detection)
        HISTORY.note(seen, traffic)
        HISTORY.follow(self._tab.operator)
        self._timeline.show(seen)
        counts = {fate.replace("_", " "): count for fate, count in seen.messages.items()}
        self._counts.set({name: f"{int(n):,}" for name, n in {**counts, **seen.counts}.items()})
        self._show_services(seen)

    def _show_services(self, seen: V2xPicture) -> None:
        names = [node.node_id for node in sorted(seen.nodes, key=lambda node: not node.is_rsu)]
        if self._node_id not in names and (seen.episode != self._episode or not self._node_id):
            self._choose(next(iter(names), ""))
        self._nodes, self._episode, chosen = seen.nodes, seen.episode, self._node_id
        gone = {chosen: f"{chosen} (has left)"} if chosen and chosen not in names else {}
        self._node.offer({name: name for name in names} | gone, chosen or None)
        self._about.text = f"{chosen} has left the scene." if gone else _HOW_TO_PICK
        states = [state for state in seen.states if state.owner_id == chosen]
        if [state.service_type for state in states] != list(self._facts):
            self._states.clear()
            self._facts = {}
            for state in states:
                with self._states, box("stat"):
                    ui.label(state.service_type).style("font-weight: 600")
                    self._facts[state.service_type] = Facts()
        for state in states:
            self._facts[state.service_type].set(summary(state.state))
