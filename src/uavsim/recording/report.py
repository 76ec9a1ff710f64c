"""`rusim run --report`: a folder with a run's metrics and, for a fleet, its table and plots."""

import json
from pathlib import Path
from typing import Any

from uavsim.errors import InputError
from uavsim.recording.experiment import rows_of, write_table
from uavsim.scenario.fleet import Cycle
from uavsim.scenario.fleet_score import Truth
from uavsim.scenario.scene import Scene

MOST_ROWS = 1_000_000
_FILES = ("metrics.json", "experiment.csv", "path.png", "errors.png", "estimator.png")


class Report:
    """Make it before the run, so that a bad folder costs no waiting."""

    def __init__(self, scene: Scene, folder: Path) -> None:
        self._scene, self._folder = scene, folder
        self._samples: list[tuple[Cycle, Truth]] = []
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{folder}: {error.strerror}") from None
        if taken := [name for name in _FILES if (folder / name).exists()]:
            raise InputError(f"{folder}: already holds {taken[0]}; name another folder")
        if scene.drivers.local_fleet:
            scene.drivers.local_fleet.watchers.append(self._keep)

    def _keep(self, cycle: Cycle) -> None:
        assert self._scene.score
        if len(self._samples) * len(cycle.states) >= MOST_ROWS:
            raise InputError(
                f"a report holds at most {MOST_ROWS} rows; set a shorter sim.duration_s"
            )
        self._samples.append((cycle, self._scene.score.truth))

    def write(self, metrics: dict[str, Any]) -> None:
        summary, table, path, errors, estimator = (self._folder / name for name in _FILES)
        try:
            summary.write_text(json.dumps(metrics, indent=2) + "\n", encoding="utf-8")
            if score := self._scene.score:
                from uavsim.recording import fleet_report

                write_table(table, (row for sample in self._samples for row in rows_of(*sample)))
                fleet_report.plot_path(
                    self._samples, score.plan, self._scene.simulation.specs[0].layout, path
                )
                fleet_report.plot_errors(self._samples, errors)
                fleet_report.plot_estimators(self._samples, estimator)
        except OSError as error:
            raise InputError(f"{self._folder}: {error.strerror}") from None
