"""Poses as 4×4 matrices."""

from collections.abc import Sequence

import numpy as np
from transforms3d.affines import compose
from transforms3d.euler import euler2mat
from transforms3d.quaternions import quat2mat

from uavsim.importers.elements import Element
from uavsim.sim.records import Array

IDENTITY: Array = np.eye(4)
IDENTITY.flags.writeable = False


def transform(
    xyz_m: Sequence[float] = (0.0, 0.0, 0.0),
    rpy_rad: Sequence[float] = (0.0, 0.0, 0.0),
    scale: Sequence[float] = (1.0, 1.0, 1.0),
) -> Array:
    """Scale, then roll, pitch and yaw about the fixed axes, then shift."""
    matrix: Array = compose(xyz_m, euler2mat(*rpy_rad), scale)
    return matrix


def sdf_pose(pose: Element | None) -> Array:
    """What a `<pose>` says, in whichever frame it is relative to."""
    if pose is None or not pose.text:
        return IDENTITY
    form = pose.value("@rotation_format") or "euler_rpy"
    if form == "euler_rpy":
        numbers = pose.numbers("", 6)
        unit_rad = np.pi / 180 if pose.truth("@degrees") else 1.0
        return transform(numbers[:3], [angle * unit_rad for angle in numbers[3:]])
    if form != "quat_xyzw":
        raise pose.error("rotation_format should be euler_rpy or quat_xyzw")
    *xyz_m, x, y, z, w = pose.numbers("", 7)
    matrix = transform(xyz_m)
    matrix[:3, :3] = quat2mat((w, x, y, z))
    return matrix
