"""`rusim run --report`: a run's metrics and, for a fleet or traffic, tables and plots."""

import itertools
import json
from pathlib import Path
from typing import Any

from uavsim.behavior.participant import BehaviorParticipant
from uavsim.errors import InputError, file_errors
from uavsim.estimation.params import EstimationParams
from uavsim.files.storage import write_whole
from uavsim.parking.cycle import Cycle
from uavsim.parking.participant import FleetParticipant
from uavsim.parking.score import Truth
from uavsim.recording.experiment import rows_of
from uavsim.recording.tables import MOST_ROWS, write_table
from uavsim.recording.traffic_report import FILES, TrafficReport, comparison
from uavsim.scenario.runtime.headless import metrics
from uavsim.scenario.runtime.scene import Scene

_FILES = ("metrics.json", "experiment.csv", "path.png", "errors.png", "estimator.png")
_OF_OTHER_FLEETS = ("errors-*.png", "estimator-*.png")


class Report:
    """Make it before the run, so that a bad folder costs no waiting."""

    def __init__(self, scene: Scene, folder: Path) -> None:
        self._scene, self._folder = scene, folder
        with file_errors(folder):
            folder.mkdir(parents=True, exist_ok=True)
            if taken := [
                path for name in (*_FILES, *_OF_OTHER_FLEETS, *FILES) for path in folder.glob(name)
            ]:
                raise InputError(f"{folder}: already holds {taken[0].name}; name another folder")
            behavior = scene.participants.find(BehaviorParticipant)
            self._traffic = TrafficReport(scene, behavior, folder) if behavior else None
        fleet = scene.participants.find(FleetParticipant)
        self._scores = fleet.scores if fleet else []
        self._samples: dict[str, list[tuple[Cycle, Truth]]] = {}  # by fleet
        self._rows, self._settings = 0, ""
        if fleet and fleet.local:
            self._settings = EstimationParams.parse(fleet.local.estimators.config.params).as_words()
            fleet.local.watchers.append(self._keep)

    def _keep(self, cycle: Cycle) -> None:
        if self._rows >= MOST_ROWS:
            raise InputError(
                f"a report holds at most {MOST_ROWS} rows; set a shorter sim.duration_s"
            )
        self._rows += len(cycle.states)
        for score in self._scores:
            fleet = score.coordinator
            own = cycle._replace(
                status=fleet.status,
                true_poses={name: cycle.true_poses[name] for name in fleet.body.names},
                states={name: cycle.states[name]._replace(scan=None) for name in fleet.body.names},
                sensors={
                    name: cycle.sensors[name]._replace(scan=None) for name in fleet.body.names
                },
            )
            self._samples.setdefault(fleet.name, []).append((own, score.truth))

    def close(self) -> None:
        if self._traffic:
            self._traffic.close()

    def write(self, results: dict[str, Any], unattacked: Scene | None = None) -> dict[str, Any]:
        """Return `results` with what the report adds. `unattacked` has run to its end."""
        if unattacked:
            results = {**results, "comparison": comparison(results, metrics(unattacked))}
        if self._traffic and (left_out := self._traffic.rows_left_out()):
            results = {**results, "rows_left_out": left_out}
        summary, table, path, errors, estimator = (self._folder / name for name in _FILES)
        with file_errors(self._folder):
            write_whole(summary, json.dumps(results, indent=2).encode() + b"\n")
            if self._traffic:
                self._traffic.write(unattacked)
            if self._samples:
                from uavsim.recording import fleet_report

                samples = itertools.chain.from_iterable(zip(*self._samples.values(), strict=True))
                write_table(
                    table,
                    (
                        row
                        for cycle, truth in samples
                        for row in rows_of(cycle, truth, self._settings)
                    ),
                )
                plan = [planned for score in self._scores for planned in score.plan]
                fleet_report.plot_path(
                    self._samples, plan, self._scene.simulation.specs[0].layout, path
                )
                for index, (name, own) in enumerate(self._samples.items()):
                    suffix = f"-{name}" * bool(index)
                    fleet_report.plot_errors(own, errors.with_stem(errors.stem + suffix))
                    fleet_report.plot_estimators(own, estimator.with_stem(estimator.stem + suffix))
        return results
