import numpy as np
import pytest
import shapely

from support.scenes import GREY, footprint
from uavsim.geometry.pose import Pose
from uavsim.sim.world.floor_plan import LONGEST_SIDE_CELLS, floor_plan
from uavsim.sim.world.layout import LayoutBuilder


def boxes_of(*parts):
    builder = LayoutBuilder()
    for foot, length_m, width_m in parts:
        builder.box(foot, (length_m, width_m, 1.0), GREY)
    return builder.build(Pose()).boxes


def test_a_cell_is_occupied_just_where_shapely_finds_an_overlap(seed):
    random = np.random.default_rng(seed)
    yaws_rad = [*random.uniform(-4, 4, 300), 0, np.pi / 2, np.pi, -np.pi / 2]
    boxes = boxes_of(
        *(
            (Pose(*random.uniform(-3, 3, 2), 0, yaw), *random.uniform(0.001, (0.9, 0.1)))
            for yaw in yaws_rad
        )
    )
    plan = floor_plan(boxes, (-2.52, -2, 2, 2.51))  # some boxes stick out, and some lie outside
    north_m, east_m = np.indices(plan.occupied.shape) * plan.cell_m
    x, y = plan.west_m + east_m, plan.south_m + north_m
    cells = shapely.box(x, y, x + plan.cell_m, y + plan.cell_m)
    solid = shapely.union_all([footprint(box) for box in boxes])
    surely, perhaps = solid.buffer(-1e-6), solid.buffer(1e-6)
    shapely.prepare([surely, perhaps])
    assert plan.occupied[shapely.intersects(surely, cells)].all()
    assert not plan.occupied[~shapely.intersects(perhaps, cells)].any()
    assert 0.1 < plan.occupied.mean() < 0.9


def test_a_box_on_the_grid_spills_into_no_neighbour():
    plan = floor_plan(boxes_of((Pose(0.35, 0.15, 0, np.pi / 2), 0.3, 0.1)), (-1, -1, 1, 1))
    assert plan.occupied.shape == (40, 40)
    assert plan.occupied.sum() == plan.occupied[20:26, 26:28].sum() == 12


@pytest.mark.parametrize(("side_m", "cell_m"), [(102.4, 0.05), (102.5, 0.1), (1e6, 819.2)])
def test_a_wide_world_gets_coarser_cells_and_keeps_its_thin_walls(side_m, cell_m):
    plan = floor_plan(boxes_of((Pose(side_m / 2, 1.01), side_m, 0.001)), (0, 0, side_m, 2))
    assert plan.cell_m == pytest.approx(cell_m)
    assert max(plan.occupied.shape) <= LONGEST_SIDE_CELLS
    assert plan.occupied.any(0).all()
