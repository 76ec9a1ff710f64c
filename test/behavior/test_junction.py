"""Traffic through a junction: reservations, the two baselines, and how they are scored."""

import collections
import itertools
import math

import numpy as np
import pytest
import shapely
import shapely.affinity

from support.participants import behavior_of
from support.scenes import footprint
from support.traffic import is_acceptance, junction, run_for
from uavsim.behavior.network import Network
from uavsim.behavior.operations import traffic_figures
from uavsim.behavior.participant import BehaviorParticipant
from uavsim.errors import InputError
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime
from uavsim.scenario.runtime.scheduler import finish


def road_of(runtime):
    return behavior_of(runtime.scene).network.road


def entries(runtime):
    """The tick, planner, passage and server's reservation as each nose first passes its line."""
    network, seen, found = behavior_of(runtime.scene).network, set(), []

    def watch(_question):
        for name, planner in network.road.planners.items():
            if planner.to_line_m < 0 and name not in seen:
                seen.add(name)
                rsu = network.nodes.get("rsu-1")
                held = rsu and rsu.services["aim_server"].reservations.get(name)
                found.append((network.road.tick, planner, planner.passage, held))

    behavior_of(runtime.scene).watchers.append(watch)
    return found


def stops_at_the_line(runtime):
    """The planners that have stood at their line so far."""
    stood = set()

    def watch(_question):
        planners = road_of(runtime).planners.values()
        stood.update(
            one for one in planners if one.seen.speed_mps < 0.1 and 0 < one.to_line_m < 1.5
        )

    behavior_of(runtime.scene).watchers.append(watch)
    return stood


def assert_reserved_or_stopped(entered, stood):
    for _, planner, passage, reservation in entered:
        assert passage.number == reservation.passage.number if passage else planner in stood


def outline(path, along_m):
    turned = shapely.affinity.rotate(
        shapely.box(-2.3, -0.9, 2.3, 0.9), path.yaw_rad(along_m), use_radians=True
    )
    return shapely.affinity.translate(turned, *path.point_m(along_m))


def assert_flows(results):
    assert (results["collisions"], results["service_failures"]) == (0, [])
    assert (results["vehicles"]["stranded"], results["vehicles"]["waiting"]) == (0, 0)
    assert results["vehicles"]["through"] > 0.6 * results["vehicles"]["due"]


def assert_nobody_crosses_on_red(runtime, entered):
    """But a left turner, as its phase ends."""
    signals = road_of(runtime).crossings[0].junction.signals
    assert entered
    for tick, planner, *_ in entered:
        late_ticks = 250 if planner.lane.turn == "left" else 100  # the all-red second
        own = signals[planner.lane.entry]
        assert {own.state(tick), own.state(tick - late_ticks)} != {"red"}


def test_reservations_beat_the_signal_threefold_without_a_collision(seed, pytestconfig):
    seconds = 600 if is_acceptance(pytestconfig) else 150
    runtime = junction(seed=seed)
    entered, stood = entries(runtime), stops_at_the_line(runtime)
    results = run_for(runtime, seconds)
    assert_flows(results)
    assert results["max_delay_s"] < 60
    assert len(entered) >= results["vehicles"]["through"] > seconds / 4
    assert_reserved_or_stopped(entered, stood)
    runtime = junction("intersection-signal", seed)
    entered = entries(runtime)
    signal = run_for(runtime, seconds)
    assert_flows(signal)
    assert_nobody_crosses_on_red(runtime, entered)
    assert signal["vehicles"]["due"] == results["vehicles"]["due"]
    assert results["mean_delay_s"] < signal["mean_delay_s"] / 3


@pytest.mark.parametrize(
    "settings",
    [
        {"radio__loss": 0.3},
        {"radio__loss": 0.6, "radio__delay_s": 0.2, "radio__jitter_s": 0.1},
        {"intersection__arms_deg": "0,70,150,210,290", "randomisation__level": "heavy"},
        {"intersection__arms_deg": "90,180,270", "tyre__friction": 0.3, "traffic__rate_vph": 600},
        {"traffic__vehicle_id": "vehicle.arcade.red.v1", "traffic__rate_vph": 500},
    ],
    ids=["loss", "poor radio", "five arms", "slippery T", "slow differential cars"],
)
def test_nobody_enters_without_a_stop_or_a_reservation_that_the_server_holds(settings, seed):
    runtime = junction(seed=seed, intersection__arm_length_m=80, **settings)
    entered, stood = entries(runtime), stops_at_the_line(runtime)
    results = run_for(runtime, 90)
    assert (results["collisions"], results["vehicles"]["stranded"]) == (0, 0)
    assert sum(bool(passage) for _, _, passage, _ in entered) >= 2
    assert_reserved_or_stopped(entered, stood)


def test_under_total_jamming_the_junction_is_an_all_way_stop(seed):
    jammed = run_for(junction(seed=seed, radio__loss=1, intersection__arm_length_m=60), 70)
    stop = run_for(junction("intersection-stop", seed, intersection__arm_length_m=60), 70)
    assert jammed["vehicles"]["through"] > 8
    assert jammed["state_hash"] == stop["state_hash"]


@pytest.mark.parametrize("share", [0.4, 0.8])
def test_a_car_without_a_radio_stops_and_crosses_between_the_reservations(share, seed):
    runtime = junction(seed=seed, traffic__connected_share=share, intersection__arm_length_m=80)
    entered, stood = entries(runtime), stops_at_the_line(runtime)
    results = run_for(runtime, 100)
    if all(planner.seen.is_connected for _, planner, _, _ in entered):  # one seed in a few hundred
        results = run_for(runtime, 100)
    for _ in range(20):  # a burst of arrivals may fill a short arm for a while
        if results["vehicles"]["waiting"]:
            results = run_for(runtime, 1)
    assert_flows(results)
    assert_reserved_or_stopped(entered, stood)
    kinds = {(planner.seen.is_connected, bool(passage)) for _, planner, passage, _ in entered}
    assert kinds - {(True, False)} == {(True, True), (False, False)}
    nodes = behavior_of(runtime.scene).network.nodes
    assert all(
        one.seen.is_connected == (name in nodes) for name, one in road_of(runtime).planners.items()
    )


def test_a_higher_share_connects_the_same_cars_and_more():
    def connected(share):
        trips = behavior_of(junction(traffic__connected_share=share).scene).traffic.arrive(600_000)
        return {trip.node_id for trip in trips if trip.is_connected}, len(trips)

    (few, count), (many, _) = connected(0.3), connected(0.7)
    assert few < many
    assert (len(few), len(many)) == pytest.approx((0.3 * count, 0.7 * count), abs=2 * count**0.5)


def test_bodies_stay_inside_the_sweep_that_the_zones_were_drawn_for():
    runtime = junction(traffic__left_share=0.4, traffic__right_share=0.4)
    behavior, worst_m = behavior_of(runtime.scene), []

    def watch(question):
        for seen in question.sightings:
            planner = road_of(runtime).planners.get(seen.node_id)
            if planner and planner.passage and planner.to_line_m < 0:
                along_m, _ = planner.path.locate(seen.x_m, seen.y_m)
                assert abs(along_m - planner.passage.place_m(question.tick / 100)) < 0.5
                body = runtime.scene.simulation.state.bodies[
                    behavior.traffic.on_road[seen.node_id].body
                ]
                worst_m.append(footprint(body).hausdorff_distance(outline(planner.path, along_m)))

    behavior.watchers.append(watch)
    run_for(runtime, 45)
    assert len(worst_m) > 500
    assert max(worst_m) < 0.2


@pytest.mark.parametrize("arms_deg", ["0,90,180,270", "0,60,170,250"])
def test_outside_its_zone_a_car_is_clear_of_the_whole_other_lane(arms_deg):
    crossing = road_of(junction(intersection__arms_deg=arms_deg)).crossings[0]
    swept = []
    for number, lane in enumerate(crossing.junction.lanes):
        path = crossing.path(number, crossing.largest)
        places_m = np.arange(lane.line_m - 2.2, lane.exit_m + 2.2, 0.5)
        swept.append((places_m, np.array([outline(path, along_m) for along_m in places_m])))
    areas = [shapely.union_all(boxes) for _, boxes in swept]
    for own, other in itertools.permutations(range(len(swept)), 2):
        places_m, boxes = swept[own]
        from_m, to_m = crossing.zones.get((own, other), (math.inf, math.inf))
        gaps_m = shapely.distance(boxes, areas[other])
        assert (gaps_m[(places_m < from_m + 0.7) | (places_m > to_m - 0.7)] > 0.45).all()
        assert from_m == math.inf or gaps_m.min() < 1.0


def test_after_an_emergency_stop_the_junction_clears_without_a_collision(seed):
    runtime = junction(seed=seed, traffic__rate_vph=2400, intersection__arm_length_m=70)
    for pause_s in (0.4, 3.0, 1.0, 8.0, 0.7):
        run_for(runtime, 17)
        runtime.latch(True)
        on_road = set(behavior_of(runtime.scene).traffic.on_road)
        before = run_for(runtime, pause_s)
        assert set(behavior_of(runtime.scene).traffic.on_road) <= on_road
        runtime.latch(False)
        runtime.play(0.0)
    after = run_for(runtime, 30)
    assert after["collisions"] == 0
    assert after["vehicles"]["through"] > before["vehicles"]["through"] + 5


@pytest.mark.parametrize("to_line_m", [40, 6, -8])
def test_a_broken_car_stops_before_the_line_or_beyond_the_junction(to_line_m, seed):
    runtime = junction(seed=seed, traffic__rate_vph=2000)
    run_for(runtime, 15)
    broken = None
    while broken is None:
        run_for(runtime, 0.05)
        planners = road_of(runtime).planners.values()
        broken = next((one for one in planners if 0 < one.to_line_m - to_line_m < 1), None)
    behavior_of(runtime.scene).network.nodes[broken.seen.node_id].fail(
        "aim_client", OSError("fault")
    )
    assert run_for(runtime, 50)["collisions"] == 0
    assert abs(broken.seen.speed_mps) < 0.01
    for planner in road_of(runtime).planners.values():
        is_inside = planner.to_line_m < 0 and planner.along_m < planner.lane.exit_m + 2.3
        assert planner.seen.speed_mps > 0.1 or not is_inside


def test_at_the_all_way_stop_everyone_stops_first(seed):
    runtime = junction("intersection-stop", seed)
    entered, stood = entries(runtime), stops_at_the_line(runtime)
    assert_flows(results := run_for(runtime, 120))
    assert len(entered) >= results["vehicles"]["through"]
    assert {planner for _, planner, *_ in entered} <= stood


def test_arrivals_are_poisson_with_the_asked_turns():
    behavior = behavior_of(junction().scene)
    trips, lanes = behavior.traffic.arrive(10 * 3600 * 100), behavior.setup.junctions[0].lanes
    assert len(trips) == pytest.approx(12_000, abs=4 * math.sqrt(12_000))
    turns = collections.Counter(lanes[trip.lane].turn for trip in trips)
    shares = [turns[turn] / len(trips) for turn in ("left", "straight", "right")]
    assert shares == pytest.approx([0.2, 0.6, 0.2], abs=0.02)
    levels = np.array([0.25, 0.5, 0.9])
    for arm in range(4):
        gaps_s = np.diff([trip.due_tick for trip in trips if lanes[trip.lane].entry == arm]) / 100
        assert np.quantile(gaps_s, levels) == pytest.approx(-12 * np.log(1 - levels), rel=0.12)


def with_cars(tmp_path, control, cars):
    path = tmp_path / "listed.yaml"
    path.write_text(
        f"include: intersection-{'aim' if control == 'reservation' else 'signal'}\n"
        f"world: {{params: {{intersection.control: {control}}}}}\n"
        f"traffic: {{rate_vph: 0}}\nscenario: {{single_cav_list: {cars}}}"
    )
    return junction(path)


def listed(tmp_path, control, cars):
    return run_for(with_cars(tmp_path, control, cars), 35)


def test_after_an_outage_nobody_enters_even_an_uncontrolled_junction_until_it_is_clear(tmp_path):
    runtime = with_cars(tmp_path, "none", "[{id: 1}, {id: 2, depart_s: 1.8}]")
    behavior = behavior_of(runtime.scene)
    run_for(runtime, 9.3)
    behavior.responder = behavior.network = Network(behavior.setup)
    run_for(runtime, 0.05)
    assert road_of(runtime).stranded_count == 1
    while road_of(runtime).stranded_count:
        assert road_of(runtime).planners["cav-2"].to_line_m > 0
        run_for(runtime, 0.1)
    cars = run_for(runtime, 20)["vehicles"]
    assert (cars["through"], cars["collided"]) == (2, 0)


def test_a_lone_car_has_no_delay_but_at_a_stop_sign(tmp_path):
    turning = listed(tmp_path, "reservation", "[{id: 1, from: North, to: east, depart_s: 2}]")
    assert (turning["vehicles"]["through"], turning["mean_delay_s"]) == pytest.approx(
        (1, 0), abs=0.1
    )
    braking_s, starting_s = 11.1 / (2 * 2.5), 11.1 / (2 * 0.65 * 3.5)
    stopping = listed(tmp_path, "stop", "[{id: 1}]")
    assert stopping["mean_delay_s"] == pytest.approx(braking_s + starting_s, abs=0.8)


def test_a_crash_is_a_collision_and_no_near_miss(tmp_path):
    crash = listed(tmp_path, "none", "[{id: 1, depart_s: 0.3}, {id: 2}]")
    assert (crash["vehicles"]["collided"], crash["near_misses"]) == (2, 0)
    miss = listed(tmp_path, "none", "[{id: 1, depart_s: 0.9}, {id: 2}]")
    assert (miss["collisions"], miss["near_misses"]) == (0, 1)


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"intersection__arms_deg": "0,20,180"}, "50 degrees apart"),
        ({"traffic__left_share": 0.9}, "add up to more than 1"),
        ({"traffic__vehicle_id": "vehicle.quadrotor.v1"}, "does not drive on roads"),
        ({"intersection__control": "signal", "intersection__cycle_s": 10}, "at least 12 s"),
    ],
)
def test_an_impossible_junction_is_refused(settings, says):
    with pytest.raises(InputError, match=says):
        junction(**settings)


def test_recent_figures_are_those_of_the_last_minutes_trips():
    runtime = Runtime()
    load_scenario("intersection-signal").start(runtime)
    finish(runtime.run_ticks(9000, 0.0))
    rows = runtime.scene.participants.find(BehaviorParticipant).score.rows()
    recent = [row for row in rows if (row["left_s"] or 90) > 30]
    figures = traffic_figures(runtime)
    assert 0 < len(recent) < len(rows)
    assert figures.recent_throughput_vph == 60 * sum(bool(row["left_s"]) for row in recent)
    mean_s = sum(row["delay_s"] for row in recent) / len(recent)
    assert figures.recent_delay_s == pytest.approx(mean_s, abs=0.002)
