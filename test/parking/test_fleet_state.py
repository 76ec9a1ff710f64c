"""A coordinator or an estimator that is saved and loaded goes on exactly."""

import math

import pytest

from support.participants import fleet_of
from support.resuming import assert_resumes, recorded
from uavsim.control.fleet.mission import FleetConfig, MemberConfig, MissionStep
from uavsim.control.fleet.status import COMPLETED
from uavsim.control.params import ControlParams
from uavsim.control.tracking.core import PathTrackingCore
from uavsim.control.trajectory_factory import line
from uavsim.estimation.estimator import StateEstimator
from uavsim.estimation.params import EstimationParams
from uavsim.files.object_state import load_objects, save_objects
from uavsim.geometry.planar import Pose2D
from uavsim.parking.mission_keeper import MissionKeeper
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime

SCENE = """
world: {trackId: track.parking_garage.v1}
agents:
  vehicles:
    - {agentId: front, vehicleId: vehicle.parking_robot.v1}
    - {agentId: rear, vehicleId: vehicle.parking_robot.v1}
fleet:
  members: [{agentId: front, aheadM: 1.375}, {agentId: rear, aheadM: -1.375}]
  start: {position: [-8, 0], yawDeg: 90}
  mission:
    - drive: {lengthM: 0.5}
    - spin: {turnDeg: 10}
    - release
    - spin: {turnDeg: -10, feedback: wheels}
    - drive: {lengthM: 0.5, speedMps: -0.5}
"""
PACKAGES = ("uavsim.control", "uavsim.estimation", "uavsim.geometry")
MEMBERS = (MemberConfig("front", Pose2D(1.375)), MemberConfig("rear", Pose2D(-1.375)))
MISSION = (
    MissionStep("drive", 0.5),
    MissionStep("spin", turn_rad=math.radians(10)),
    MissionStep("release"),
    MissionStep("spin", turn_rad=math.radians(-10), wheels_only=True),
    MissionStep("drive", 0.5, speed_mps=-0.5),
)


@pytest.fixture(scope="module")
def cycles(tmp_path_factory):
    (path := tmp_path_factory.mktemp("fleet") / "scene.yaml").write_text(SCENE)
    (calls,) = recorded(MissionKeeper, "update", path, 34, fleet__repeat=True).values()
    config = FleetConfig(MEMBERS, Pose2D(-8.0, 0.0, 0.0), MISSION, {"fleet.repeat": "true"})
    return config, calls


def ask(keeper, question):
    answer = question(keeper) if callable(question) else keeper.update(*question)
    fleets = [(one.status, one.amount, one.rounds) for one in keeper.coordinators]
    return answer, fleets, keeper.jobs.statuses


def test_a_repeating_mission_goes_on(cycles):
    config, calls = cycles
    assert assert_resumes(lambda: MissionKeeper(config), ask, calls, 40).coordinator.rounds


@pytest.mark.parametrize("has_own", [False, True])
def test_a_mission_from_a_goal_goes_on(cycles, has_own):
    config, calls = cycles
    own = config._replace(mission=(MissionStep("clamp"),) if has_own else ())

    def goal(keeper):
        keeper.coordinator.cancel()
        keeper.coordinator.start(config.mission, config.start_in_world)

    keeper = assert_resumes(lambda: MissionKeeper(own), ask, [goal, *calls], 20)
    assert keeper.coordinator.status.phase == COMPLETED


def test_fleets_go_on_with_their_jobs_also_from_the_middle_of_a_search():
    ((live, calls),) = recorded(MissionKeeper, "update", "parking-valet", 50).items()
    load_scenario("parking-valet").start(runtime := Runtime())
    setup, planning = fleet_of(runtime.scene).setup, range(65, 140, 9)
    keeper = assert_resumes(lambda: MissionKeeper(live.config, setup), ask, calls, 25, planning)
    assert [one.body.is_loaded for one in keeper.coordinators] == [True, False]


@pytest.mark.parametrize(
    "faults",
    [
        {"jump_at_s": 4, "jump_m": 0.3, "outlier_at_s": 2, "dropout_at_s": 7, "dropout_for_s": 0.5},
        {"freeze_at_s": 3, "freeze_for_s": 2, "dropout_share": 0.2},
    ],
)
def test_an_estimator_goes_on_through_faults(faults):
    settings = {f"detour__{key}": value for key, value in faults.items()}
    (calls,) = recorded(StateEstimator, "update", "parking-single", 10, **settings).values()
    params = EstimationParams.parse({})
    assert_resumes(lambda: StateEstimator(params), lambda one, call: one.update(*call), calls, 12)


class OwnController:
    def __init__(self):
        self.estimator = StateEstimator(EstimationParams.parse({}))
        self.core = PathTrackingCore(params := ControlParams.parse({}))
        self.core.start(line(Pose2D(-8.0), 6.0, speed_mps=0.5, params=params))

    def control(self, call):
        state = self.estimator.update(*call).state
        return self.core.compute(state.pose_in_world, state.twist_in_body, True, 0.02)

    def save(self):
        return save_objects({"controller": self}, allowed=PACKAGES)

    def load(self, saved):
        load_objects({"controller": self}, saved, allowed=PACKAGES)


def test_a_controller_made_of_the_shipped_parts_goes_on():
    (calls,) = recorded(StateEstimator, "update", "parking-single", 2).values()
    assert_resumes(OwnController, OwnController.control, calls, 3)
