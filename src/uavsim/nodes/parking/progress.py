"""How the fleets are doing, on their status topics, in the log and in the diagnostics."""

from typing import Any

from rclpy.node import Node
from uavsim_msgs import msg

from uavsim.control.fleet.coordinator import Coordinator
from uavsim.control.fleet.status import FAILED, FleetStatus
from uavsim.nodes.convert import to_message
from uavsim.nodes.diagnostics import ERROR, OK, WARN, Diagnosis
from uavsim.nodes.parking.mission_actions import CONTROLLER_ENDED
from uavsim.nodes.shell import LATCHED
from uavsim.parking.jobs import JobStatus
from uavsim.parking.mission_keeper import MissionKeeper
from uavsim.scenario.ros_names import ros_names

_LONGEST_NAME = 40  # as in a scenario file; a reset's may be too long for a topic


class StatusTopics:
    """`fleet/status` is the first fleet's. Each of several also has `fleets/NAME/status`."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._first = node.create_publisher(msg.FleetStatus, "fleet/status", LATCHED)
        self._names: list[str] = []
        self._own: list[Any] = []

    def follow(self, fleets: list[str]) -> None:
        """Topics that stay keep their peers."""
        names = ros_names([name[:_LONGEST_NAME] for name in fleets]) if len(fleets) > 1 else []
        if names != self._names:
            for publisher in self._own:
                self._node.destroy_publisher(publisher)
            self._names = names
            self._own = [
                self._node.create_publisher(msg.FleetStatus, f"fleets/{name}/status", LATCHED)
                for name in names
            ]

    def publish(self, statuses: list[FleetStatus]) -> None:
        messages = [to_message(status, msg.FleetStatus) for status in statuses or [FleetStatus()]]
        self._first.publish(messages[0])
        for publisher, message in zip(self._own, messages, strict=False):
            publisher.publish(message)


class EndLog:
    """Logs the end of each mission and job. Call `update` whenever one may have begun or ended."""

    def __init__(self, node: Node, keeper: MissionKeeper) -> None:
        self._log, self._keeper = node.get_logger(), keeper
        self._ends: dict[str, FleetStatus | None] = {}
        self._duties: dict[str, tuple[int, bool]] = {}  # the job, and whether the queue sent it
        self._milestone: object = None
        # Of a checkpoint's jobs, only those that the restart has failed are news.
        ended = (job for job in keeper.jobs.statuses if not job.is_open)
        self._ended = {job.id for job in ended if job.reason != CONTROLLER_ENDED}

    def update(self) -> None:
        fleets, jobs = self._keeper.coordinators, self._keeper.jobs
        for fleet in fleets:
            name, end = fleet.name, fleet.last_end
            duty = jobs.job_of(name), jobs.has_used(name)
            job_id, is_dispatched = self._duties.get(name, duty)
            is_news = end is not self._ends.get(name) and not job_id
            if end and is_news and (end.phase == FAILED or not is_dispatched):
                self._tell(f"{name}: " * (len(fleets) > 1) + "mission", end)
            self._ends[name], self._duties[name] = end, duty
        if jobs.milestone != self._milestone:
            ended = [job for job in jobs.statuses if not job.is_open]
            for job in ended:
                if job.id not in self._ended:
                    self._tell(f"job {job.id} (bay {job.from_bay} to bay {job.to_bay})", job)
            self._milestone, self._ended = jobs.milestone, {job.id for job in ended}

    def _tell(self, what: str, end: FleetStatus | JobStatus) -> None:
        if end.phase == FAILED:
            self._log.error(f"{what} failed: {end.reason}")
        else:
            self._log.info(f"{what} {end.phase}")


def diagnosis(keeper: MissionKeeper, is_unheard: bool) -> Diagnosis:
    """With several fleets, each one's message and values begin with its name."""
    jobs, fleets = keeper.jobs, keeper.coordinators
    values: dict[str, object] = {"open_jobs": sum(job.is_open for job in jobs.statuses)}
    messages = []
    for fleet in fleets:
        prefix, (phase, reason) = f"{fleet.name} " * (len(fleets) > 1), fleet.status[:2]
        values |= {prefix + key: value for key, value in _values(fleet, keeper).items()}
        messages.append(prefix + phase + f": {reason}" * bool(reason))
    if any(fleet.status.phase == FAILED for fleet in fleets):
        return Diagnosis(ERROR, "; ".join(messages), values)
    if is_unheard:
        return Diagnosis(WARN, "no estimates come", values)
    is_stuck = values["open_jobs"] and any(jobs.out_of_service(one.name) for one in fleets)
    if is_stuck:
        messages.append("jobs wait, and a fleet is out of service until fleet/resume_jobs")
    is_lost = not all(fleet.status.state_valid for fleet in fleets)
    return Diagnosis(WARN if is_stuck or is_lost else OK, "; ".join(messages), values)


def _values(fleet: Coordinator, keeper: MissionKeeper) -> dict[str, object]:
    status = fleet.status
    return {
        "members": len(fleet.body.names),
        "job": keeper.jobs.job_of(fleet.name),
        "step": status.step,
        "steps": status.step_count,
        "rounds": fleet.rounds or keeper.jobs.rounds,
        "formation_error_m": f"{status.formation_error_m:.4f}",
        "lateral_error_m": f"{status.tracking.lateral_error_m:.4f}",
    }
