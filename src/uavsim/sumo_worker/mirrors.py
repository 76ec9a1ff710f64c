"""SUMO's vehicles that only stand in for the scene's own agents and solids."""

from typing import Any

from libsumo import TraCIException, lane, vehicle, vehicletype

from uavsim.sumo_worker.names import GO, LOOK, MIRROR, RED, STOP_SIGN, YIELD

_ANYWHERE = 2  # as moveToXY's keepRoute: at that very place, on the nearest lane or on none
_CRITICAL_GAP_S = 6.0


class Mirrors:
    def __init__(self) -> None:
        self._poses: dict[str, Any] = {}

    @property
    def count(self) -> int:
        return len(self._poses)

    def pose(self, changes: dict[str, Any]) -> None:
        """Each is x and y of the nose, bearing, speed, length and width; or None for gone."""
        for name, pose in changes.items():
            if pose is None:
                del self._poses[name]
                vehicle.remove(name)
            else:
                self._poses[name] = pose
        for name, (x_m, y_m, bearing_deg, speed_mps, length_m, width_m) in self._poses.items():
            try:
                vehicle.moveToXY(name, "", -1, x_m, y_m, bearing_deg, _ANYWHERE)
            except TraCIException:  # it is new, or SUMO took it to have arrived
                _add(name)
                vehicle.moveToXY(name, "", -1, x_m, y_m, bearing_deg, _ANYWHERE)
            vehicle.setSpeed(name, speed_mps)
            if name in changes:
                vehicle.setLength(name, length_m)
                vehicle.setWidth(name, width_m)

    def lead_on(self, links: dict[str, Any]) -> None:
        """Others give way only to a vehicle with a route: its next link, or else straight on."""
        for name in sorted(self._poses.keys() & vehicle.getIDList()) if self._poses else ():
            if not (lane_id := vehicle.getLaneID(name)) or lane_id.startswith(":"):
                continue
            edge = lane.getEdgeID(lane_id)
            ahead = [end for start, end in links.get(name, ()) if lane.getEdgeID(start) == edge]
            ahead += (link[0] for link in lane.getLinks(lane_id) if link[6] == "s")
            route = (edge, *map(lane.getEdgeID, ahead[:1]))
            if vehicle.getRoute(name)[vehicle.getRouteIndex(name) :] != route:
                vehicle.setRoute(name, route)


def _add(name: str) -> None:
    if MIRROR not in vehicletype.getIDList():
        vehicletype.copy("DEFAULT_VEHTYPE", MIRROR)
        vehicletype.setVehicleClass(MIRROR, "ignoring")
        vehicletype.setSpeedDeviation(MIRROR, 0.0)
    vehicle.add(name, "", MIRROR)
    vehicle.setLaneChangeMode(name, 0)


def link_state(name: str, start: str, end: str) -> str:
    """What the driver `name` faces at the line between two lanes."""
    _, has_priority, is_open, _, via, state, *_ = next(
        link for link in lane.getLinks(start) if link[0] == end
    )
    if state in "ruyY":
        return RED
    inside = lane.getInternalFoes(via) if via else ()
    own = {link[4] for link in lane.getLinks(start)}
    crossing = (
        other for one in inside if one not in own for other in lane.getLastStepVehicleIDs(one)
    )
    if any(other != name and vehicle.getSpeed(other) > 0.1 for other in crossing):
        return GO if has_priority else YIELD
    if has_priority:
        return GO
    must_stop = state in "sw"  # SUMO never calls such a link open
    if not (is_open or must_stop) or any(map(_is_coming, lane.getFoes(start, end))):
        return YIELD
    return STOP_SIGN if must_stop else LOOK


def _is_coming(lane_id: str) -> bool:
    length_m = lane.getLength(lane_id)
    return any(
        length_m - vehicle.getLanePosition(name) < _CRITICAL_GAP_S * vehicle.getSpeed(name)
        for name in lane.getLastStepVehicleIDs(lane_id)
    )
