"""What services need for research: a headway of their own, and sensors that miss and err."""

import itertools
import logging
import math
import re
import shlex

import numpy as np
import pytest
import shapely
import shapely.affinity
from hypothesis import given, settings
from hypothesis import strategies as st

from support.participants import behavior_of
from support.processes import ROOT
from support.resuming import assert_resumes, recorded
from support.services import network_of, own_registry, started
from support.traffic import junction, run_for
from uavsim.behavior import Detection, Location
from uavsim.behavior.config import BehaviorConfig, RsuConfig
from uavsim.behavior.exchange import BehaviorInput, BehaviorSetup, Sighting
from uavsim.behavior.framework.params import PerceptionParams
from uavsim.behavior.framework.registry import load_files
from uavsim.behavior.network import Network
from uavsim.behavior.services.aim_server.tracker import Tracker
from uavsim.errors import InputError

EXAMPLES = ROOT / "examples/behavior"
PAGE = (ROOT / "docs/guides/v2x/research.md").read_text(encoding="utf-8")
CAR, BUS, CYCLIST = (4.6, 1.8), (12.0, 2.5), (1.6, 0.65)
HEIGHTS_M = {CAR: 1.44, BUS: 3.2, CYCLIST: 1.7}
NOISE = {"position_noise_m": 0.5, "speed_noise_mps": 0.3, "yaw_noise_deg": 4}


@pytest.fixture
def examples(monkeypatch, tmp_path):
    """The services, from copies, since a file is loaded only once."""
    own_registry(monkeypatch)
    for name in ("platoon.py", "shared_perception.py"):
        (tmp_path / name).write_bytes((EXAMPLES / name).read_bytes())
        load_files([tmp_path / name])


def outline(x_m, y_m, yaw_rad, length_m, width_m):
    box = shapely.box(-length_m / 2, -width_m / 2, length_m / 2, width_m / 2)
    turned = shapely.affinity.rotate(box, yaw_rad, (0, 0), use_radians=True)
    return shapely.affinity.translate(turned, x_m, y_m)


def gaps_m(sightings):
    shapes = [outline(one.x_m, one.y_m, one.yaw_rad, *CAR) for one in sightings]
    return [first.distance(second) for first, second in itertools.pairwise(shapes)]


def platoon(**changes):
    runtime = junction(EXAMPLES / "platoon.yaml", **changes)
    run_for(runtime, 28)
    return runtime, network_of(runtime)


@pytest.mark.usefixtures("examples")
@pytest.mark.parametrize(
    ("changes", "gap_m"),
    [
        ({}, 3),
        ({"intersection__arms_deg": "20,100,200,290", "radio__loss": 0.5}, 3),
        ({"services__platoon__headway_s": 0.5}, 2 + 0.5 * 8),
    ],
)
def test_a_platoon_holds_its_gap_as_far_as_its_headway_allows(changes, gap_m):
    _, network = platoon(**changes)
    assert gaps_m(network.sightings) == pytest.approx([gap_m] * 3, abs=0.03)


@pytest.mark.usefixtures("examples")
def test_a_platoon_stops_behind_a_leader_that_brakes_as_hard_as_a_planner_can():
    runtime, network = platoon(services__platoon__speed_mps=14, intersection__speed_limit_mps=17)
    assert gaps_m(network.sightings)[0] == pytest.approx(3, abs=0.03)
    leader = network.road.planners["cav-1"]
    leader.take(leader.seen, leader.path, leader.along_m, network.road.time_s)  # to stop here
    assert run_for(runtime, 5)["collisions"] == 0
    assert [one.speed_mps for one in network.sightings] == pytest.approx([0] * 4, abs=0.01)
    assert min(gaps_m(network.sightings)) > 1.5


@pytest.mark.usefixtures("examples")
def test_a_platoon_opens_gently_when_its_leader_falls_silent():
    runtime, network = platoon()
    network.nodes["cav-1"].services["platoon"].announce = list
    tallies = behavior_of(runtime.scene).score.tallies.values()
    hard_brakes = [one.hard_brakes for one in tallies]
    run_for(runtime, 20)
    assert gaps_m(network.sightings) == pytest.approx([2 + 8, 3, 3], abs=0.1)
    assert [one.hard_brakes for one in tallies] == hard_brakes


@pytest.mark.usefixtures("examples")
def test_a_headway_out_of_bounds_is_refused():
    runtime = junction(EXAMPLES / "platoon.yaml")
    run_for(runtime, 0.1)
    for headway_s in (-0.1, 10.1, math.nan):
        with pytest.raises(ValueError, match="a headway should be from 0 to 10 s"):
            network_of(runtime).nodes["cav-1"].control(headway_s=headway_s)


@pytest.mark.usefixtures("examples")
def test_the_pages_commands_do_what_it_says():
    results = []
    for command in re.findall(r"^rusim run (examples/.*) --json$", PAGE.replace("\\\n", ""), re.M):
        scenario, flag, service, *more = shlex.split(command)
        assert (flag, (ROOT / service).parent) == ("--behavior", EXAMPLES)
        runtime = junction(ROOT / scenario, 0, **dict(one.split("=") for one in more[1::2]))
        results.append(run_for(runtime, 30))
        assert f'service_type = "{(ROOT / service).stem}"' in (ROOT / service).read_text("utf-8")
        assert results[-1]["service_failures"] == []
    closed_up, shared, unshared, unhidden = results
    assert closed_up["counts"]["platoon.ticks_on_gap"] > 3 * 5 / 0.05
    assert unshared["vehicles"]["collided"] == 2
    for safe in (shared, unhidden):
        assert (safe["collisions"], safe["near_misses"], safe["vehicles"]["through"]) == (0, 0, 2)


def sensing(solids=(), height_m=0.0, seed=1, **perception):
    """Two roadside units at the origin, and a way to show them vehicles."""
    params = {f"perception.{key}": str(value) for key, value in perception.items()}
    rsus = tuple(RsuConfig(name, (), (0.0, 0.0, height_m)) for name in "ab")
    solids_m = tuple(
        number
        for x_m, y_m, yaw_rad, length_m, width_m, *ends_m in solids
        for number in (
            *(x_m, y_m, math.cos(yaw_rad), math.sin(yaw_rad)),
            *(length_m / 2, width_m / 2, *ends_m),
        )
    )
    config = BehaviorConfig(rsus=rsus, params=params)
    network = Network(BehaviorSetup(1, seed, config, (), (), None, solids_m))

    def show(*vehicles, tick=0):
        sightings = (
            Sighting(track - 1, "", x_m, y_m, 0.0, yaw_rad, 5.0, *size_m, HEIGHTS_M[size_m])
            for track, (x_m, y_m, yaw_rad, size_m) in enumerate(vehicles)
        )
        network.answer(BehaviorInput(1, tick, tuple(sightings)))
        return network.nodes["a"], network.nodes["b"]

    return show


def numbers(detections):
    return sorted(one.track + 1 for one in detections)


def test_the_shorter_range_holds():
    cars = [(20.0, 0.0, 0.0, CAR), (40.0, 0.0, 0.0, CAR), (9000.0, 0.0, 0.0, CAR)]
    ideal, _ = sensing()(*cars)
    assert ideal.detections(math.inf)[1] == Detection(0, Location(40, 0, 0), 0, 5, *CAR)
    assert numbers(ideal.detections(math.inf)) == [0, 1, 2]
    short, _ = sensing(range_m=40)(*cars)
    assert [numbers(short.detections(range_m)) for range_m in (39, 1e4)] == [[0], [0, 1]]


@pytest.mark.parametrize(
    ("height_m", "between", "solid", "is_seen"),
    [
        (1.3, CAR, None, False),
        (0.0, CAR, None, True),  # from the mast
        (0.0, BUS, None, False),
        (1.3, CYCLIST, None, True),
        (1.3, None, (15, 0, 0, 1, 20, 0, 0.15), True),  # a kerb
        (1.3, None, (15, 0, 0, 1, 20, 0, 2), False),
        (1.3, None, (15, 0, 0, 1, 20, 4, 5), True),  # a bridge
        (0.0, None, (0, 0, 0, 0.3, 0.3, 0, 8), True),  # its own pole
    ],
)
def test_heights_decide_what_hides_a_car(height_m, between, solid, is_seen):
    show = sensing([solid] if solid else [], height_m, occlusion=True)
    node, _ = show((30.0, 0.0, 0.0, CAR), *([(18.0, 0.0, 0.0, between)] if between else []))
    assert (0 in numbers(node.detections(50))) == is_seen


def is_blocked(eye_m, point_m, box, margin_m):
    """By shapely, with the box grown by the margin. The sensor's own mount hides nothing."""
    shape, bottom_m, top_m = box
    shape = shape.buffer(margin_m, join_style="mitre")
    bottom_m, top_m = bottom_m - margin_m, top_m + margin_m
    line = shapely.LineString([(0, 0), point_m[:2]])
    shares = np.hypot(*shapely.get_coordinates(line & shape).T) / line.length
    heights_m = eye_m + shares * (point_m[2] - eye_m)
    return len(shares) > 0 and heights_m.max() > bottom_m and heights_m.min() < top_m


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.sampled_from([1.3, 6.0]), st.sampled_from([5, 40]))
def test_occlusion_agrees_with_shapely(seed, eye_m, solid_count):
    draw = np.random.default_rng(seed).uniform
    sizes = itertools.cycle([CAR, BUS, CAR, CYCLIST])
    vehicles = [(*draw(-45, 45, 2), draw(-4, 4), next(sizes)) for _ in range(14)]
    solids = [
        (*draw(-70, 70, 2), draw(-4, 4), *draw(0.2, (25, 6)), *sorted(draw(-3, 8, 2)))
        for _ in range(solid_count)
    ]
    boxes = [(outline(*one[:3], *one[3]), 0.0, HEIGHTS_M[one[3]]) for one in vehicles]
    boxes += [(outline(*one[:5]), *one[5:]) for one in solids]
    tree, origin = shapely.STRtree([box[0] for box in boxes]), shapely.Point(0, 0)
    mounts = {n for n in tree.query(origin, "within") if boxes[n][1] < eye_m < boxes[n][2]}

    def is_visible(number, margin_m):
        shape, _, top_m = boxes[number]
        return math.hypot(*vehicles[number][:2]) <= 40 and any(
            not any(
                is_blocked(eye_m, (*point_m, 0.9 * top_m), boxes[other], margin_m)
                for other in tree.query(shapely.LineString([(0, 0), point_m]))
                if other != number and other not in mounts
            )
            for point_m in (vehicles[number][:2], *shape.exterior.coords[:4])
        )

    node, _ = sensing(solids, eye_m, occlusion=True)(*vehicles)
    surely, maybe = ({n for n in range(14) if is_visible(n, m)} for m in (1e-6, -1e-6))
    assert surely <= set(numbers(node.detections(40))) <= maybe


def test_a_car_in_a_queue_sees_only_its_neighbours(tmp_path):
    cars = ", ".join(f"{{id: {n}, from: west, depart_s: {2 * n}}}" for n in range(4))
    text = f"perception: {{occlusion: true}}\nscenario: {{single_cav_list: [{cars}]}}"
    run_for(runtime := started(tmp_path, text), 7)
    network = network_of(runtime)
    names = {one.track: one.node_id for one in network.sightings}
    seen = {names[one.track] for one in network.nodes["cav-1"].detections(200)}
    assert (len(names), seen) == (4, {"cav-0", "cav-2"})


def test_solids_are_handed_on_only_for_occlusion_and_meshes_are_named(tmp_path, caplog):
    (tmp_path / "wall.obj").write_text("v 9 0 0\nv 9 5 0\nv 9 0 5\nf 1 2 3\n")
    text = """
        world: {boxes: [{position: [5, 0, 7], size: [2, 3, 4]}], meshes: [{file: wall.obj}]}
        perception: {range_m: 10}
    """
    pytest.importorskip("trimesh")
    with caplog.at_level(logging.WARNING):
        assert network_of(started(tmp_path, text)).setup.solids_m == ()
        assert "meshes hide nothing" not in caplog.text
        setup = network_of(started(tmp_path, text, perception__occlusion=True)).setup
    assert setup.solids_m == pytest.approx((5, 7, 0, 1, 2, 1, 0, 3))
    assert "meshes hide nothing" in caplog.text


def test_a_bad_setting_is_named(tmp_path):
    with pytest.raises(InputError, match=r"perception\.range_m: should be greater"):
        started(tmp_path, "perception: {range_m: -1}")
    with pytest.raises(InputError, match=r"Did you mean 'perception\.occlusion'"):
        started(tmp_path, "perception: {oclusion: true}")


def test_noise_has_its_deviations_and_is_independent():
    show, cars, errors = sensing(**NOISE), [(9.0, 2.0, 1.0, CAR)] * 2, []
    for tick in range(0, 5000, 5):
        seen = [one for node in show(*cars, tick=tick) for one in node.detections(50)]
        errors.append([(*one.position[:2], one.yaw_rad, one.speed_mps) for one in seen])
    scores = ((np.array(errors) - (9, 2, 1, 5)) / (0.5, 0.5, math.radians(4), 0.3)).reshape(-1, 16)
    assert scores.mean(0) == pytest.approx(0, abs=0.12)
    assert np.cov(np.hstack([scores[1:], scores[:-1]]).T) == pytest.approx(np.eye(32), abs=0.16)


def test_noise_depends_on_the_seed_and_not_on_what_else_is_asked():
    cars = [(9.0, 2.0, 1.0, CAR), (30.0, 0.0, 0.0, CAR)]
    busy = sensing(**NOISE)
    for node in busy(*cars):
        node.detections(50)
    node, _ = busy(*cars, tick=5)
    quiet, reseeded = (sensing(seed=seed, **NOISE)(cars[0], tick=5)[0] for seed in (1, 2))
    assert node.detections(50)[:1] == node.detections(10) == quiet.detections(50)
    assert reseeded.detections(50) != quiet.detections(50)


def test_the_tracker_halves_the_error_of_a_turning_cars_place():
    show, raw_m, smoothed_m = sensing(**NOISE), [], []
    tracker = Tracker(PerceptionParams.parse({f"perception.{k}": str(v) for k, v in NOISE.items()}))
    for tick in range(0, 2000, 5):
        turned_rad = 5 * tick / 100 / 12
        place_m = (12 * math.sin(turned_rad), -12 * math.cos(turned_rad))
        node, _ = show((*place_m, turned_rad, CAR), tick=tick)
        tracker.update(seen := node.detections(50))
        raw_m.append(math.dist(seen[0].position[:2], place_m))
        smoothed_m.append(math.dist(tracker.estimates()[0].position[:2], place_m))
    assert np.mean(smoothed_m) < np.mean(raw_m) / 2


POOR = {f"perception__{k}": v for k, v in {**NOISE, "range_m": 50, "occlusion": True}.items()}


@pytest.mark.parametrize("share", [1, 0.5])
def test_a_junction_with_poor_sensors_is_safe_and_refuses_no_honest_car(share):
    results = run_for(junction(traffic__connected_share=share, **POOR), 75)
    assert (results["collisions"], results["service_failures"]) == (0, [])
    assert results["max_delay_s"] < 25
    assert results["vehicles"]["through"] > 12
    assert (
        results["counts"].get("aim_server.refused.sensing", 0) < 0.01 * results["messages"]["sent"]
    )


def test_a_junction_with_poor_sensors_goes_on_from_a_snapshot():
    calls = recorded(Network, "answer", "intersection-aim", 14, traffic__rate_vph=2400, **POOR)
    ((network, questions),) = calls.items()

    def ask(one, question):
        output = one.answer(*question)
        return output, [node.detections(99) for node in one.nodes.values()]

    resumed = assert_resumes(lambda: Network(network.setup), ask, questions, 3, at=[220])
    assert resumed.nodes["rsu-1"].services["aim_server"].reservations
