import pytest
import shapely
import shapely.affinity

from support.scenes import body_of, solids, start

GARAGE = "track.parking_garage.v1"
CAR_IN_THE_BAY = shapely.box(7.0, 8.6, 13.0, 11.4)


def swept(east_m, north_m):
    moved = shapely.affinity.translate(CAR_IN_THE_BAY, east_m, north_m)
    return CAR_IN_THE_BAY.union(moved).convex_hull


@pytest.mark.parametrize(
    "area",
    [shapely.box(-12, -4, 16, 8), swept(0, -6), swept(-6, -6), swept(-5, 0)],
    ids=["floor", "sideways", "diagonal", "way-out"],
)
def test_what_missions_rely_on_is_free(area):
    assert area.distance(solids(start(GARAGE))) > 0.2


def test_the_spawn_faces_the_hand_over_place():
    assert body_of(start(GARAGE)).item()[:4] == (-8, 0, 0, 0)
