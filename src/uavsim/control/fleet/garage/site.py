"""What the fleets of one garage share: its map, its books, and what they have learned of it."""

import numpy as np

from uavsim.control.fleet.garage.bays import BayBook
from uavsim.control.fleet.garage.reservations import Reservations
from uavsim.control.fleet.params import ValetParams
from uavsim.control.planning.garage import Garage
from uavsim.control.planning.router import Router, router_for
from uavsim.geometry.boxes import NO_BOXES, Floats, as_boxes, box_gaps_m, grown, near

_REMEMBERED_S = 120.0
_MOST_OBSTACLES = 32
_CELL_M = 0.3
_BEYOND_BAY_M = 0.1  # a tyre of a car that is parked askew
_BEYOND_FLEET_M = 0.15  # for the age of a scan


class Site:
    """One for each garage.

    Attributes:
        planning_for: The fleet whose route is being planned. One at a time, so that each route
            knows where the others end.
    """

    unsaved = ("garage", "walls", "_bay_boxes")

    def __init__(self, garage: Garage, names: list[str], params: ValetParams) -> None:
        self.garage, self.walls = garage, as_boxes(garage.obstacles)
        self.bays = BayBook(garage.bays, params)
        self.reservations = Reservations(names)
        self.planning_for = ""
        self._bay_boxes = self.bays.boxes()
        self._obstacles: list[tuple[float, Floats]] = []  # each with when it was seen

    @property
    def router(self) -> Router:
        return router_for(self.garage.obstacles, tuple(self._bay_boxes.ravel().tolist()))

    def bays_passed(self, boxes: Floats, within_m: float) -> Floats:
        """Those that `boxes` come near to, but do not enter."""
        bays = near(self._bay_boxes, boxes, within_m)
        return bays.compress((box_gaps_m(boxes, bays) >= 0).all(0), 0)

    def known_near(self, name: str, boxes: Floats, within_m: float) -> Floats:
        """The walls, bays and other fleets near `boxes`, which explain what a scanner sees.

        A bay that the boxes enter explains nothing, since the books may miss a car in it.
        """
        passed = grown(self.bays_passed(boxes, within_m), _BEYOND_BAY_M)
        return np.vstack([near(self.walls, boxes, within_m), passed, self.other_fleets(name)])

    def other_fleets(self, name: str) -> Floats:
        """Boxes that hold whatever a scanner sees of them."""
        fleets = [one.footprint for one in self.reservations.others(name).values()]
        return grown(np.vstack([NO_BOXES, *fleets]), _BEYOND_FLEET_M)

    def remember(self, points_m: Floats, now_s: float) -> None:
        """Something that is on no map has stood there for a while."""
        cells = np.unique(np.floor(points_m / _CELL_M), axis=0)
        boxes = np.zeros((len(cells), 5))
        boxes[:, :2], boxes[:, 3:] = (cells + 0.5) * _CELL_M, _CELL_M / 2
        self._obstacles = [*self._obstacles[-_MOST_OBSTACLES:], (now_s, boxes)]

    def obstacles(self, now_s: float) -> Floats:
        recent = (boxes for seen_s, boxes in self._obstacles if abs(now_s - seen_s) < _REMEMBERED_S)
        return as_boxes(np.unique(np.vstack([NO_BOXES, *recent]), axis=0))
