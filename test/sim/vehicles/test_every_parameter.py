"""Each parameter that a vehicle of the catalog declares changes what it does or shows."""

import dataclasses
import math

import pytest

from sim.parking_yard import CAR, ROBOT, agent
from support.robots import ROVER, read
from support.scenes import start, state_of, step, track_of
from uavsim.control.messages import ALIGN, MOVE, ChassisCommand
from uavsim.envs.single import SimEnv
from uavsim.geometry.planar import Twist2D
from uavsim.geometry.pose import Pose, Twist
from uavsim.parking.emulated_chassis import has_mcu, wire_chassis
from uavsim.scenario.runtime.context import LocalTransport
from uavsim.sim.catalog import Catalog
from uavsim.sim.command import Command
from uavsim.sim.config import AgentConfig, SceneConfig
from uavsim.sim.setup.blueprint import Blueprint
from uavsim.sim.simulation import Simulation
from uavsim.sim.vehicles.car_params import CarParams
from uavsim.sim.vehicles.parking_commands import to_command
from uavsim.sim.vehicles.urdf.vehicle import URDF_ROBOT

TRACK = track_of(spawn=Pose(0.0, 0.0, 50.0))
CATALOG = Catalog([TRACK])
# One of each that differs in more than its looks.
VEHICLES = {(one.model, one.params): one for one in CATALOG.vehicles.values()}.values()
OF_ONE_BUILD = [vehicle for vehicle in VEHICLES if vehicle is not URDF_ROBOT]
DRIVEN = [vehicle for vehicle in VEHICLES if vehicle.agility.top_speed_mps]

# Without these, the parameters that describe an event or a wind would have nothing to describe.
CONTEXT = {
    "wind.speed_mps": 2, "wind.gust_mps": 1,
    "detour.outlier_at_s": 0.4, "detour.jump_at_s": 0.8, "detour.jump_until_s": 2,
    "detour.freeze_at_s": 2.4, "detour.dropout_at_s": 4, "link.lost_at_s": 6,
    "chassis.fault_at_s": 1.6, "chassis.fault_for_s": 0.4,
}  # fmt: skip
WIRED = {"chassis": "mcu", "chassis.fault": "drive_silent"}
# Where a quarter off the default is no value, or is not felt on this short drive.
OTHER_VALUES = {
    "body.color": "red", "chassis": "mcu", "chassis.fault": "silence", "chassis.fault_node": 2,
    "drive.max_speed_mps": 0.5, "drive.power_kw": 5, "drive.max_reverse_mps": 0.5,
    "steering.max_angle_deg": 20, "clamp.skid_force_n": 100, "chassis.fault_for_s": 0.01,
    "detour.jitter_s": 0.2,
    "airframe.arm_m": 0.1, "airframe.mass_kg": 0.6, "airframe.substeps": 2,
    **{f"airframe.inertia_{axes}_kgm2": 0.005 for axes in ("xx", "yy", "zz")},
    "airframe.linear_drag_kgps": 0.2, "airframe.square_drag_kgpm": 0.04, "rotor.max_thrust_n": 4,
    "rotor.torque_ratio_m": 0.01, "crash.speed_mps": 1, "crash.tilt_deg": 1,
}  # fmt: skip


def ids(vehicles):
    return [vehicle.id for vehicle in vehicles]


def other_value(key, usual):
    if key in OTHER_VALUES:
        return OTHER_VALUES[key]
    if isinstance(usual, bool):
        return not usual
    return round(0.75 * usual, 2 if usual >= 0.05 else 6) or 0.5


def world_with(vehicle, params):
    own = AgentConfig("", vehicle.id, vehicle_params={k: str(v) for k, v in params.items()})
    carriers = [agent(ROBOT, x_m) for x_m in (1.375, -1.375)] if vehicle.id == CAR else []
    config = SceneConfig(track_id=TRACK.id, agents=(own, *carriers))
    return Blueprint(config, CATALOG).build(0)[0]


def script(vehicle, is_wired):
    """Seconds and commands that reach every limit."""
    ahead = [(1.5, to_command(ChassisCommand(mode, 0.0, Twist2D(0.3)))) for mode in (ALIGN, MOVE)]
    if is_wired:
        return ahead
    clamp = {"clamp.close": 1}
    if vehicle.id == CAR:
        return [(2.1, Command(extensions=clamp)), (3, Command(0.5, 0.2))]
    if rates := vehicle.action_types.get("body_rates"):
        tumble = Command(extensions=dict.fromkeys(rates, 0.3))
        ahead = [(0.5, tumble), (3, Command(brake=1.0)), (25, Command(twist=Twist(3, 0, -2.5)))]
    return [
        (2, Command(-1.0, extensions=clamp)),
        (1, Command(brake=1.0)),
        (3, Command(1.0, 1.0, extensions={"drone.thrust_norm": 1})),
        (2, Command(twist=Twist(0.0, 1.0))),
        *ahead,
    ]


def histories(vehicle, settings, is_wired=False):
    """What can be seen of the vehicle under each of `settings`. All run in one batch."""
    worlds = [world_with(vehicle, params) for params in settings]
    simulation, size = Simulation(worlds), len(worlds[0].vehicles)
    for index, one in enumerate(simulation.agents):  # each was numbered in a scene of its own
        simulation.agents[index] = dataclasses.replace(one, index=index)
    wired = [agent.index for agent in simulation.agents if has_mcu(agent)]
    wire_chassis(simulation, wired, LocalTransport())
    watched = range(0, len(simulation.agents), size)
    seen = [[simulation.cameras.faces_of(index).tobytes()] for index in watched]
    for duration_s, command in script(vehicle, is_wired):
        for index in range(len(simulation.agents)):
            simulation.commands[index] = simulation.encode(index, command)
        for _ in range(round(duration_s * 10)):
            simulation.advance(10)
            for history, index, state in zip(
                seen, watched, simulation.states(watched), strict=True
            ):
                history.append(repr((state, simulation.member_sensors(index))))  # NaN is equal
    return seen


@pytest.mark.parametrize("vehicle", OF_ONE_BUILD, ids=ids(OF_ONE_BUILD))
def test_every_parameter_changes_something(vehicle):
    keys = vehicle.params.known_keys()
    wired_keys = {key for key in keys if key.startswith("chassis.fault")}
    for tried, more in ((keys - wired_keys, {}), (wired_keys, WIRED)):
        if not tried:
            continue
        context = {key: value for key, value in (CONTEXT | more).items() if key in keys}
        usual = vehicle.params.parse({key: str(value) for key, value in context.items()})
        if isinstance(usual, CarParams):  # those that are not given follow its size
            usual = usual.model_copy(update=usual.build._asdict())
        values = usual.model_dump(by_alias=True)
        changes = [context | {key: other_value(key, values[key])} for key in sorted(tried)]
        first, again, *others = histories(vehicle, [context, context, *changes], bool(more))
        assert first == again
        assert [key for key, one in zip(sorted(tried), others, strict=True) if one == first] == []


def test_every_parameter_of_a_urdf_robot_changes_something_with_its_kind_of_drive(tmp_path):
    rover = read(tmp_path, ROVER).settings
    omni, steered = {"drive.type": "omni"}, {"drive.type": "ackermann"}
    changes = [
        ({}, {"body.length_m": 0.3, "body.width_m": 0.3, "body.height_m": 0.3, "body.round": True}),
        ({}, {"drive.type": "omni", "drive.axle_ahead_m": 0.1, "drive.axle_left_m": 0.1}),
        ({}, {"drive.max_speed_mps": 1, "drive.max_reverse_mps": 1, "drive.max_wheel_mps": 1}),
        ({}, {"drive.max_yaw_rate_degps": 90, "drive.yaw_accel_degps2": 90}),
        ({}, {"drive.accel_mps2": 1, "drive.brake_mps2": 1}),
        ({"drive.max_wheel_mps": 1}, {"drive.track_m": 0.2}),
        (omni, {"drive.max_sideways_mps": 0.5}),
        (steered, {"drive.wheelbase_m": 1, "steering.max_angle_deg": 20, "steering.rate_degps": 9}),
        ({}, {f"camera.{key}": 0.05 for key in ("ahead_m", "left_m", "up_m", "turn_deg")}),
        ({}, {"camera.pitch_down_deg": 5, "robot.description": rover["robot.description"]}),
        ({}, {"robot.looks": rover["robot.looks"]}),
        (rover, {f"{kind}.sensor": "none" for kind in ("lidar", "camera", "imu")}),
    ]
    assert {key for _, values in changes for key in values} == URDF_ROBOT.params.known_keys()
    for context, values in changes:
        settings = [context, *(context | {key: value} for key, value in values.items())]
        agents = (world_with(URDF_ROBOT, one).vehicles[0].agent for one in settings)
        mounts = [(one.built.camera, one.built.body, one.sensors) for one in agents]
        first, *others = zip(histories(URDF_ROBOT, settings), mounts, strict=True)
        assert [key for key, one in zip(values, others, strict=True) if one == first] == []


def speed_key(vehicle):
    return vehicle.params.model_fields["top_speed_mps"].alias


@pytest.mark.parametrize("vehicle", DRIVEN, ids=ids(DRIVEN))
@pytest.mark.parametrize("top_mps", [0.5, 7.0])
def test_the_follower_and_the_services_count_on_the_top_speed_that_is_set(vehicle, top_mps):
    runtime = start(
        "track.custom.v1",
        vehicle_id=vehicle.id,
        vehicle_params={
            speed_key(vehicle): str(top_mps),
            "controller.profile": "waypoint_follower",
        },
        track_params={"route.waypoints": "0,2,0;0,2,500"},
        flags={"sim.step_s": "8"},
    )
    assert state_of(step(runtime)).speed_mps == pytest.approx(0.6 * top_mps, rel=0.02)
    assert runtime.scene.simulation.agility_of(0).top_speed_mps == top_mps


def full_twist(tmp_path, vehicle_id, settings, action):
    """Forward, left and up speed, roll, pitch and spin, after a while."""
    file = tmp_path / "open.yaml"
    file.write_text(f"world: {{trackId: track.custom.v1}}\nvehicle: {{vehicleId: {vehicle_id}}}")
    settings = {"sim.step_s": 8, "spawn.position": [0, 2, 0], **settings}
    env = SimEnv(scenario=file, settings=settings, actions="twist", observations=["motion"])
    env.reset(seed=0)
    return env.step(action)[0]["motion"]


@pytest.mark.parametrize("vehicle", DRIVEN, ids=ids(DRIVEN))
@pytest.mark.parametrize("share", [0.5, 1.0])
def test_a_twist_action_is_a_share_of_the_top_speed_that_is_set(tmp_path, vehicle, share):
    motion = full_twist(tmp_path, vehicle.id, {speed_key(vehicle): 7}, [share, 0, 0, 0])
    assert motion[0] == pytest.approx(7 * share, rel=0.02)


def test_a_twist_action_reaches_the_climb_and_the_yaw_rate_that_are_set(tmp_path):
    settings = {"drone.max_climb_mps": 6, "drone.max_yaw_rate_degps": 200}
    motion = full_twist(tmp_path, "vehicle.drone.simple.v1", settings, [0, 0, 1, 1])
    assert (motion[2], motion[7]) == pytest.approx((6, math.radians(200)))


def test_a_sedans_turning_radius_follows_its_lock_and_wheelbase():
    params = {"steering.max_angle_deg": "45", "chassis.rear_axle_m": "2.7"}
    runtime = start(TRACK, vehicle_id="vehicle.sedan.v1", vehicle_params=params)
    assert runtime.scene.agents[0].agility.turning_radius_m == pytest.approx(4.0)
