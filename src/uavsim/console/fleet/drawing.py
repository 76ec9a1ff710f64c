"""A fleet from above with its nose to the right: wheels, and the command at its control points."""

import html
import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from uavsim.control.fleet.picture import FleetPicture, MemberPicture
from uavsim.control.fleet.status import MOVING
from uavsim.control.wheel_kinematics import GcpMotion
from uavsim.geometry.planar import Pose2D, Twist2D

GCP_COLOUR, WHEEL_COLOUR = "var(--accent)", "var(--ink)"
_WIDTH_PX, _MOST_HEIGHT_PX, _MARGIN_PX = 440, 300, 34
_ARROW_PX_PER_MPS, _LONGEST_ARROW_PX = 70.0, 80.0
_WHEEL_SHARES = ((1, 1), (1, -1), (-1, 1), (-1, -1))  # ahead and left, in the feedback's order
_USUAL_SIZE_M = (1.6, 1.0)

Size = tuple[float, float]


class GcpVector(NamedTuple):
    """A control point in the fleet's frame, and the velocity that it is told to have."""

    x_m: float
    y_m: float
    vx_mps: float
    vy_mps: float


def gcp_vectors(fleet: FleetPicture) -> list[GcpVector]:
    """The front one, then the rear one. They lie along the direction of travel."""
    status, radius_m, (_, place, state) = fleet.status, fleet.gcp_radius_m, fleet.members[0]
    # A planned route changes it from leg to leg, and a spin gives each member its own.
    beta_rad = state.chassis.beta_rad + place.yaw_rad if state and status.tracking.length_m else 0.0
    motion = GcpMotion(*status.tracking[-3:])
    vx_mps, vy_mps, omega_radps = motion.twist(radius_m) if status.phase == MOVING else Twist2D()
    return [
        GcpVector(
            ahead_m * math.cos(beta_rad),
            ahead_m * math.sin(beta_rad),
            *Twist2D(vx_mps, vy_mps + omega_radps * ahead_m).rotated(beta_rad)[:2],
        )
        for ahead_m in (radius_m, -radius_m)
    ]


def drawing(fleet: FleetPicture, sizes_m: Mapping[str, Size]) -> str:
    """SVG, in which every name is escaped."""
    sized = [(member, sizes_m.get(member.agent_id, _USUAL_SIZE_M)) for member in fleet.members]
    corners = [
        member.pose_in_fleet.compose(Pose2D(ahead * length_m / 2, left * width_m / 2))
        for member, (length_m, width_m) in sized
        for ahead, left in _WHEEL_SHARES
    ]
    reach_m = [max(fleet.gcp_radius_m, *(abs(at[axis]) for at in corners)) for axis in (0, 1)]
    px_per_m = min(
        (_WIDTH_PX / 2 - _MARGIN_PX / 2) / reach_m[0],
        (_MOST_HEIGHT_PX / 2 - _MARGIN_PX) / reach_m[1],
    )
    half_px = reach_m[1] * px_per_m + _MARGIN_PX
    parts = [part for member, size_m in sized for part in _member(member, size_m, px_per_m)]
    parts += [_arrow(vector, px_per_m) for vector in gcp_vectors(fleet)]
    return (
        f'<svg viewBox="{-_WIDTH_PX / 2} {-half_px:.0f} {_WIDTH_PX} {2 * half_px:.0f}" role="img" '
        'aria-label="The wheels and the control points" font-size="12" text-anchor="middle" '
        'style="display: block; width: 100%; max-height: 260px; overflow: visible">'
        f"{''.join(parts)}</svg>"
    )


def _placed(pose: Pose2D, px_per_m: float) -> str:
    x_px, y_px = pose.x_m * px_per_m, -pose.y_m * px_per_m
    return f'transform="translate({x_px:.1f} {y_px:.1f}) rotate({-math.degrees(pose.yaw_rad):.1f})"'


def _member(member: MemberPicture, size_m: Size, px_per_m: float) -> Iterator[str]:
    place, state = member.pose_in_fleet, member.state
    long_px, wide_px = (side_m * px_per_m / 2 for side_m in size_m)
    edge = "var(--bad)" if state and state.chassis.refusal else "var(--muted)"
    yield (
        f'<path {_placed(place, px_per_m)} fill="var(--sunken)" stroke="{edge}" '
        f'stroke-linejoin="round" d="M{-long_px:.1f} {-wide_px:.1f}H{long_px - 4:.1f}'
        f'L{long_px + 4:.1f} 0L{long_px - 4:.1f} {wide_px:.1f}H{-long_px:.1f}Z"/>'
    )
    angles_rad = (state and state.chassis.wheel_angles_rad) or (0.0,) * len(_WHEEL_SHARES)
    tyre_px = min(0.3 * wide_px + 3, 13)
    for (ahead, left), angle_rad in zip(_WHEEL_SHARES, angles_rad, strict=False):
        hub = Pose2D(0.36 * ahead * size_m[0], 0.31 * left * size_m[1], angle_rad)
        yield (
            f'<rect {_placed(place.compose(hub), px_per_m)} x="{-tyre_px:.1f}" y="-3.5" '
            f'width="{2 * tyre_px:.1f}" height="7" rx="3" fill="{WHEEL_COLOUR}"/>'
        )
    below = place.y_m < -0.1  # a gripped car shifts every place a little
    y_px = -place.y_m * px_per_m + (wide_px + 16 if below else -wide_px - 7)
    name = member.agent_id if len(member.agent_id) <= 24 else member.agent_id[:23] + "…"
    yield (
        f'<text x="{place.x_m * px_per_m:.1f}" y="{y_px:.1f}" fill="var(--muted)">'
        f"{html.escape(name)}</text>"
    )


def _arrow(vector: GcpVector, px_per_m: float) -> str:
    x_m, y_m, vx_mps, vy_mps = vector
    long_px = min(math.hypot(vx_mps, vy_mps) * _ARROW_PX_PER_MPS, _LONGEST_ARROW_PX)
    shaft = f'<path d="M0 0H{long_px:.1f}m-7 -5l7 5l-7 5" fill="none"/>' if long_px > 2 else ""
    return (
        f"<g {_placed(Pose2D(x_m, y_m, math.atan2(vy_mps, vx_mps)), px_per_m)} "
        f'stroke="{GCP_COLOUR}" stroke-width="2.5" stroke-linecap="round" stroke-linejoin="round">'
        f'<circle r="3" fill="{GCP_COLOUR}"/>{shaft}</g>'
    )
