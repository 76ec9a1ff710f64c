"""One run of the autopilot for one vehicle. It is handed the time and what the vehicle senses."""

import math
from collections import deque

from uavsim.autopilot.actions import Decision
from uavsim.autopilot.images import Pixels
from uavsim.autopilot.params import AutopilotParams
from uavsim.autopilot.policy import NO_ARRAYS, Arrays, Observation, Policy, PolicyError
from uavsim.autopilot.safety import TIME_SLACK_S, SafetyFilter
from uavsim.autopilot.status import PilotStatus
from uavsim.sim.command import STOP, Command, Values
from uavsim.sim.learning.description import CONTROLS
from uavsim.sim.records import Array

__all__ = ["Decision", "Pilot"]


class Pilot:
    """Drives one vehicle by a policy, behind the safety filter.

    The run begins at the first step. Once it has ended, every decision is a stop.
    """

    unsaved = ("policy", "params", "given_params")

    def __init__(self, policy: Policy, params: AutopilotParams, model_id: str = "") -> None:
        self.given_params = params
        described, assumptions = policy.metadata.trained_with, policy.assumptions
        if described and "loop_interval_s" not in params.model_fields_set:
            params = params.model_copy(update={"loop_interval_s": described.step_s})
        elif described and not math.isclose(params.loop_interval_s, described.step_s):
            assumptions += (
                f"It was trained with steps of {described.step_s:g} s, and is set to decide every "
                f"{params.loop_interval_s:g} s.",
            )
        if policy.action_type.keys != CONTROLS:  # the filter knows only throttle and steer
            params = params.model_copy(update={"safety": False})
        self.policy, self.params = policy, params
        self._memory: dict[str, Array] = {}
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
            assumptions=assumptions,
            loop_interval_s=params.loop_interval_s,
            needs=policy.needs,
            ends_with_route=described.ends_with_route if described else True,
        )

    @property
    def status(self) -> PilotStatus:
        return self._status

    @property
    def command(self) -> Command:
        """The last decision, for a simulated vehicle."""
        action = self._status.last_action
        return self.policy.action_type.command(action) if action else STOP

    def step(
        self,
        time_s: float,
        rgb: Pixels | None,
        telemetry: Values,
        age_s: float = 0.0,
        observations: Arrays = NO_ARRAYS,
    ) -> Decision:
        """Decide how to drive. `age_s` is the age of the older of frame and telemetry.

        `observations` are those of the status's `needs`, which only a simulation has.
        """
        if not self._status.is_running:
            return Decision()
        gap_s = 0.0 if self._last_time_s is None else max(time_s - self._last_time_s, 0.0)
        self._last_time_s = time_s
        self._update(elapsed_s=self._status.elapsed_s + gap_s, last_action=())
        decision = self._decide(gap_s, rgb, telemetry, age_s, observations)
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
                last_action=(),
                emergency_stop_active=False,
            )

    def _decide(
        self,
        gap_s: float,
        rgb: Pixels | None,
        telemetry: Values,
        age_s: float,
        observations: Arrays,
    ) -> Decision:
        params, safety, elapsed_s = self.params, self._safety, self._status.elapsed_s
        if elapsed_s >= params.max_duration_s - TIME_SLACK_S:
            self.stop(f"The time limit of {params.max_duration_s:g} s was reached.")
            return Decision()
        if self._is_blind(observations.get("image", rgb), age_s):
            self._history.clear()  # frames from before the gap would look like a jump
            self._memory.clear()
            safety.halted()
            return Decision()
        try:
            self._history.append(self.policy.observe(rgb, telemetry, observations))
            wish = self.policy.infer(self._history, self._memory)
        except PolicyError as error:
            self._update(last_error=str(error))
            self.stop(str(error))
            return Decision()
        if (kind := self.policy.action_type).keys != CONTROLS:
            action = tuple(min(max(value, -1.0), 1.0) for value in wish.values.values())
            self._update(last_error="", last_action=action)
            return Decision(kind.name)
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
        # Without an action it brakes, or a car would roll on. In an environment it does roll on.
        if any(decision[1:]) or (self.policy.metadata.trained_with and decision == wish.decision()):
            self._update(last_action=decision[1:])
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
