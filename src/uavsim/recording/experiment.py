"""The record of a tracking experiment: one row for each member in each control cycle."""

from collections.abc import Iterator

from uavsim.parking.cycle import Cycle
from uavsim.parking.score import Truth
from uavsim.recording.estimator_log import estimate_columns, named, replay_columns
from uavsim.recording.tables import Row


def rows_of(cycle: Cycle, truth: Truth, settings: str) -> Iterator[Row]:
    """`settings` are the estimators', from `EstimationParams.as_words`."""
    status = cycle.status
    for name, member in cycle.states.items():
        command = cycle.commands[name]
        yield {
            "time_s": round(cycle.time_s, 6),
            "agent_id": name,
            "step": status.step,
            "phase": status.phase,
            **named("true_", cycle.true_poses[name]),
            **estimate_columns(member),
            "command_mode": command.mode,
            "command_beta_rad": command.beta_rad,
            **named("command_", command.twist_in_body),
            "clamp_position": member.chassis.clamp_position,
            **named("tracking_", status.tracking),
            **named("true_fleet_", truth.fleet_in_world),
            "true_lateral_error_m": truth.lateral_error_m,
            "true_formation_error_m": truth.formation_error_m,
            **replay_columns(member, cycle.sensors[name].detour, settings),
        }
