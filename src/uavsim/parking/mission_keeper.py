"""The second half of a fleet's control cycle, in one process and in the node `fleet_controller`."""

from collections.abc import Collection, Mapping
from types import SimpleNamespace
from typing import NamedTuple

from uavsim.control.fleet.coordinator import Coordinator
from uavsim.control.fleet.garage.site import Site
from uavsim.control.fleet.mission import FleetConfig, FleetSetup
from uavsim.control.fleet.params import FleetParams, SafetyParams, ValetParams
from uavsim.control.fleet.saving import (
    load_coordinator,
    milestone,
    save_coordinator,
    stored_classes,
)
from uavsim.control.fleet.status import FAILED, RUNNING
from uavsim.control.messages import OUTAGE_S, ChassisCommand, MemberState
from uavsim.control.params import ControlParams
from uavsim.errors import InputError, quoted
from uavsim.files.object_state import Json, load_state, refusing_damage, save_state
from uavsim.params import Params
from uavsim.parking.dispatcher import Dispatcher
from uavsim.parking.own_controllers import load_lateral_controllers

CONTROLLER_GROUPS: tuple[type[Params], ...] = (
    FleetParams,
    SafetyParams,
    ValetParams,
    ControlParams,
)

_JOB_CLASSES = ("uavsim.parking", "uavsim.geometry")
_UNKNOWN_PAST = "another controller began it, and left no checkpoint"


class Version1Mission(NamedTuple):
    """What `fleet_controller` kept in `mission.json`, before it kept its whole state."""

    episode: int
    is_own: bool
    phase: str
    reason: str
    step: int
    step_count: int
    rounds: int
    amount: float | None


class MissionKeeper:
    """Runs each fleet's coordinator and their jobs, and carries the scene's own over an outage."""

    def __init__(
        self, config: FleetConfig, setup: FleetSetup | None = None, *, with_mission: bool = True
    ) -> None:
        load_lateral_controllers()
        self._setup = setup or FleetSetup()
        self._begin(config, with_mission)

    def _begin(self, config: FleetConfig, with_mission: bool) -> None:
        self.config, self._with_mission, fleets = config, with_mission, config.fleets
        params = ValetParams.parse(config.params)
        self.site = Site(self._setup.garage, [fleet.name for fleet in fleets], params)
        shapes = dict(zip(config.agent_ids, self._setup.shapes, strict=False))
        self.coordinators: list[Coordinator] = []
        for fleet in fleets:
            own = [shapes[name] for name, _ in fleet.members if name in shapes]
            try:
                fleet = fleet if with_mission else fleet._replace(mission=())
                self.coordinators.append(Coordinator(fleet, self.site, own))
            except InputError as error:
                if len(fleets) == 1:
                    raise
                raise InputError(
                    f"fleet {fleet.name}: {error}", f"{fleet.name}.{error.key}"
                ) from None
        self.own_plans = [one.plan for one in self.coordinators]
        self.jobs = Dispatcher(self.coordinators, config.jobs * with_mission)
        self.is_unchecked = any(self.own_plans) or self.jobs.has_own

    @property
    def coordinator(self) -> Coordinator:
        """The first fleet's."""
        return self.coordinators[0]

    def find(self, fleet: str) -> Coordinator:
        """By its fleet's name. Blank will do if there is only one."""
        names = [one.name for one in self.coordinators]
        if fleet in names or (not fleet and len(names) == 1):
            return self.coordinators[names.index(fleet) if fleet else 0]
        problem = f"there is no fleet {quoted(fleet)}" if fleet else "name a fleet"
        raise InputError(f"{problem}; the scene has {', '.join(names)}")

    def note_stop(self, emergency_stop: bool, automation_held: bool) -> None:
        """A paused world has no cycles, and a new mission or job has to know."""
        self.jobs.note_stop(emergency_stop, automation_held)
        for coordinator in self.coordinators:
            coordinator.note_stop(emergency_stop, automation_held)

    def cancel(self) -> None:
        """Stop every fleet. Jobs that wait stay queued."""
        if not any(coordinator.running for coordinator in self.coordinators):
            raise InputError("no mission is running")
        for coordinator in self.coordinators:
            coordinator.cancel()
        self.jobs.halt("the missions were cancelled")

    def update(
        self,
        now_s: float,
        states: Mapping[str, MemberState],
        linked: Collection[str],
        emergency_stop: bool = False,
        automation_held: bool = False,
        *,
        silence_is_outage: bool = False,
    ) -> dict[str, ChassisCommand]:
        """One cycle. Of `states`, only those of the `linked` members reach the coordinators.

        `silence_is_outage` where no simulated radio can be why a member is not heard.
        """
        if self.is_unchecked and not states:
            return {}
        # Until our first command, a chassis echoes the number of another controller's motion.
        if self.is_unchecked and any(state.chassis.number for state in states.values()):
            self.jobs.give_up(_UNKNOWN_PAST, own_too=True)
            for coordinator in self.coordinators:
                if coordinator.running and coordinator.is_own:
                    coordinator.end(FAILED, _UNKNOWN_PAST)
        self.is_unchecked, commands = False, dict[str, ChassisCommand]()
        self.jobs.note_stop(emergency_stop, automation_held)
        for coordinator in self.coordinators:
            was_away = abs(now_s - coordinator.cycled_s) > OUTAGE_S
            is_deaf = silence_is_outage and not coordinator.hears_all
            if coordinator.running and coordinator.is_own and (was_away or is_deaf):
                coordinator.interrupt()
            arrived = {name: states[name] for name in coordinator.body.names if name in linked}
            commands |= coordinator.update(now_s, arrived, emergency_stop, automation_held)
        self.jobs.update()
        return commands

    @property
    def milestone(self) -> tuple[object, ...]:
        """It changes whenever an earlier `checkpoint` has become too old for `rejoin`."""
        return (self.is_unchecked, self.jobs.milestone, *map(milestone, self.coordinators))

    def save(self) -> Json:
        """With the parameters, since a node's own may differ from the scene's."""
        scans = [save_state(one.scans, allowed=stored_classes()) for one in self.coordinators]
        return self._saved(list(map(self._save_coordinator, self.coordinators))) | {"scans": scans}

    def checkpoint(self, *, resumes: bool = True) -> Json:
        """For `rejoin`. A goal's mission never resumes, so its path, maybe huge, is left out.

        Without `resumes`, so is every other mission, with any user's steering law in it.
        """
        return self._saved(
            [
                self._save_coordinator(one) if one.is_own and resumes else self._save_bare(one)
                for one in self.coordinators
            ]
        )

    def _save_coordinator(self, coordinator: Coordinator) -> Json:
        own_plan = self.own_plans[self.coordinators.index(coordinator)]
        return save_coordinator(coordinator, coordinator.plan is own_plan)

    def _save_bare(self, coordinator: Coordinator) -> Json:
        mission = SimpleNamespace(start=coordinator.planned_from, steps=[])
        state = SimpleNamespace(
            status=coordinator.status, body=coordinator.body, is_own=False, repeats=False
        )
        parts = {"mission": mission, "state": state}
        return {name: save_state(part, allowed=stored_classes()) for name, part in parts.items()}

    def _saved(self, coordinators: list[Json]) -> Json:
        return {
            "params": dict(self.config.params),
            "with_mission": self._with_mission,
            "is_unchecked": self.is_unchecked,
            "site": save_state(self.site, allowed=stored_classes()),
            "jobs": save_state(self.jobs, allowed=_JOB_CLASSES),
            "coordinators": coordinators,
        }

    def load(self, saved: Json) -> None:
        """Replace the coordinators and the jobs with those that were saved."""
        with refusing_damage():
            config = self.config._replace(params=dict(saved["params"]))
            self._begin(config, bool(saved["with_mission"]))
            self.is_unchecked = bool(saved["is_unchecked"])
            load_state(self.site, saved["site"], allowed=stored_classes())
            load_state(self.jobs, saved["jobs"], allowed=_JOB_CLASSES)
            for coordinator, state in zip(self.coordinators, saved["coordinators"], strict=True):
                load_coordinator(coordinator, state)
            for coordinator, scans in zip(self.coordinators, saved.get("scans", ()), strict=False):
                load_state(coordinator.scans, scans, allowed=stored_classes())

    def rejoin(self, saved: Json) -> None:
        """Load the checkpoint of a controller that has ended. The fleets have moved on since."""
        self.load(saved)
        self.jobs.give_up("its controller ended", own_too=False)
        for coordinator in self.coordinators:
            coordinator.rejoin()

    def rejoin_version_1(self, earlier: Version1Mission) -> None:
        """The same, from the little that the first format holds."""
        coordinator, self.is_unchecked = self.coordinator, False
        if earlier.phase in RUNNING and earlier.is_own and coordinator.running:
            coordinator.go_on_from(earlier.step, earlier.rounds, earlier.amount)
        else:
            ending = (FAILED, "its controller ended") if earlier.phase in RUNNING else earlier[2:4]
            coordinator.end(*ending, step=earlier.step, step_count=earlier.step_count)
        coordinator.rejoin()
