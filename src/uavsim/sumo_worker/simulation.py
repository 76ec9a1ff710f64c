"""One step of SUMO: the orders that go in, and the report that comes out."""

import array
from typing import Any

import libsumo
from libsumo import person, simulation, trafficlight, vehicle, vehicletype

from uavsim.sumo_worker.control import Control
from uavsim.sumo_worker.mirrors import Mirrors, link_state
from uavsim.sumo_worker.names import MIRROR, MOST_WAITING, PERSON
from uavsim.sumo_worker.surroundings import Roadside, waits_for
from uavsim.sumo_worker.swerving import Swerving

_STEPS_A_SURVEY = 20


class Simulation:
    def __init__(self, options: list[str], ways: list[Any], feeders: list[str]) -> None:
        libsumo.start(["sumo", *options])
        self._control, self._mirrors = Control(ways, feeders), Mirrors()
        self._signals = trafficlight.getIDList()
        self._last: dict[str, Any] = {}
        self._listed: tuple[Any, ...] = ()
        self._vehicles: list[str] = []
        self._people: list[str] = []
        self._touching: set[tuple[str, str]] = set()
        self._connected: set[str] = set()
        self._roadside, self._swerving, self._step_count = Roadside(), Swerving(), 0

    def types(self) -> dict[str, Any]:
        names = vehicletype.getIDList()
        types = {name: _figures(vehicletype, name) for name in names}
        return {"types": types, "version": libsumo.getVersion()[1]}

    def step(self, orders: dict[str, Any], reads_poses: bool) -> dict[str, Any]:
        """What is as it was in the last report is left out."""
        for trip in orders.get("add", ()):
            _add(*trip)
        self._mirrors.pose(orders.get("mirrors", {}))
        self._control.apply(orders.get("drive", {}))
        libsumo.simulationStep()
        self._step_count += 1
        arrived = [*simulation.getArrivedIDList()]
        arrived += (PERSON + name for name in simulation.getArrivedPersonIDList())
        report: dict[str, Any] = {"arrived": arrived, "collisions": self._new_collisions()}
        self._list(report)
        self._control.follow(report.get("names"), arrived)
        self._mirrors.lead_on(orders.get("links", {}))
        pending = [name for name in simulation.getPendingVehicles() if not name.startswith(MIRROR)]
        if len(pending) > MOST_WAITING:
            raise ValueError(f"over {MOST_WAITING} vehicles are waiting to enter the network")
        lasting = {
            "pending": pending,
            "ways": self._control.ways,
            "inside": self._control.inside,
            "lights": {name: trafficlight.getRedYellowGreenState(name) for name in self._signals},
            "links": {
                name: {link[0]: link_state(name, *link) for link in links}
                for name, links in orders.get("links", {}).items()
            },
            "is_over": simulation.getMinExpectedNumber() <= self._mirrors.count,
        }
        report |= {key: one for key, one in lasting.items() if one != self._last.get(key)}
        self._last = lasting
        lifted = simulation.getStartingTeleportIDList()
        report["teleports"] = sum(not name.startswith(MIRROR) for name in lifted)
        self._connected.update(orders.get("connected", ()))
        self._connected.difference_update(arrived)
        connected = filter(self._connected.__contains__, self._vehicles if self._connected else ())
        report["roads"] = {name: self._roadside.road_of(name) for name in connected}
        inside = (name for name, road in report["roads"].items() if road[0].startswith(":"))
        self._swerving.steer((name for name in inside if name not in self._control.ways), arrived)
        if self._step_count % _STEPS_A_SURVEY == 0:
            report["waits"] = {name: why for name in self._vehicles if (why := waits_for(name))}
        if reads_poses:
            report["rows"] = self._rows()
        return report

    def _list(self, report: dict[str, Any]) -> None:
        walking = [name for name in person.getIDList() if not person.getVehicle(name)]
        if (listed := (vehicle.getIDList(), walking)) == self._listed:
            return
        known, walked = set(self._vehicles), set(self._people)
        self._vehicles = [name for name in listed[0] if not name.startswith(MIRROR)]
        self._listed, self._people = listed, walking
        report["names"] = [*self._vehicles, *(PERSON + name for name in walking)]
        report["new"] = new = {}
        for name in self._vehicles:
            if name not in known:
                route = vehicle.getRoute(name)
                new[name] = (*_figures(vehicle, name), route[0], route[-1])
        for name in walking:
            if name not in walked:
                new[PERSON + name] = (*_figures(vehicletype, person.getTypeID(name)), "", "")

    def _rows(self) -> bytes:
        """Columns: x and y of the nose, bearing in degrees, speed, and time lost."""
        rows = array.array("d")
        for domain, names in ((vehicle, self._vehicles), (person, self._people)):
            place, angle, speed = domain.getPosition, domain.getAngle, domain.getSpeed
            lost = vehicle.getTimeLoss if domain is vehicle else lambda _: 0.0
            for name in names:
                rows.extend((*place(name), angle(name), speed(name), lost(name)))
        for number, name in enumerate(self._vehicles if self._control.stretches else ()):
            rows[5 * number + 3] *= self._control.stretches.get(name, 1.0)
        return rows.tobytes()

    def _new_collisions(self) -> list[tuple[str, str, str]]:
        found = {(one.collider, one.victim): one.type for one in simulation.getCollisions()}
        before, self._touching = self._touching, {*found, *(pair[::-1] for pair in found)}
        return [(*pair, kind) for pair, kind in found.items() if pair not in before]


def _figures(domain: Any, name: str) -> tuple[Any, ...]:
    """Its class, length, width, height, top speed, acceleration and hardest braking."""
    getters = (
        *(domain.getVehicleClass, domain.getLength, domain.getWidth, domain.getHeight),
        *(domain.getMaxSpeed, domain.getAccel, domain.getEmergencyDecel),
    )
    return tuple(get(name) for get in getters)


def _add(
    name: str, start: str, end: str, lane: str, from_m: str, speed: str, to_m: str, via: str
) -> None:
    if not (edges := simulation.findRoute(via or start, end).edges):
        raise ValueError(f"{name}: no route leads from the edge {start!r} to {end!r}")
    libsumo.route.add(MIRROR + name, (start, *edges) if via else edges)
    where = {"departLane": lane, "departPos": from_m, "departSpeed": speed, "arrivalPos": to_m}
    vehicle.add(name, MIRROR + name, **where)
