"""Answering the runtime's questions to the autopilot, in one process and in the node alike."""

from typing import Any, NamedTuple

import numpy as np

from uavsim.autopilot.compatibility import SIMULATION, Vehicle, require_compatible
from uavsim.autopilot.images import Pixels
from uavsim.autopilot.models import open_policy
from uavsim.autopilot.params import AutopilotParams
from uavsim.autopilot.pilot import Pilot
from uavsim.autopilot.status import PilotStatus
from uavsim.errors import describe
from uavsim.files.object_state import Json, load_state, refusing_damage, save_state
from uavsim.sim.command import Values
from uavsim.sim.config import Settings
from uavsim.sim.records import TICKS_PER_S
from uavsim.sim.reports import Frame

VEHICLE_ID_KEY = "vehicle.id"  # among a run's settings, where the runtime puts it
_NEXT_EPISODE = -1  # whichever the next question names
_STORED_CLASSES = ("uavsim.autopilot",)


class AutopilotInput(NamedTuple):
    """One step's question. It says all about its run, so a node may start late."""

    episode: int
    agent_id: str
    run: int
    tick: int
    settings: Settings
    telemetry: Values
    frame: Frame | None  # RGB24


class AutopilotOutput(NamedTuple):
    """One step's answer. While the status is running, its throttle and steer are the command."""

    episode: int
    agent_id: str
    run: int
    tick: int
    status: PilotStatus


class RunStarts(NamedTuple):
    episode: int
    runs: dict[str, tuple[int, int]]  # by agent: the last run, and its first tick


class AutopilotHost:
    """Keeps a `Pilot` for each agent that the autopilot drives."""

    def __init__(self, starts: RunStarts | None = None) -> None:
        """`starts` are those of a host whose runs this one goes on with."""
        self.starts = starts or RunStarts(0, {})
        self._pilots: dict[str, tuple[Pilot | None, AutopilotOutput]] = {}

    def answer(self, inputs: AutopilotInput) -> AutopilotOutput:
        """A repeated question gets the same answer. A failure ends the run."""
        if self.starts.episode == _NEXT_EPISODE:
            self._renumber(inputs.episode)
        pilot, last = self._pilots.get(inputs.agent_id, (None, None))
        if last and last.episode != inputs.episode:
            self._pilots.clear()
        if not last or (last.episode, last.run) != (inputs.episode, inputs.run):
            pilot = None
        elif inputs.tick <= last.tick or not last.status.is_running:
            return last._replace(tick=inputs.tick)
        try:
            pilot = pilot or self._take_up(inputs)
            pilot.step(inputs.tick / TICKS_PER_S, _pixels(inputs.frame), inputs.telemetry)
            status = pilot.status
        except Exception as error:
            status = PilotStatus(last_error=describe(error), stop_reason="error")
        output = AutopilotOutput(*inputs[:4], status)
        self._pilots[inputs.agent_id] = (pilot, output)
        return output

    @property
    def last_outputs(self) -> list[AutopilotOutput]:
        return [output for _, output in self._pilots.values()]

    def save(self) -> Json:
        """Every run, for a snapshot. It names each model by its id, and does not hold it."""
        models = {
            agent_id: {
                "id": pilot.status.model_id,
                "params": pilot.params.model_dump(by_alias=True),
            }
            for agent_id, (pilot, _) in self._pilots.items()
            if pilot
        }
        return {"models": models, "state": save_state(self, allowed=_STORED_CLASSES)}

    def load(self, saved: Json, episode: int = _NEXT_EPISODE) -> None:
        """Take up what `save` returned, under `episode`, or else under the next question's."""
        with refusing_damage():
            pilots: dict[str, Any] = {}
            for agent_id, model in saved["models"].items():
                policy, model_id = open_policy(model["id"])
                params = AutopilotParams.model_validate(model["params"])
                pilots[agent_id] = (Pilot(policy, params, model_id), None)
            self._pilots = pilots
            load_state(self, saved["state"], allowed=_STORED_CLASSES)
            self._renumber(episode)

    def _renumber(self, episode: int) -> None:
        self.starts = self.starts._replace(episode=episode)
        self._pilots = {
            agent_id: (pilot, last._replace(episode=episode))
            for agent_id, (pilot, last) in self._pilots.items()
        }

    def _take_up(self, inputs: AutopilotInput) -> Pilot:
        runs = self.starts.runs if self.starts.episode == inputs.episode else {}
        pilot, (run, first_tick) = new_pilot(inputs.settings), runs.get(inputs.agent_id, (-1, 0))
        if run == inputs.run:
            pilot.skip_to((inputs.tick - first_tick) / TICKS_PER_S)
        else:
            runs = {**runs, inputs.agent_id: (inputs.run, inputs.tick)}
            self.starts = RunStarts(inputs.episode, runs)
        return pilot


def new_pilot(settings: Settings, vehicle: Vehicle | None = None) -> Pilot:
    """By default for the simulated vehicle that the settings name."""
    params = AutopilotParams.parse(settings)
    policy, model_id = open_policy(params.model)
    vehicle = vehicle or Vehicle(SIMULATION, settings.get(VEHICLE_ID_KEY, ""))
    require_compatible(params.model or model_id, policy.metadata.compatibility, vehicle)
    return Pilot(policy, params, model_id)


def _pixels(frame: Frame | None) -> Pixels | None:
    if frame is None:
        return None
    return np.frombuffer(frame.data, np.uint8).reshape(frame.height, frame.width, 3)
