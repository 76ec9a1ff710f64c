"""The record of a tracking experiment: one row for each member in each control cycle."""

from collections.abc import Iterator

from uavsim.geometry.planar import Twist2D
from uavsim.parking.cycle import Cycle
from uavsim.parking.score import Truth
from uavsim.recording.tables import Row


def _named(prefix: str, record: tuple[object, ...]) -> Row:
    fields: dict[str, object] = record._asdict()  # type: ignore[attr-defined]
    return {prefix + name: value for name, value in fields.items()}


def rows_of(cycle: Cycle, truth: Truth) -> Iterator[Row]:
    status = cycle.status
    for name, member in cycle.states.items():
        chassis, command, diagnostics = member.chassis, cycle.commands[name], member.diagnostics
        notes = _named("", diagnostics)
        del notes["control_from_detour"], notes["pose_in_detour"]
        yield {
            "time_s": round(cycle.time_s, 6),
            "agent_id": name,
            "step": status.step,
            "phase": status.phase,
            **_named("true_", cycle.true_poses[name]),
            **_named("estimated_", member.state.pose_in_world),
            "pose_valid": member.pose_valid,
            "heading_valid": member.heading_valid,
            **_named("raw_wheel_", chassis.twist_in_body),
            **_named("filtered_wheel_", member.wheel_twist_in_body or Twist2D()),
            "wheel_sample_time_s": chassis.time_s,
            **notes,
            **_named("control_from_detour_", diagnostics.control_from_detour),
            **_named("pose_in_detour_", diagnostics.pose_in_detour),
            "command_mode": command.mode,
            "command_beta_rad": command.beta_rad,
            **_named("command_", command.twist_in_body),
            "clamp_position": chassis.clamp_position,
            **_named("tracking_", status.tracking),
            **_named("true_fleet_", truth.fleet_in_world),
            "true_lateral_error_m": truth.lateral_error_m,
            "true_formation_error_m": truth.formation_error_m,
        }
