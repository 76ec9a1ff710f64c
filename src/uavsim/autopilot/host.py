"""Answering the runtime's questions to the autopilot, in one process and in the node alike."""

from typing import NamedTuple

import numpy as np

from uavsim.autopilot.compatibility import SIMULATION, Vehicle, require_compatible
from uavsim.autopilot.images import Pixels
from uavsim.autopilot.models import open_policy
from uavsim.autopilot.offer import Tensor, require_offered
from uavsim.autopilot.params import AutopilotParams
from uavsim.autopilot.pilot import Pilot
from uavsim.autopilot.status import PilotStatus
from uavsim.errors import describe
from uavsim.files.object_state import Json, load_state, refusing_damage, save_state
from uavsim.sim.command import STOP, Command, Values
from uavsim.sim.config import Settings
from uavsim.sim.records import TICKS_PER_S
from uavsim.sim.reports import Frame

VEHICLE_ID_KEY = "vehicle.id"  # among a run's settings, where the runtime puts it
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
    observations: tuple[Tensor, ...] = ()


class AutopilotOutput(NamedTuple):
    """One step's answer. The command holds only while the status is running."""

    episode: int
    agent_id: str
    run: int
    tick: int
    status: PilotStatus
    command: Command = STOP


class Progress(NamedTuple):
    """The last answer for an agent."""

    run: int
    tick: int
    status: PilotStatus


class AutopilotHost:
    """Keeps a `Pilot` for each agent that the autopilot drives, through one episode."""

    unsaved = ("_pilots",)

    def __init__(self) -> None:
        self.runs: dict[str, Progress] = {}
        self._pilots: dict[str, Pilot] = {}

    def answer(self, inputs: AutopilotInput) -> AutopilotOutput:
        """A repeated question gets the same answer. A failure ends the run."""
        agent_id, last = inputs.agent_id, self.runs.get(inputs.agent_id)
        if not last or last.run != inputs.run:
            last = None
            self._pilots.pop(agent_id, None)
        elif inputs.tick <= last.tick or not last.status.is_running:
            return self._output(inputs, last.status)
        try:
            if not (pilot := self._pilots.get(agent_id)):
                pilot = self._pilots[agent_id] = new_pilot(inputs.settings)
                if last:
                    pilot.skip_to(last.status.elapsed_s + (inputs.tick - last.tick) / TICKS_PER_S)
            observations = {tensor.name: tensor.values for tensor in inputs.observations}
            time_s, rgb = inputs.tick / TICKS_PER_S, _pixels(inputs.frame)
            pilot.step(time_s, rgb, inputs.telemetry, observations=observations)
            status = pilot.status
        except Exception as error:
            status = PilotStatus(last_error=describe(error), stop_reason="error")
        self.runs[agent_id] = Progress(inputs.run, inputs.tick, status)
        return self._output(inputs, status)

    def _output(self, inputs: AutopilotInput, status: PilotStatus) -> AutopilotOutput:
        pilot = self._pilots.get(inputs.agent_id)
        return AutopilotOutput(*inputs[:4], status, pilot.command if pilot else STOP)

    def save(self) -> Json:
        """Every run. It names each model by its id, and does not hold it."""
        pilots = {
            agent_id: {
                "model": pilot.status.model_id,
                "params": pilot.given_params.model_dump(by_alias=True, exclude_unset=True),
                "state": save_state(pilot, allowed=_STORED_CLASSES),
            }
            for agent_id, pilot in self._pilots.items()
        }
        return {"pilots": pilots, "state": save_state(self, allowed=_STORED_CLASSES)}

    def load(self, saved: Json) -> None:
        """Take up what `save` returned, in a new host."""
        with refusing_damage():
            load_state(self, saved["state"], allowed=_STORED_CLASSES)
            for agent_id, one in saved["pilots"].items():
                policy, model_id = open_policy(one["model"])
                params = AutopilotParams.model_validate(one["params"])
                pilot = self._pilots[agent_id] = Pilot(policy, params, model_id)
                load_state(pilot, one["state"], allowed=_STORED_CLASSES)

    def rejoin(self, saved: Json) -> None:
        """Load an old state without its pilots, whose frames and speeds are stale.

        Each run keeps its time limit, and one that has ended stays so.
        """
        self.load(saved | {"pilots": {}})


def new_pilot(settings: Settings, vehicle: Vehicle | None = None) -> Pilot:
    """By default for the simulated vehicle that the settings name."""
    params = AutopilotParams.parse(settings)
    policy, model_id = open_policy(params.model)
    vehicle = vehicle or Vehicle(SIMULATION, settings.get(VEHICLE_ID_KEY, ""))
    require_compatible(params.model or model_id, policy.metadata.compatibility, vehicle)
    require_offered(params.model or model_id, policy, settings)
    return Pilot(policy, params, model_id)


def _pixels(frame: Frame | None) -> Pixels | None:
    if frame is None:
        return None
    return np.frombuffer(frame.data, np.uint8).reshape(frame.height, frame.width, 3)
