"""`rusim run --report`: a run's metrics and, for a fleet or traffic, tables and plots."""

import json
from pathlib import Path
from typing import Any

from uavsim.behavior.participant import BehaviorParticipant
from uavsim.errors import InputError, file_errors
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


class Report:
    """Make it before the run, so that a bad folder costs no waiting."""

    def __init__(self, scene: Scene, folder: Path) -> None:
        self._scene, self._folder = scene, folder
        self._samples: list[tuple[Cycle, Truth]] = []
        with file_errors(folder):
            folder.mkdir(parents=True, exist_ok=True)
            if taken := [path for name in (*_FILES, *FILES) for path in folder.glob(name)]:
                raise InputError(f"{folder}: already holds {taken[0].name}; name another folder")
            behavior = scene.participants.find(BehaviorParticipant)
            self._traffic = TrafficReport(scene, behavior, folder) if behavior else None
        fleet = scene.participants.find(FleetParticipant)
        self._score = fleet.score if fleet else None
        if fleet and fleet.local:
            fleet.local.watchers.append(self._keep)

    def _keep(self, cycle: Cycle) -> None:
        assert self._score
        if len(self._samples) * len(cycle.states) >= MOST_ROWS:
            raise InputError(
                f"a report holds at most {MOST_ROWS} rows; set a shorter sim.duration_s"
            )
        self._samples.append((cycle, self._score.truth))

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
            if score := self._score:
                from uavsim.recording import fleet_report

                write_table(table, (row for sample in self._samples for row in rows_of(*sample)))
                layout = self._scene.simulation.specs[0].layout
                fleet_report.plot_path(self._samples, score.plan, layout, path)
                fleet_report.plot_errors(self._samples, errors)
                fleet_report.plot_estimators(self._samples, estimator)
        return results
