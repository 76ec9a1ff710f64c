"""What the Fleet page says of a parked car, against the run's own score."""

import re

import pytest

from uavsim.console.fleet.results import Truth, parked_cars
from uavsim.parking.operations import look_at_garage
from uavsim.parking.participant import FleetParticipant
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime, finish


def test_a_completed_job_gives_its_cars_true_error():
    load_scenario("parking-valet").start(runtime := Runtime())
    while not any(job.phase == "completed" for job in look_at_garage(runtime).jobs):
        finish(runtime.run_ticks(200, 0.0))
    truth = Truth.of(runtime.scenery(), runtime.world_state())
    ((job_id, words),) = parked_cars(look_at_garage(runtime), truth).items()
    scored = runtime.scene.participants.find(FleetParticipant).metrics()["jobs"][job_id - 1]
    off_mm, off_deg = map(float, re.findall(r"[\d.]+", words))
    assert off_mm == pytest.approx(1000 * scored["car_position_error_m"], abs=1)
    assert off_deg == pytest.approx(scored["car_heading_error_deg"], abs=0.02)
