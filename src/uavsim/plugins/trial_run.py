"""Driving a plugin, and holding what it does against its contract."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jsonschema
import referencing
import referencing.exceptions

from uavsim.contract.catalog import contract
from uavsim.contract.results import step_result
from uavsim.errors import describe
from uavsim.geometry.pose import Twist
from uavsim.plugins.error_wrapping import Plugin
from uavsim.plugins.source import PluginSource
from uavsim.scenario.runtime.core import Runtime
from uavsim.scenario.runtime.scheduler import finish
from uavsim.sim.catalog import Catalog
from uavsim.sim.command import STOP, Command, Order
from uavsim.sim.config import SceneConfig
from uavsim.sim.descriptors import CAMERA, TrackDescriptor, VehicleDescriptor
from uavsim.sim.randomness import Randomisation
from uavsim.sim.reports import StepReport, VehicleState
from uavsim.sim.settings import Flags
from uavsim.sim.tracks.custom import CUSTOM

_STEP_S = 0.5
_STILL_MPS = 0.02
_SPEED_MARGIN = 1.1
_LONGEST_STOP_STEPS = 120


class Check(NamedTuple):
    name: str
    problem: str = ""  # blank if it passed


class _Bench:
    def __init__(self, plugin: Plugin, config: SceneConfig) -> None:
        self.runtime = Runtime(Catalog([plugin]))
        self._config = config._replace(time_scale=1.0, flags={"sim.step_s": str(_STEP_S)})
        self.reports: list[StepReport] = []

    def reset(self, seed: int = 1) -> None:
        self.reports.append(self.runtime.reset(self._config._replace(seed=seed)))

    def drive(self, command: Command, steps: int = 1) -> VehicleState:
        for _ in range(steps):
            self.reports.append(finish(self.runtime.step([Order(command)], 0.0)))
        return self.reports[-1].agents[0].state

    def outcome(self) -> str:
        state = self.drive(Command(throttle=0.7, steer=0.3), 2)
        return repr((state, self.reports[-1].info["state_hash"]))


def try_out(plugin: Plugin, source: PluginSource) -> list[Check]:
    """A failure in the plugin's code ends the trial, as its last check."""
    checks: list[Check] = []
    try:
        if isinstance(plugin, VehicleDescriptor):
            trial = _try_vehicle(plugin, source)
        else:
            trial = _try_track(plugin)
        for check in trial:
            checks.append(check)
    except Exception as error:
        checks.append(Check("runs without an error", describe(error)))
    return checks


def _check(name: str, passed: object, problem: str) -> Check:
    return Check(name, "" if passed else problem)


def _try_vehicle(vehicle: VehicleDescriptor, source: PluginSource) -> Iterator[Check]:
    bench = _Bench(vehicle, SceneConfig(track_id=CUSTOM.id, vehicle_id=vehicle.id))
    yield from _motion(bench, vehicle)
    bench.drive(Command(extensions={channel.id: channel.min for channel in vehicle.channels}))
    bench.drive(Command(extensions={channel.id: channel.max for channel in vehicle.channels}))
    yield from _keeps_contract(bench, vehicle, source)
    yield from _repeats(bench)


def _motion(bench: _Bench, vehicle: VehicleDescriptor) -> Iterator[Check]:
    top_mps, top_radps = vehicle.agility[:2]
    bench.reset()
    speed_mps = bench.drive(Command(throttle=1.0), 6).speed_mps
    yield _check("moves at full throttle", speed_mps > 0, "it stood still")
    problem = f"it reached {speed_mps:.2f} m/s, and agility.topSpeedMps is {top_mps:g}"
    yield _check("keeps to its top speed", speed_mps <= _SPEED_MARGIN * top_mps, problem)
    stops = any(bench.drive(STOP).speed_mps < _STILL_MPS for _ in range(_LONGEST_STOP_STEPS))
    yield _check("stops when told to", stops, "it still moved a minute after a zero twist")
    bench.reset()
    asked_mps = min(top_mps / 2, 1.0)
    asked_radps = min(top_radps / 4, asked_mps / max(2 * vehicle.agility.turning_radius_m, 1e-9))
    state = bench.drive(Command(twist=Twist(asked_mps, 0.0, 0.0, asked_radps)), 12)
    speed_mps, turn_radps = state.speed_mps, state.spin_radps[2]
    yield _check(
        "obeys a twist",
        abs(speed_mps / asked_mps - 1) < 0.25 and abs(turn_radps / asked_radps - 1) < 0.25,
        f"asked for {asked_mps:.2f} m/s and {asked_radps:.2f} rad/s to the left, "
        f"it made {speed_mps:.2f} and {turn_radps:.2f}",
    )


def _keeps_contract(
    bench: _Bench, vehicle: VehicleDescriptor, source: PluginSource
) -> Iterator[Check]:
    entry, declared = vehicle.entry(), source.contract
    agents = [report.agents[0] for report in bench.reports]
    keys = {key for agent in agents for key in agent.state.telemetry}
    silent = [key for key in entry.telemetry_keys if key not in keys]
    if source.descriptor.class_name:
        silent += [
            sensor.id
            for sensor in vehicle.sensors
            if not any(f"{key}.".startswith(f"{sensor.id}.") for key in keys)
        ]
    problem = f"its telemetry never held {', '.join(dict.fromkeys(silent))}"
    yield _check("reports every sensor", not silent, problem)

    served = {
        *((one.id, *one.shape) for one in entry.sensors),
        *((one.id, one.min, one.max) for one in entry.actuators),
    }
    promised = [
        *((one.id, *one.shape) for one in declared.sensors),
        *((one.id, one.min, one.max) for one in declared.actuators),
    ]
    wrong = ", ".join(str(one[0]) for one in promised if one not in served)
    problem = f"its model has no {wrong} of that shape or range"
    yield _check("has what its contract lists", not wrong, problem)
    if vehicle.camera:
        blind = any(not (agent.percepts and agent.percepts.frame) for agent in agents)
        yield _check("gives pictures", not blind, f"{CAMERA.id} gave no frame")

    device = contract(bench.runtime.catalog.listing())["availableVehicles"][-1]
    states = [step_result(report)["state"] for report in bench.reports]
    yield Check("states fit its schema", _misfit(device["observationSchemaJson"], states))
    idle = {"throttle": 0.0, "steer": 0.0, "brake": 0.0, "extensions": []}
    yield Check("an idle command fits its schema", _misfit(device["actionSchemaJson"], [idle]))


def _misfit(schema: str, values: Sequence[Any]) -> str:
    # With an empty registry, a `$ref` is never fetched from the network.
    validator = jsonschema.Draft202012Validator(json.loads(schema), registry=referencing.Registry())
    try:
        for value in values:
            validator.validate(value)
    except jsonschema.ValidationError as error:
        return f"{error.json_path}: {error.message[:200]}"
    except referencing.exceptions.Unresolvable as error:
        return f"the schema refers to {error.ref}, which is not in it"
    return ""


def _repeats(bench: _Bench) -> Iterator[Check]:
    bench.reset()
    first, snapshot, later = bench.outcome(), bench.runtime.snapshot(), bench.outcome()
    bench.reset()
    problem = "two runs differed; draw all randomness from the seed"
    yield _check("repeats with the same seed", bench.outcome() == first, problem)
    bench.runtime.restore(snapshot)
    yield _check("goes on from a snapshot", bench.outcome() == later, "it went on differently")


def _try_track(track: TrackDescriptor) -> Iterator[Check]:
    randomisation: Randomisation = Flags.parse({}).randomisation

    def built(seed: int) -> tuple[object, ...]:
        layout = track.track(track.params.parse({}), randomisation).reset_track(seed)
        tables = (layout.boxes, layout.faces, layout.centre_lines_m)
        return (*(table.tobytes() for table in tables), layout.spawn, layout.route)

    problem = "two layouts differed; draw all randomness from the seed"
    yield _check("the same seed gives the same layout", built(1) == built(1), problem)
    bench, stuck = _Bench(track, SceneConfig(track_id=track.id)), []
    for seed in range(3):
        bench.reset(seed)
        start = bench.reports[-1].agents[0].state.pose
        if bench.drive(Command(throttle=0.3)).pose[:2] == start[:2]:
            stuck.append(seed)
    yield _check("a robot drives off its spawn", not stuck, f"it was stuck with seeds {stuck}")
    yield from _repeats(bench)
