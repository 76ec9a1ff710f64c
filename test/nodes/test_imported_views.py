# ruff: noqa: E402
"""An imported world on the map and among rviz2's markers."""

from support.processes import require_ros

require_ros()

from support.gazebo import box, model, world, write
from uavsim.nodes.views.map_topic import plan_of
from uavsim.nodes.views.markers import scene_markers
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime


def test_the_map_has_a_wall_and_not_a_shelf_overhead_and_the_markers_have_both(tmp_path):
    wall = model("wall", box("0.02 4 1"), "2.02 0 0.5 0 0 0")
    shelf = model("shelf", box("1 1 0.1"), "-2 0 1 0 0 0")
    file = write(tmp_path, {"s.yaml": "world: {sdf: w.sdf}", "w.sdf": world(wall, shelf)})
    load_scenario(str(file)).start(runtime := Runtime())
    plan = plan_of(runtime.scene, runtime.scene.agents)
    (column,) = plan.occupied.any(axis=0).nonzero()[0]
    assert round(plan.west_m + column * plan.cell_m, 3) == 2
    (drawn,) = (one for one in scene_markers(runtime.scene, {}).markers if one.ns == "models")
    assert len(drawn.points) == 3 * 24


def test_an_imported_floor_lies_between_the_ground_and_the_map(tmp_path):
    floor = model("floor", box("6 6 0.1"), "0 0 -0.05 0 0 0")
    rug = model("rug", box("1 1 0.019"), "0 0 0.0095 0 0 0")
    file = write(tmp_path, {"s.yaml": "world: {sdf: w.sdf}", "w.sdf": world(floor, rug)})
    load_scenario(str(file)).start(runtime := Runtime())
    _, ground, floors = scene_markers(runtime.scene, {}).markers
    heights_m = [at.z for at in floors.points]
    assert -0.01 < ground.points[0].z < min(heights_m) < max(heights_m) < 0
