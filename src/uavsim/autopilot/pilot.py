"""One run of the autopilot for one vehicle. It is handed the time and what the vehicle senses."""

import math
from collections import deque

from uavsim.autopilot.actions import Decision
from uavsim.autopilot.images import Pixels
from uavsim.autopilot.params import AutopilotParams
from uavsim.autopilot.policy import Observation, Policy, PolicyError
from uavsim.autopilot.safety import TIME_SLACK_S, SafetyFilter
from uavsim.autopilot.status import PilotStatus
from uavsim.sim.command import Values

__all__ = ["Decision", "Pilot"]


class Pilot:
    """Drives one vehicle by a policy, behind the safety filter.

    The run begins at the first step. Once it has ended, every decision is a stop.
    """

    unsaved = ("policy", "params")

    def __init__(self, policy: Policy, params: AutopilotParams, model_id: str = "") -> None:
        self.policy = policy
        self.params = params
        self._safety = SafetyFilter(params)
        self._history: deque[Observation] = deque(maxlen=policy.frame_stack)
        self._last_time_s: float | None = None
        self._blind_since_s: float | None = None
        self._status = PilotStatus(
            is_running=True,
            model_id=model_id,
            safety_enabled=params.safety,
            throttle_max=params.throttle_max if params.safety else 1.0,
            max_duration_s=params.max_duration_s,
            assumptions=policy.assumptions,
        )

    @property
    def status(self) -> PilotStatus:
        return self._status

    def step(
        self, time_s: float, rgb: Pixels | None, telemetry: Values, age_s: float = 0.0
    ) -> Decision:
        """Decide how to drive. `age_s` is the age of the older of frame and telemetry."""
        if not self._status.is_running:
            return Decision()
        gap_s = 0.0 if self._last_time_s is None else max(time_s - self._last_time_s, 0.0)
        self._last_time_s = time_s
        self._update(elapsed_s=self._status.elapsed_s + gap_s)
        decision = self._decide(gap_s, rgb, telemetry, age_s)
        self._update(
            steps_total=self._status.steps_total + 1,
            commands_sent=self._status.commands_sent + 1,
            last_command=decision.name,
            last_throttle=decision.throttle,
            last_steer=decision.steer,
        )
        return decision

    def skip_to(self, elapsed_s: float) -> None:
        """Before the first step, of a run that another process began. Its time limit stands."""
        self._update(elapsed_s=elapsed_s)

    def stop(self, reason: str) -> None:
        """End the run. The first reason stays."""
        if self._status.is_running:
            self._update(
                is_running=False,
                stop_reason=reason,
                last_command=Decision().name,
                last_throttle=0.0,
                last_steer=0.0,
                emergency_stop_active=False,
            )

    def _decide(
        self, gap_s: float, rgb: Pixels | None, telemetry: Values, age_s: float
    ) -> Decision:
        params, safety, elapsed_s = self.params, self._safety, self._status.elapsed_s
        if elapsed_s >= params.max_duration_s - TIME_SLACK_S:
            self.stop(f"The time limit of {params.max_duration_s:g} s was reached.")
            return Decision()
        if self._is_blind(rgb, age_s):
            self._history.clear()  # frames from before the gap would look like a jump
            safety.halted()
            return Decision()
        try:
            self._history.append(self.policy.observe(rgb, telemetry))
            wish = self.policy.infer(self._history)
        except PolicyError as error:
            self._update(last_error=str(error))
            self.stop(str(error))
            return Decision()
        decision = safety.apply(elapsed_s, gap_s, wish, telemetry)
        self._update(
            last_error="",
            probabilities=wish.probabilities,
            emergency_stop_active=safety.stop_active,
            emergency_stop_count=safety.stop_count,
            repeated_command_count=safety.repeat_count,
        )
        if safety.end_reason:
            self.stop(safety.end_reason)
            return Decision()
        return decision

    def _is_blind(self, rgb: Pixels | None, age_s: float) -> bool:
        """Whether to wait for the sensors. Waiting too long ends the run."""
        params, elapsed_s = self.params, self._status.elapsed_s
        if rgb is None and self.policy.image_size:
            problem = "There is no camera frame."
        elif age_s == math.inf:
            problem = "There is no telemetry."
        elif not age_s <= params.stale_after_s:
            problem = f"The frame or the telemetry is {age_s:.1f} s old."
        else:
            self._blind_since_s = None
            return False
        if self._blind_since_s is None:
            self._blind_since_s = elapsed_s
        self._update(last_error=problem)
        if max(elapsed_s - self._blind_since_s, age_s) > params.lost_after_s + TIME_SLACK_S:
            self.stop(problem)
        return True

    def _update(self, **fields: object) -> None:
        self._status = self._status._replace(**fields)  # type: ignore[arg-type]
