"""The second half of a fleet's control cycle, in one process and in the node `fleet_controller`."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from uavsim.control.fleet.coordinator import FAILED, RUNNING, Coordinator
from uavsim.control.fleet.mission import FleetConfig
from uavsim.control.messages import OUTAGE_S, ChassisCommand, MemberState
from uavsim.files.object_state import Json, refusing_damage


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
    """Runs a coordinator, and carries the scene's own mission over an outage of any length."""

    def __init__(self, config: FleetConfig, *, with_mission: bool = True) -> None:
        self._begin(config, with_mission)

    def _begin(self, config: FleetConfig, with_mission: bool) -> None:
        self.coordinator = Coordinator(config if with_mission else config._replace(mission=()))
        self.config, self._with_mission = config, with_mission
        self.is_unchecked = self.coordinator.running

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
        """One cycle. Of `states`, only those of the `linked` members reach the coordinator.

        `silence_is_outage` where no simulated radio can be why a member is not heard.
        """
        coordinator = self.coordinator
        if coordinator.running and coordinator.is_own:
            was_away = abs(now_s - coordinator.cycled_s) > OUTAGE_S
            if self.is_unchecked and not states:
                return {}
            # Until our first command, a chassis echoes the number of another controller's motion.
            if self.is_unchecked and any(state.chassis.number for state in states.values()):
                coordinator.end(FAILED, "another controller began it, and left no checkpoint")
            elif was_away or (silence_is_outage and not coordinator.hears_all):
                coordinator.interrupt()
        self.is_unchecked = False
        arrived = {name: state for name, state in states.items() if name in linked}
        return coordinator.update(now_s, arrived, emergency_stop, automation_held)

    def save(self) -> Json:
        """With the parameters, since a node's own may differ from the scene's."""
        return {
            "params": dict(self.config.params),
            "with_mission": self._with_mission,
            "is_unchecked": self.is_unchecked,
            "coordinator": self.coordinator.save(),
        }

    def load(self, saved: Json) -> None:
        """Replace the coordinator with the one that was saved."""
        with refusing_damage():
            config = self.config._replace(params=dict(saved["params"]))
            self._begin(config, bool(saved["with_mission"]))
            self.is_unchecked = bool(saved["is_unchecked"])
            self.coordinator.load(saved["coordinator"])

    def checkpoint(self) -> Json:
        """For `rejoin`. A goal's mission never resumes, so its path, maybe huge, is left out."""
        if self.coordinator.is_own:
            return self.save()
        bare = MissionKeeper(self.config, with_mission=False)
        bare.coordinator.status = self.coordinator.status
        return bare.save()

    def rejoin(self, saved: Json) -> None:
        """Load the checkpoint of a controller that has ended. The fleet has moved on since."""
        self.load(saved)
        self.coordinator.rejoin()

    def rejoin_version_1(self, earlier: Version1Mission) -> None:
        """The same, from the little that the first format holds."""
        coordinator, self.is_unchecked = self.coordinator, False
        if earlier.phase in RUNNING and earlier.is_own and coordinator.running:
            coordinator.go_on_from(earlier.step, earlier.rounds, earlier.amount)
        else:
            ending = (FAILED, "its controller ended") if earlier.phase in RUNNING else earlier[2:4]
            coordinator.end(*ending, step=earlier.step, step_count=earlier.step_count)
        coordinator.rejoin()
