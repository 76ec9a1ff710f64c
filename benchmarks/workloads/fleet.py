"""Control cycles, plans and whole queues of jobs, in generated garages."""

import json
import tempfile
import time
from pathlib import Path

from benchmarks.brief import IS_BRIEF, sized
from benchmarks.workloads.garages import generated_garage
from uavsim.control.fleet.legs import Goto
from uavsim.control.fleet.mission import MissionStep
from uavsim.control.fleet.status import MOVING
from uavsim.parking.cycle import LocalFleet
from uavsim.parking.participant import FleetParticipant
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime, finish
from uavsim.scenario.runtime.headless import metrics

_LARGE = sized({"aisles": 5, "row": 20}, {"aisles": 1, "row": 4})  # 200 bays
_MEDIUM = sized({"aisles": 2, "row": 10}, _LARGE)  # 40 bays
_JOBS = sized(20, 1)
_TICKS_A_SECOND = 100


def _started(document: dict) -> tuple[Runtime, FleetParticipant]:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "garage.json")).write_text(json.dumps(document))
        load_scenario(str(path)).start(runtime := Runtime())
    return runtime, runtime.scene.participants.find(FleetParticipant)


def _is_cut(runtime: Runtime) -> bool:
    return IS_BRIEF and runtime.scene.tick >= 3 * _TICKS_A_SECOND


def _timed(runtime: Runtime, fleet: LocalFleet, until) -> list[float]:
    """Milliseconds of each cycle: the estimators, the scans, the planner and the coordinator."""
    times_ms, answer = [], fleet.answer

    def timed_answer(question):
        start_s = time.process_time()
        outputs = answer(question)
        times_ms.append(1000 * (time.process_time() - start_s))
        return outputs

    fleet.answer, fleet.watchers = timed_answer, []
    while not until():
        finish(runtime.scene.advance(_TICKS_A_SECOND))
    return times_ms


def job_cycle_times_ms() -> list[float]:
    """Of four robots through one whole job in a garage of 40 bays."""
    runtime, fleet = _started(generated_garage(1, jobs=1, robots=4, **_MEDIUM))
    jobs = fleet.local.keeper.jobs
    times_ms = _timed(
        runtime, fleet.local, lambda: _is_cut(runtime) or not jobs.statuses[0].is_open
    )
    if (job := jobs.statuses[0]).phase != sized("completed", "running"):
        raise RuntimeError(job.reason)
    return times_ms


def path_cycle_times_ms(length_m: float) -> list[float]:
    """Of four robots in the first 12 s of one long path."""
    config = load_scenario("parking-fleet-four").config
    mission = (MissionStep("drive", length_m, length_m / 10, speed_mps=0.8),)
    fleet = config.sections["fleet"]._replace(mission=mission)
    runtime = Runtime()
    runtime.reset(config._replace(agents=config.agents[:4]).with_section("fleet", fleet))
    local = runtime.scene.participants.find(FleetParticipant).local
    times_ms = _timed(runtime, local, lambda: runtime.scene.tick >= sized(12, 5) * _TICKS_A_SECOND)
    if local.coordinator.status.phase != MOVING:
        raise RuntimeError(f"the fleet did not keep moving: {local.coordinator.status.reason}")
    return times_ms


def plan_times_s() -> list[float]:
    """Of a loaded route for each of 20 jobs in a garage of 200 bays."""
    _, fleet = _started(generated_garage(1, jobs=_JOBS, **_LARGE))
    coordinator, times_s = fleet.local.coordinator, []
    routing, bays, coordinator.body.is_loaded = (
        coordinator.valet.routing,
        coordinator.site.bays,
        True,
    )
    arc = coordinator.planner.quarter_arc(MissionStep("move", speed_mps=0.8))
    for source, target in (map(bays.find, job) for job in fleet.config.jobs):
        start_s = time.process_time()
        routing.ask(source.pose_in_world, Goto(target.pose_in_world), arc, 0.0, is_detour=False)
        while not (answer := routing.answer()):
            pass
        times_s.append(time.process_time() - start_s)
        if not answer.route:
            raise RuntimeError(f"no route from {source.id} to {target.id}")
    return times_s


def queue_time_s(seed: int, fleets: int) -> float:
    """The simulated time in which the fleets do 20 jobs in a garage of 40 bays."""
    runtime, fleet = _started(generated_garage(seed, jobs=_JOBS, fleets=fleets, **_MEDIUM))
    jobs = fleet.local.keeper.jobs
    while jobs.is_busy and any(job.is_open for job in jobs.statuses) and not _is_cut(runtime):
        finish(runtime.scene.advance(_TICKS_A_SECOND))
    results = metrics(runtime.scene)
    if results["collisions"] or not (results["completed"] or IS_BRIEF):
        raise RuntimeError([job for job in results["jobs"] if job["outcome"] != "completed"])
    return results["sim_time_s"]
