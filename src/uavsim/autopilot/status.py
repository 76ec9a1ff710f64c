"""What a run of the autopilot reports, wherever it runs."""

from typing import NamedTuple


class PilotStatus(NamedTuple):
    is_running: bool = False
    model_id: str = ""
    elapsed_s: float = 0.0
    steps_total: int = 0
    commands_sent: int = 0
    last_command: str = ""  # DirForward and so on
    last_throttle: float = 0.0
    last_steer: float = 0.0
    last_error: str = ""
    safety_enabled: bool = True
    emergency_stop_active: bool = False  # the safety filter's own, which clears by itself
    emergency_stop_count: int = 0
    throttle_max: float = 1.0
    max_duration_s: float = 0.0
    repeated_command_count: int = 0
    stop_reason: str = ""
    assumptions: tuple[str, ...] = ()  # about the model's inputs, where it does not say
    probabilities: tuple[float, ...] = ()  # of the last step, in the order of DISCRETE_ACTIONS
    last_action: tuple[float, ...] = ()  # from -1 to 1, as an environment takes it; none is a stop
    # What the model asks of its run. The interval is 0 until the model is loaded.
    loop_interval_s: float = 0.0
    needs: tuple[str, ...] = ()
    ends_with_route: bool = True
