"""Poses as 4×4 matrices, for composing them."""

import numpy as np
import numpy.typing as npt
from transforms3d.euler import mat2euler

from uavsim.geometry.pose import Pose

Matrix = npt.NDArray[np.float64]


def matrix_of(pose: Pose) -> Matrix:
    """From the pose's own frame to its parent."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = np.transpose(pose.axes()), pose[:3]
    return matrix


def pose_from(matrix: Matrix) -> Pose:
    """The pose of a matrix that only turns and moves."""
    turn = matrix[:3, :3].round(12)  # straight up or down, rounding errors would decide the yaw
    roll_rad, pitch_rad, yaw_rad = mat2euler(turn)
    return Pose._make(float(part) + 0.0 for part in (*matrix[:3, 3], yaw_rad, pitch_rad, roll_rad))
