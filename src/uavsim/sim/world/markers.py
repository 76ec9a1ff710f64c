"""Black-and-white square markers, drawn as faces so that their edges stay sharp at any size."""

import functools
import itertools

import numpy as np

from uavsim.geometry.pose import Pose
from uavsim.sim.records import Array
from uavsim.sim.world.layout import DECAL_LIFT_M
from uavsim.sim.world.surfaces import Label, Material, Mesh

_WHITE = Material((0.97, 0.97, 0.97), Label.MARKER)
_BLACK = Material((0.04, 0.04, 0.04), Label.MARKER)

# In the original ArUco dictionary each row spells two bits of the id with one of these words.
_ARUCO_WORDS = ("10000", "10111", "01001", "01110")
ARUCO_IDS = 1024


def aruco_rows(marker_id: int) -> tuple[str, ...]:
    """The 5×5 cells of OpenCV's `DICT_ARUCO_ORIGINAL`, top row first; "1" is white."""
    return tuple(_ARUCO_WORDS[marker_id >> shift & 3] for shift in (8, 6, 4, 2, 0))


@functools.lru_cache(maxsize=1024)
def _unit_marker(rows: tuple[str, ...]) -> Array:
    """A marker of side 1 in the y-z plane, facing +x. Its x counts layers of paint."""
    mesh, cells = Mesh(), len(rows) + 2

    def patch(
        layer: int, left: float, top: float, right: float, bottom: float, paint: Material
    ) -> None:
        corners = ((left, bottom), (right, bottom), (right, top), (left, top))
        mesh.face([(layer, u / cells - 0.5, 0.5 - v / cells) for u, v in corners], paint)

    patch(1, -1, -1, cells + 1, cells + 1, _WHITE)
    patch(2, 0, 0, cells, cells, _BLACK)
    for top, row in enumerate(rows, 1):
        left = 1
        for colour, run in itertools.groupby(row):
            right = left + len(list(run))
            if colour == "1":
                patch(3, left, top, right, top + 1, _WHITE)
            left = right
    return mesh.faces()


def marker_faces(rows: tuple[str, ...], centre: Pose, side_m: float) -> Array:
    """A marker that faces along `centre`'s x. `side_m` is the black square, without margin."""
    faces = _unit_marker(rows).copy()
    # A large marker is seen from afar, where the z-buffer needs its layers further apart.
    lift_m = DECAL_LIFT_M / 5 * max(1.0, side_m)
    axes = np.array(centre.axes()) * np.array([[lift_m], [side_m], [side_m]])
    faces["corners_m"] = np.einsum("fca,aw->fcw", faces["corners_m"], axes) + centre[:3]
    return faces
