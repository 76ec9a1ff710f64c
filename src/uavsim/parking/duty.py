"""One fleet's part in a garage's jobs."""

from uavsim.control.fleet.coordinator import Coordinator
from uavsim.control.fleet.mission import MissionStep
from uavsim.control.fleet.status import COMPLETED
from uavsim.geometry.planar import Pose2D


class Duty:
    """A fleet whose mission ends in a fault or a stop is out of service until it is resumed.

    Attributes:
        job: The id of the one in hand, or 0.
        is_dispatched: Its mission is a job, the way home or the way aside.
        is_away: A job has taken it from its home, where it stood when it took its first.
        is_own: Its last job was the scenario's.
    """

    unsaved = ("fleet",)

    def __init__(self, fleet: Coordinator) -> None:
        self.fleet, self.was_running = fleet, fleet.running
        self.job, self.out_of_service = 0, ""
        self.is_dispatched = self.is_away = self.is_own = False
        self._was_dispatched = False
        self._home: Pose2D | None = None
        self._begun_at = (0, 0)  # its counts of legs and of grips
        self._held = (0, 0)  # the job that ended with its car in the arms, and that grip
        self._tried_refuges: tuple[Pose2D, ...] = ()  # since its last completed mission

    @property
    def has_own_mission(self) -> bool:
        """Whether its mission in hand, or else its last, was no business of the queue's."""
        return not (self.is_dispatched or (self._was_dispatched and not self.fleet.running))

    @property
    def has_moved(self) -> bool:
        """Since it took its job."""
        return self.fleet.valet.legs_begun > self._begun_at[0]

    @property
    def held_job(self) -> int:
        """The failed or cancelled job whose car it still surely holds, or 0."""
        body = self.fleet.body
        is_same = body.gripped and body.is_closed and self.fleet.valet.grips == self._held[1]
        return self._held[0] if is_same else 0

    def hindrance(self) -> str:
        """Why it can take no job even when it has no mission, if so."""
        fleet = self.fleet
        if self.out_of_service:
            return "is out of service"
        if not fleet.status.state_valid:
            return "does not know where it is"
        if any(state.chassis.disabled for state in fleet.last_heard.values()):
            return "has disabled drives"
        return "has its arms closed" * (fleet.body.is_loaded and not fleet.running)

    def step(self, kind: str, to_bay: str, from_bay: str = "") -> MissionStep:
        speed_mps = self.fleet.planner.control.max_speed_mps
        return MissionStep(kind, speed_mps=speed_mps, from_bay=from_bay, to_bay=to_bay)

    def take(self, job_id: int, from_bay: str, to_bay: str, is_own: bool) -> None:
        self.fleet.start([self.step("move", to_bay, from_bay)], is_own=is_own, is_job=True)
        self._home = self._home or self.fleet.status.fleet_in_world
        self._begun_at = (self.fleet.valet.legs_begun, self.fleet.valet.grips)
        self._note_start(job_id, is_own)

    def deliver(self, job_id: int, to_bay: str) -> None:
        """Park the car that it holds: for its job, or with 0 back where it was."""
        self.fleet.start([self.step("goto", to_bay), MissionStep("release")])
        self._note_start(job_id, is_own=False)
        self.is_away = True

    def stand_by(self, may_go_home: bool, others_are_own: bool) -> None:
        """A fleet with nothing to do leaves the last car, and gets out of the others' way."""
        fleet, is_own = self.fleet, self.is_own
        goal, self._tried_refuges = fleet.valet.refuge(
            fleet.status.fleet_in_world, self._tried_refuges
        )
        if goal:
            step = self.step("goto", goal.id)._replace(to_pose=goal.pose_in_world)
            is_own = others_are_own
        elif may_go_home and self.is_away and self._home:
            step = self.step("goto", "")._replace(to_pose=self._home)
        else:
            return
        fleet.start([step], is_own=is_own, is_job=True)
        self._note_start(0, is_own)
        self.is_away = False

    def _note_start(self, job_id: int, is_own: bool) -> None:
        self.job, self.is_own = job_id, is_own
        self.is_dispatched = self.was_running = True

    def note_end(self) -> None:
        fleet, (phase, reason) = self.fleet, self.fleet.status[:2]
        is_sound = phase == COMPLETED or (fleet.is_sound and self.is_dispatched)
        if not is_sound:
            self.out_of_service = reason or f"its mission was {phase}"
        if self.job:
            has_its_car = phase != COMPLETED and fleet.valet.grips > self._begun_at[1]
            self._held = (self.job * has_its_car, fleet.valet.grips)
        has_left = self.is_away or (bool(self.job) and self.has_moved)
        self.is_away = is_sound and self.is_dispatched and has_left
        self._tried_refuges *= phase != COMPLETED
        self.job, self._was_dispatched = 0, self.is_dispatched
        self.is_dispatched = self.was_running = False
