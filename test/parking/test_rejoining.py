"""What the graph's nodes do after a kill or a stall, in one process and in simulated time."""

import json
import math
import shutil
from pathlib import Path

import pytest

from support.participants import answer_with, behavior_of, chassis_of, fleet_of
from uavsim.autopilot.host import AutopilotHost
from uavsim.autopilot.operations import autopilot_status
from uavsim.behavior.config import CavConfig
from uavsim.behavior.network import Network
from uavsim.chassis.auto_enable import AutoEnabler
from uavsim.chassis.bridged import BridgedDriver
from uavsim.chassis.profile_files import load_profile
from uavsim.control.fleet.mission import MissionStep
from uavsim.errors import InputError
from uavsim.files.checkpoint import Checkpoint
from uavsim.geometry.planar import Pose2D
from uavsim.geometry.pose import Pose
from uavsim.parking.estimators import FleetEstimators
from uavsim.parking.mission_keeper import MissionKeeper, Version1Mission
from uavsim.parking.operations import DRIVE_FAULT, Fault, inject_fault
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime, finish
from uavsim.scenario.runtime.context import RemoteTransport
from uavsim.scenario.runtime.recovery import RecoverableRuntime
from uavsim.sim.catalog import Catalog

SAMPLES = Path(__file__).parents[1] / "data" / "notes-v1"
LINE = (MissionStep("drive", 3, speed_mps=0.8),)
BESIDE_THE_CAR = Pose2D(-8.0, 3.0)


class Wire:
    def __init__(self):
        self.to_mcu = self.to_host = b""

    def read(self):
        data, self.to_mcu = self.to_mcu, b""
        return data

    def write(self, data):
        self.to_host += data


class Rig:
    """The simulator and the fleet's three nodes, each of which can stall or be replaced."""

    def __init__(self, mission, seed=1, scenario="parking-fleet-mcu", planned_fault="", start=None):
        config = load_scenario(scenario, seed).config
        self.fleet = config.sections["fleet"]._replace(
            mission=mission, start_in_world=start or config.sections["fleet"].start_in_world
        )
        self.names = [member.agent_id for member in self.fleet.members]
        runtime = Runtime(overrides={"chassis": "mcu"}, transport=RemoteTransport())
        runtime.reset(config.with_section("fleet", self.fleet))
        self.runtime, self.scene, self.ticks = runtime, runtime.scene, 0
        self.planned = dict.fromkeys(self.names, planned_fault)
        for chassis in chassis_of(self.scene).values():
            chassis.line = Wire()
        self.checkpoint = self.milestone = self.auto_enabler = None
        for node in ("driver", "estimator", "controller"):
            self.replace(node)

    def replace(self, node):
        if node == "driver":
            self.hosts = {n: BridgedDriver(load_profile(), emulated=True) for n in self.names}
            drivers = {name: host.driver for name, host in self.hosts.items()}
            self.auto_enabler = AutoEnabler(drivers, self.auto_enabler and self.auto_enabler.held)
            for chassis in chassis_of(self.scene).values():
                chassis.line.to_host = b""
        elif node == "estimator":
            self.estimators = FleetEstimators(self.fleet)
        else:
            self.keeper = MissionKeeper(self.fleet, fleet_of(self.scene).setup)
            if self.checkpoint:
                self.keeper.rejoin(json.loads(self.checkpoint))

    def keep(self):
        if (milestone := self.keeper.milestone) != self.milestone:
            self.milestone, self.checkpoint = milestone, json.dumps(self.keeper.checkpoint())

    @property
    def status(self):
        return self.keeper.coordinator.status

    def states(self):
        return self.scene.simulation.states(list(range(len(self.names))))

    def run(self, seconds, without=None, until=None):
        for _ in range(round(seconds * 100)):
            self.ticks += 1
            finish(self.scene.advance(1, [0]))
            if without != "driver":
                self._poll(self.ticks / 100)
            if self.ticks % 2 == 0:
                self._cycle(self.ticks / 100, without)
            if until and until():
                return
        assert not until, f"gave up waiting in {self.status[:2]}"

    def finish(self):
        self.run(60, until=lambda: not self.keeper.coordinator.running)
        return self.status

    def _poll(self, now_s):
        self.auto_enabler.update(now_s, self.planned)
        for index, host in enumerate(self.hosts.values()):
            wire = chassis_of(self.scene)[index].line
            host.receive(wire.to_host, now_s)
            wire.to_host = b""
            wire.to_mcu += b"".join(host.update(now_s))

    def _cycle(self, now_s, without):
        states, linked = {}, []
        if without != "driver":
            self.auto_enabler.update(now_s, self.planned)
        for index, name in enumerate(self.names if without not in ("driver", "estimator") else ()):
            sensors = (
                fleet_of(self.scene)
                ._sensors(index, self.scene.tick)
                ._replace(
                    chassis=self.hosts[name].driver.feedback(now_s),
                    link_up=name not in self.auto_enabler.away,
                )
            )
            self.estimators[name].forgive_outage(sensors, silence_is_outage=True)
            states[name] = self.estimators[name].update(sensors)
            linked += [name] * sensors.link_up
        if without != "controller":
            commands = self.keeper.update(now_s, states, linked, silence_is_outage=True)
            self.keep()
            for name, command in commands.items() if without != "driver" else ():
                self.hosts[name].driver.command(command, now_s)
                self.auto_enabler.hear(name, command.mode)


def under_way(mission=LINE, amount=1.0, step=0, **options):
    rig = Rig(mission, **options)
    coordinator = rig.keeper.coordinator
    rig.run(60, until=lambda: rig.status.step == step and abs(coordinator.amount or 0) > amount)
    assert rig.status.phase == "moving"
    return rig


def assert_arrives(rig):
    status = rig.finish()
    assert (status.phase, status.reason) == ("completed", "")
    end = rig.keeper.coordinator.plan[-1].end_in_world
    for state, member in zip(rig.states(), rig.fleet.members, strict=True):
        assert math.dist(state.pose[:2], end.compose(member.pose_in_fleet)[:2]) < 0.02


@pytest.mark.parametrize("node", ["driver", "estimator", "controller"])
def test_a_fleet_with_a_car_in_its_arms_outlives_a_node(node, seed):
    mission, under_the_car = (MissionStep("clamp"), *LINE), Pose2D(-2.0, 0.0, 0.0)
    rig = under_way(mission, 0.5 + seed * 0.37 % 2.45, 1, seed=seed, start=under_the_car)
    rig.run(2, without=node)
    assert max(abs(state.speed_mps) for state in rig.states()) < 1e-3
    rig.replace(node)
    assert_arrives(rig)


def test_robots_stop_together_though_their_commands_lapse_in_different_exchanges():
    rig = under_way((MissionStep("drive", 7, speed_mps=0.8),), 2.0, start=BESIDE_THE_CAR)
    gap_m = math.dist(*(state.pose[:2] for state in rig.states()))
    rig.run(0.02, without="controller")
    rear = rig.hosts["rear"].driver
    rear.command(rear._last_command, rig.ticks / 100)
    rig.run(1, without="controller", until=lambda: rig.hosts["front"].driver.status().fault)
    finish(rig.scene.advance(14, [0]))  # the driver's process is kept waiting
    rig.run(1, without="controller")
    assert math.dist(*(state.pose[:2] for state in rig.states())) == pytest.approx(gap_m, abs=0.005)


def test_a_fleet_outlives_stalls_of_any_length(seed):
    rig = under_way((MissionStep("drive", 7, speed_mps=0.8),), seed=seed, start=BESIDE_THE_CAR)
    for node, seconds in (("driver", 11), ("estimator", 0.3), ("controller", 0.2 + seed % 7 / 50)):
        rig.run(seconds, without=node)
        rig.run(0.5)
        rig.run(20, until=lambda: rig.states()[0].speed_mps > 0.75)
    assert rig.auto_enabler.stalls >= 2
    assert_arrives(rig)


@pytest.mark.parametrize(
    ("step", "amount"),
    [
        (MissionStep("spin", turn_rad=-7.0), 4.0),
        (MissionStep("figure_of_eight", radius_m=1.5), 9.3),
    ],
    ids=["past half a turn", "where the path crosses itself"],
)
def test_a_step_goes_on_where_the_pose_alone_is_ambiguous(step, amount):
    rig = under_way((step,), amount, scenario="parking-single")
    rig.run(1, without="controller")
    rig.replace("controller")
    rig.run(20, until=lambda: rig.status.phase == "moving")
    rig.run(0.1)
    assert abs(rig.keeper.coordinator.amount) == pytest.approx(amount + 0.25, abs=0.25)
    rig.run(2)
    assert abs(rig.keeper.coordinator.amount) > amount + 0.4


@pytest.mark.parametrize("ending", ["cancelled", "failed", "goal", "no checkpoint", "wheels"])
def test_a_mission_that_must_not_go_on_does_not(ending):
    spin = (MissionStep("spin", turn_rad=3.0, wheels_only=True),)
    rig = under_way(spin if ending == "wheels" else LINE, 0.02, scenario="parking-single")
    coordinator = rig.keeper.coordinator
    if ending == "failed":
        coordinator.end("failed", "for a reason")
    elif ending in ("cancelled", "goal"):
        coordinator.cancel()
    if ending == "goal":
        coordinator.start(LINE)
    rig.keep()
    rig.run(1, without="controller")
    if ending == "no checkpoint":
        rig.checkpoint = None
    rig.replace("controller")
    rig.run(0.1)
    rig.replace("controller")
    before = rig.states()[0].pose
    rig.run(3)
    assert rig.status.phase == ("cancelled" if ending == "cancelled" else "failed")
    assert math.dist(rig.states()[0].pose[:2], before[:2]) < 1e-3


def test_an_emergency_stop_during_the_outage_fails_the_mission():
    rig = under_way(amount=0.01, scenario="parking-single")
    rig.replace("controller")
    rig.keeper.update(rig.ticks / 100, {}, (), emergency_stop=True)
    assert rig.status[:2] == ("failed", "the emergency stop was latched")


def test_a_new_controller_acts_on_no_pose_of_its_checkpoint():
    """In lockstep the world waits for it, so by the clock those poses are still fresh."""
    rig = under_way(amount=0.2, scenario="parking-single")
    rig.replace("controller")
    commands = rig.keeper.update(rig.ticks / 100, {}, ())
    assert (rig.status.phase, rig.status.state_valid) == ("waiting", False)
    assert [command.twist_in_body.speed_mps for command in commands.values()] == [0]


def test_a_mission_of_version_1_goes_on_where_it_was():
    keeper = MissionKeeper(load_scenario("parking-fleet").config.sections["fleet"])
    keeper.rejoin_version_1(earlier := Checkpoint(str(SAMPLES), "mission", Version1Mission).read())
    coordinator = keeper.coordinator
    assert (coordinator.status.phase, coordinator.status.step) == ("waiting", 2)
    assert coordinator.amount == 4.5
    keeper.rejoin_version_1(earlier._replace(phase="cancelled"))
    assert coordinator.status.phase == "cancelled"


@pytest.mark.parametrize("cause", ["a person", "a drive's fault", "a planned fault"])
def test_only_a_person_enables_a_robot_that_was_stopped_on_purpose(cause):
    rig = under_way(amount=0.1, planned_fault="silence" * (cause == "a planned fault"))
    driver = rig.hosts["rear"].driver
    if cause == "a person":
        driver.stop("on request", rig.ticks / 100)
        rig.auto_enabler.hold("rear")
    elif cause == "a drive's fault":
        inject_fault(rig.runtime, Fault("rear", DRIVE_FAULT, drive_node=3))
    else:
        chassis_of(rig.scene)[1].mcu.inject("silence", rig.scene.tick / 100, 0.3)
    rig.run(2)
    driver.clear_fault(rig.ticks / 100)
    rig.run(2)
    assert not driver.status().enabled
    rig.replace("driver")
    driver = rig.hosts["rear"].driver
    rig.run(4)
    assert (driver.status().ready, driver.status().enabled) == (True, False)
    assert rig.status.phase == "failed"


@pytest.mark.parametrize(
    ("control", "outage_s"), [("aim", 3), ("aim", 0), ("signal", 3), ("stop", 3)]
)
def test_a_junction_is_cleared_by_new_services_without_a_collision(control, outage_s, seed):
    """In lockstep the world waits for the node, which then finds the cars at full speed."""
    settings = {"traffic.rate_vph": "2000", "intersection.arm_length_m": "90"}
    runtime = Runtime(overrides=settings, transport=RemoteTransport())
    load_scenario(f"intersection-{control}", seed).start(runtime)
    scene, behavior = runtime.scene, behavior_of(runtime.scene)

    def run(seconds, network, until=lambda: False):
        for questions in scene.advance(round(seconds * 100), [0]):
            if network and questions:
                answer_with(network, questions)
                if until():
                    return True
        return False

    def inside(network):
        planners = network.road.planners.values()
        return {one for one in planners if one.to_line_m < -3 and one.along_m < one.lane.exit_m}

    first, second = Network(behavior.setup), Network(behavior.setup)
    assert run(120, first, lambda: len(inside(first)) > 1)
    run(outage_s, None)
    run(0.1, second)
    stranded = inside(second)
    assert run(90, second, lambda: not second.road.stranded_count and inside(second) - stranded)
    assert not inside(second) & stranded
    run(5, second)
    assert behavior.metrics()["vehicles"]["collided"] == 0


def test_two_that_stand_nose_to_nose_are_parted():
    runtime = Runtime(overrides={"traffic.rate_vph": "0"}, transport=RemoteTransport())
    config = load_scenario("intersection-aim").config
    cavs = tuple(
        CavConfig(f"from-{entry}", from_arm=entry, to_arm=out)
        for entry, out in (("south", "west"), ("north", "east"))
    )
    runtime.reset(config.with_section("behavior", config.sections["behavior"]._replace(cavs=cavs)))
    scene, behavior = runtime.scene, behavior_of(runtime.scene)
    list(scene.advance(100, [0]))
    places = (Pose(0.93, -3.5, 0.0, 1.75), Pose(0.21, 1.76, 0.0, -1.2))
    for cav, place in zip(cavs, places, strict=True):
        scene.simulation.put(behavior.traffic.on_road[cav.node_id].body, place)
    network = Network(behavior.setup)
    for questions in scene.advance(4000, [0]):
        if questions:
            answer_with(network, questions)
    vehicles = behavior.metrics()["vehicles"]
    assert (vehicles["through"], vehicles["collided"]) == (2, 0)


def test_a_policy_keeps_its_time_limit_in_a_new_host():
    runtime = Runtime(overrides={"autopilot.max_duration_s": "1"}, transport=RemoteTransport())
    load_scenario("maze-autopilot").start(runtime)
    checkpoint = None
    for is_running in (True, False):
        host = AutopilotHost()
        if checkpoint:
            host.rejoin(checkpoint)
        for questions in runtime.scene.advance(70, [0]):
            answer_with(host, questions)
            checkpoint = checkpoint or host.save()
        assert autopilot_status(runtime, "").is_running == is_running
    assert "time limit" in autopilot_status(runtime, "").stop_reason


def simulator(folder):
    runtime = RecoverableRuntime(Catalog(), {}, 1, str(folder))
    runtime.recover(0.0)
    runtime.start_noting()
    return runtime


@pytest.mark.parametrize("name", ["showcase", "maze-lockstep", "nav2-two-robots"])
def test_a_new_simulator_loads_the_last_scene_and_its_clock_goes_on(tmp_path, name):
    first = simulator(tmp_path)
    load_scenario("corridor").start(first)
    finish(first.scene.advance(250, [0]))
    load_scenario(name, 5).start(first)
    first.play(0.0)
    told_ticks = first.clock_ticks
    second = simulator(tmp_path)
    assert second.scene.config == first.scene.config
    assert second.scene.simulation.state_hash() == first.scene.simulation.state_hash()
    assert second.scene.episode > first.scene.episode
    assert second.clock_ticks > told_ticks
    assert second.playing


def test_a_stop_and_a_pause_outlive_two_kills_in_a_row(tmp_path):
    first = simulator(tmp_path)
    load_scenario("corridor").start(first)
    first.play(0.0)
    first.latch(True)
    first.pause()
    simulator(tmp_path)
    third = simulator(tmp_path)
    assert (third.emergency_stop, third.playing) == (True, False)
    assert third.scene.arbiters[0].emergency_stop


def test_the_notes_of_version_1_open_and_a_damaged_one_is_refused(tmp_path):
    shutil.copytree(SAMPLES, folder := tmp_path / "notes")
    runtime = simulator(folder)
    assert runtime.emergency_stop
    assert runtime.scene.config == load_scenario("corridor").config
    (folder / "runtime.json").write_text('{"version": 1, "note": {"emergency_st')
    with pytest.raises(InputError, match=r"runtime\.json cannot be read"):
        simulator(folder)
