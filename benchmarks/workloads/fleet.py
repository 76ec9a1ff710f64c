"""A four-robot control cycle: four estimators and the coordinator, fed a recorded run."""

import time

from uavsim.control.fleet.coordinator import Coordinator
from uavsim.control.fleet.mission import MissionStep
from uavsim.control.fleet.status import MOVING
from uavsim.estimation.estimator import StateEstimator
from uavsim.estimation.params import EstimationParams
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime, finish

_CYCLES = 600  # 12 s, most of it at full speed
_TICKS_A_CYCLE = 2


def _record(length_m: float):
    config = load_scenario("parking-fleet-four").config
    mission = (MissionStep("drive", length_m, length_m / 10, speed_mps=0.8),)
    robots = config.agents[:4]
    runtime = Runtime()
    runtime.reset(
        config._replace(agents=robots).with_section(
            "fleet", config.sections["fleet"]._replace(mission=mission)
        )
    )
    scene, cycles = runtime.scene, []
    for _ in range(_CYCLES):
        cycles.append(
            {agent.agent_id: scene.simulation.member_sensors(agent.index) for agent in scene.agents}
        )
        finish(scene.advance(_TICKS_A_CYCLE))
    return scene.config.sections["fleet"], cycles


def cycle_times_ms(length_m: float) -> list[float]:
    """Of each cycle in which the fleet moves. Planning comes before the first, and is left out."""
    fleet, cycles = _record(length_m)
    times_ms = []
    for _ in range(5):
        coordinator = Coordinator(fleet)
        estimators = {name: StateEstimator(EstimationParams.parse({})) for name, _ in fleet.members}
        for number, sensors in enumerate(cycles):
            start_s = time.perf_counter()
            states = {name: estimators[name].update(one) for name, one in sensors.items()}
            coordinator.update(number * _TICKS_A_CYCLE / 100, states)
            if coordinator.status.phase == MOVING:
                times_ms.append(1000 * (time.perf_counter() - start_s))
        if coordinator.status.phase != MOVING:
            raise RuntimeError(f"the fleet did not keep moving: {coordinator.status.reason}")
    return times_ms
