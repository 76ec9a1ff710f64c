"""The garage from above: its bays, and each fleet's outline and route."""

import math
from collections.abc import Callable, Iterable, Iterator

from nicegui.events import GenericEventArguments

from uavsim.console import world_map
from uavsim.console.subsystem_page import legend
from uavsim.console.widgets import Card
from uavsim.control.fleet.picture import FleetPicture
from uavsim.control.fleet.status import RUNNING
from uavsim.control.planning.garage import Bay
from uavsim.parking.pictures import GaragePicture

_FLEET_COLOURS = ("#3b82f6", "#ec4899", "#8b5cf6", "#06b6d4", "#84cc16")
_FREE, _OCCUPIED, _SLOW, _STOP = "#10b981", "#f59e0b", "#facc15", "#ef4444"
_BAY_HALF_SIZE_M = (2.5, 1.2)
_MARGIN_M = 3.0
_MOST_ROUTE_POINTS = 200


def fleet_colour(index: int) -> str:
    return _FLEET_COLOURS[index % len(_FLEET_COLOURS)]


def _bay_mark(bay: Bay) -> world_map.Mark:
    colour, fill = (_OCCUPIED, 0.45) if bay.occupied else (_FREE, 0.08)
    return world_map.box(
        bay.pose_in_world, _BAY_HALF_SIZE_M, colour, fill=fill, text=bay.id, key=bay.id
    )


def _route(fleet: FleetPicture) -> list[tuple[float, float]]:
    """A mission that has ended goes nowhere."""
    if fleet.status.phase not in RUNNING:
        return []
    points = list(zip(fleet.east_m, fleet.north_m, strict=True))
    return points[:: math.ceil(len(points) / _MOST_ROUTE_POINTS) or 1] + points[-1:]


def _field_marks(fleets: Iterable[FleetPicture]) -> Iterator[world_map.Mark]:
    for fleet in fleets:
        if fleet.slow_field:
            yield world_map.area(fleet.slow_field, _SLOW, 0.55)
            yield world_map.area(fleet.stop_field, _STOP, 0.55)


def _fleet_marks(fleet: FleetPicture, colour: str) -> Iterator[world_map.Mark]:
    if route := _route(fleet):
        yield world_map.line(route, colour, dashed=True)
    if fleet.status.state_valid:
        yield world_map.box(
            fleet.status.fleet_in_world,
            (fleet.half_length_m, fleet.half_width_m),
            colour,
            width=2.5,
            fill=0.5 if fleet.loaded else 0.0,
        )


class GaragePlan:
    """The browser draws the walls and the true vehicles by itself, from one scenery an episode."""

    def __init__(self, picture: GaragePicture, on_bay: Callable[[Bay], None]) -> None:
        self._on_bay, self._episode, self._bays = on_bay, 0, dict[str, Bay]()
        self._shown_m: tuple[float, ...] = ()  # west, south, east and north, without the margin
        with Card("Plan", "map") as self.card:
            self._map = world_map.WorldMap(
                "clamp(280px, 34vw, 620px)", hidden=("routes", "lidar", "names", "trails")
            ).props("inked")
            bays = [("Free bay", _FREE), ("Booked as occupied", _OCCUPIED)]
            fleets = [(fleet.name, fleet_colour(n)) for n, fleet in enumerate(picture.fleets)]
            fields = [("Slow field", _SLOW), ("Stop field", _STOP)]
            legend(bays * bool(picture.garage.bays) + fleets + fields)
        self._map.on("mark", self._click)

    def _click(self, event: GenericEventArguments) -> None:
        if bay := self._bays.get(event.args):
            self._on_bay(bay)

    def show(self, picture: GaragePicture, chosen: Iterable[str]) -> None:
        """`chosen` holds the ids of bays to point out."""
        bays, is_new = picture.garage.bays, picture.episode != self._episode
        if is_new or bays != tuple(self._bays.values()):
            self._episode, self._bays = picture.episode, {bay.id: bay for bay in bays}
            self._map.set_layer("bays", map(_bay_mark, bays), floor=True)
        marks = [
            world_map.box(bay.pose_in_world, _BAY_HALF_SIZE_M, "ink", width=3)
            for bay_id in chosen
            if (bay := self._bays.get(bay_id))
        ]
        for index, fleet in enumerate(picture.fleets):
            marks += _fleet_marks(fleet, fleet_colour(index))
        self._map.set_layer("fields", _field_marks(picture.fleets), floor=True)
        self._map.set_layer("fleets", marks)
        self._fit(picture, is_new)

    def _fit(self, picture: GaragePicture, is_new: bool) -> None:
        """Only when something leaves the view, since a fit ends the user's zoom."""
        places = [point for fleet in picture.fleets for point in _route(fleet)]
        places += [
            one.status.fleet_in_world[:2] for one in picture.fleets if one.status.state_valid
        ]
        if is_new:
            self._shown_m = ()
            places += [bay.pose_in_world[:2] for bay in picture.garage.bays]
        elif self._shown_m:
            west, south, east, north = self._shown_m
            beyond_m = (max(west - x, x - east, south - y, y - north) for x, y in places)
            if max(beyond_m, default=0.0) < _MARGIN_M / 2:
                return
            places += [(west, south), (east, north)]
        east_m, north_m = [x for x, _ in places], [y for _, y in places]
        self._shown_m = (min(east_m), min(north_m), max(east_m), max(north_m)) if places else ()
        self._map.fit_to(east_m, north_m, _MARGIN_M)
