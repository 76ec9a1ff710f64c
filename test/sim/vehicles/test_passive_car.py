import math

import pytest

from sim.parking_yard import CAR, COMPACT, ROBOT, TRUE_WHEELS, Yard, agent, along
from support.scenes import GREY, start, state_of, step, track_of
from uavsim.control.messages import ALIGN, MOVE, ChassisCommand
from uavsim.errors import InputError
from uavsim.geometry.planar import Twist2D
from uavsim.geometry.pose import Pose
from uavsim.scenario.runtime.scene import Spawn
from uavsim.scenario.runtime.spawning import spawn
from uavsim.sim.command import Command
from uavsim.sim.render.project import STAND_IN_FACES
from uavsim.sim.simulation import Simulation
from uavsim.sim.vehicles.parking_commands import to_command

PAIR = [agent(ROBOT, x_m) for x_m in (1.375, -1.375)]
FOUR = [agent(COMPACT, x_m, y_m) for x_m in (1.375, -1.375) for y_m in (0.35, -0.35)]
BOTH = (1, 2)

every_fleet = pytest.mark.parametrize("fleet", [PAIR, FOUR], ids=["two", "four"])


def clamped(fleet, *others, **settings):
    """The car is body 0."""
    yard, robots = Yard(agent(CAR), *fleet, *others, **settings), range(1, len(fleet) + 1)
    yard.run(2.1, ChassisCommand(clamp=True), robots)
    return yard, robots


@pytest.mark.parametrize("params", [{}, {"controller.profile": "waypoint_follower"}])
def test_it_never_drives(params):
    runtime = start("track.parking_garage.v1", vehicle_id=CAR, vehicle_params=params)
    step(runtime, times=20)
    assert state_of(step(runtime, Command(1.0, 0.5), times=20)).pose[:4] == (-8, 0, 0, 0)


@pytest.mark.parametrize(("y_m", "hits"), [(0.0, 0), (0.15, 0), (0.17, 1)])
def test_a_robot_passes_between_the_tyres_but_not_through_one(y_m, hits):
    yard = Yard(agent(ROBOT, -4, y_m), agent(CAR), params=TRUE_WHEELS)
    yard.begin(Twist2D(1.0))
    yard.run(8)
    assert yard.collisions() == [hits, hits]
    assert yard.pose().x_m == pytest.approx(-2.475 if hits else 3.75, abs=0.005)
    assert yard.pose(1) == (0, 0, 0)


@pytest.mark.parametrize("wheelbase_m", [2.0, 3.5])
def test_its_tyres_are_met_scanned_and_drawn_at_its_wheelbase(wheelbase_m):
    params = {"chassis.wheelbase_m": wheelbase_m, "lidar.beams": 4}
    yard = Yard(agent(ROBOT, -4, 0.78), agent(CAR), params=params)
    yard.runtime.restore(yard.runtime.snapshot())
    tyre_m = -wheelbase_m / 2 - 0.3
    assert yard.runtime.scene.observer.perception.scan(0).ranges_m[2] == pytest.approx(4 + tyre_m)
    corners_m = yard.simulation.cameras.faces_of(1)[STAND_IN_FACES:]["corners_m"].reshape(-1, 3)
    treads_m = corners_m[corners_m[:, 2] < 0.0115, 0]
    assert abs(treads_m).mean() == pytest.approx(wheelbase_m / 2)
    yard.run(4, Command(0.5))
    assert yard.pose().x_m == pytest.approx(tyre_m - 0.8, abs=1e-3)


def test_a_spawned_car_needs_room_for_its_own_tyres():
    yard = Yard(agent(COMPACT, 0.0, 0.78))
    scene, catalog = yard.runtime.scene, yard.runtime.catalog
    with pytest.raises(InputError, match="inside another vehicle"):
        spawn(scene, catalog, Spawn("car", CAR, Pose(), params={"chassis.wheelbase_m": "1.6"}))
    spawn(scene, catalog, Spawn("car", CAR, Pose(), params={"chassis.wheelbase_m": "3"}))
    yard.runtime.restore(yard.runtime.snapshot())
    assert yard.simulation.state.bodies["half_wheelbase_m"][1] == 1.5


def test_a_robot_may_start_beneath_it_but_not_in_a_tyre():
    Yard(*PAIR, agent(CAR))
    for agents in ((agent(CAR), agent(ROBOT, 1.375, 0.3)), (agent(ROBOT, 1.375, 0.3), agent(CAR))):
        with pytest.raises(InputError, match="inside another vehicle"):
            Yard(*agents)


@every_fleet
@pytest.mark.parametrize("beta_deg", [0, 45, 90])
def test_it_is_carried_and_stays_where_it_is_released(fleet, beta_deg, seed):
    yard, robots = clamped(fleet, seed=seed)
    assert (yard.telemetry()["car.carried"], yard.telemetry()["clamp.count"]) == (1, len(fleet))
    places = [yard.pose().relative(yard.pose(index)) for index in robots]
    yard.begin(*along(beta_deg, 0.5), robots)
    yard.run(4)
    yard.run(2, ChassisCommand(), robots)
    parked = yard.pose()
    assert parked[:2] == pytest.approx(along(beta_deg, 2.0)[0][:2], abs=0.05)
    for index, place in zip(robots, places, strict=True):
        assert parked.relative(yard.pose(index)).distance_m(place) < 0.015
    yard.run(2.1, ChassisCommand(clamp=False), robots)
    yard.begin(Twist2D(-1.0), 0.0, robots)
    yard.run(5)
    assert yard.pose() == pytest.approx(parked, abs=1e-5)
    assert yard.telemetry()["car.carried"] == 0
    assert yard.pose(1).x_m < parked.x_m - 3
    assert not any(yard.collisions())


def test_it_turns_with_its_carriers():
    yard, _ = clamped(PAIR, params=TRUE_WHEELS)
    for mode, duration_s in ((ALIGN, 2), (MOVE, 5)):
        for index, x_m in zip(BOTH, (1.375, -1.375), strict=True):
            yard.tell(ChassisCommand(mode, math.pi / 2, Twist2D(0, 0, 0.3).at(x_m, 0)), index)
        yard.run(duration_s)
    assert yard.pose() == pytest.approx((0, 0, yard.pose(1).yaw_rad), abs=1e-3)
    assert yard.pose().yaw_rad == pytest.approx(1.45, abs=0.02)


@pytest.mark.parametrize("stiffness_npm", [1e5, 2e5, 1e8])
def test_the_clamps_stretch_by_the_force_that_speeds_the_car_up(stiffness_npm):
    params = {**TRUE_WHEELS, "drive.accel_mps2": 0.5, "clamp.stiffness_npm": stiffness_npm}
    yard, robots = clamped(PAIR, params=params)
    yard.begin(Twist2D(1.2), 0.0, robots)
    yard.run(2)
    force_n = 1500 * 0.5 / 2
    assert yard.telemetry()["clamp.largest_force_n"] == pytest.approx(force_n, rel=0.02)
    stretch_m = yard.pose(1).x_m - yard.pose().x_m - 1.375
    assert stretch_m == pytest.approx(force_n / stiffness_npm, rel=0.02)


def test_robots_that_disagree_are_dragged_through_their_wheels():
    yard, robots = clamped(PAIR, params=TRUE_WHEELS)
    yard.begin(Twist2D(0.495), 0.0, robots)
    yard.run(20, ChassisCommand(MOVE, 0.0, Twist2D(0.505)), [1])
    assert yard.telemetry()["clamp.mean_force_n"] == pytest.approx(0.01 * 2e5, rel=0.02)
    speeds_mps = [yard.telemetry(index)["sensor.speedometer.mps"] for index in range(3)]
    assert speeds_mps == pytest.approx([0.5] * 3, abs=1e-4)


def test_one_robot_cannot_move_it_and_skids():
    yard, robots = clamped(PAIR[:1])
    yard.begin(Twist2D(0.2), 0.0, robots)
    yard.run(5)
    assert (yard.pose(), yard.telemetry()["car.carried"]) == ((0, 0, 0), 0)
    assert yard.pose(1).x_m - 1.375 == pytest.approx(8e3 / 2e5, abs=0.003)


def test_arms_that_closed_elsewhere_grip_nothing():
    yard, robots = clamped([agent(ROBOT, -4)])
    yard.begin(Twist2D(1.0), 0.0, robots)
    yard.run(4)
    assert abs(yard.pose(1).x_m) < 0.5
    assert yard.telemetry()["clamp.count"] == 0


@pytest.mark.parametrize(
    ("others", "wall_x_m", "end_x_m"),
    [((), 4.1, 1.7), ((agent(CAR, 6.3),), 99, 1.7), ((agent(ROBOT, 4.175, 1.1),), 99, 1.7)],
    ids=["wall", "car", "robot-before-a-tyre"],
)
def test_carried_it_collides(others, wall_x_m, end_x_m):
    track = track_of(lambda builder: builder.wall((wall_x_m, -5), (wall_x_m, 5), 1.0, 0.2, GREY))
    yard, robots = clamped(PAIR, *others, params=TRUE_WHEELS, track=track)
    yard.begin(Twist2D(0.3), 0.0, robots)
    yard.run(10)
    assert yard.collisions()[:3] == [1, 0, 0]
    assert yard.pose().x_m == pytest.approx(end_x_m, abs=0.004)


def test_a_fleet_in_a_batch_equals_the_same_fleet_alone(seed):
    def run(specs):
        simulation, (twist, beta_rad) = Simulation(specs), along(45, 0.5)
        for mode in (ALIGN, MOVE):
            command = to_command(ChassisCommand(mode, beta_rad, twist, clamp=True))
            simulation.commands[:] = simulation.encode(1, command)
            simulation.advance(250)
        assert (simulation.state.bodies["distance_m"] > 1).all()
        return [
            (one.tobytes(), simulation.member_sensors(n))
            for n, one in enumerate(simulation.state.bodies)
        ]

    specs = [Yard(agent(CAR), *PAIR, seed=seed + n).simulation.specs[0] for n in range(3)]
    assert run(specs) == [body for spec in specs for body in run([spec])]


@pytest.mark.parametrize("at_s", [0.4, 2.5, 3.2], ids=["aligning", "carrying", "cut-off"])
def test_a_snapshot_goes_on_exactly(at_s, seed):
    twist, beta_rad = along(90, 0.5)

    def run(yard, ticks):
        for tick in ticks:
            yard.run(0.01, ChassisCommand(ALIGN if tick < 200 else MOVE, beta_rad, twist), BOTH)
        return yard.simulation.state_hash(), yard.sensors(1), yard.sensors(2), yard.telemetry()

    (yard, _), twin = clamped(PAIR, params={"link.lost_at_s": 5.1}, seed=seed), Yard()
    then = round(100 * at_s)
    saved = run(yard, range(then))
    twin.runtime.restore(yard.runtime.snapshot())
    assert run(twin, ()) == saved
    assert run(twin, range(then, 500)) == run(yard, range(then, 500))
