"""OpenCV, given only our frame and intrinsics, finds a marker where it was placed."""

import math

import cv2
import numpy as np
import pytest

from support.scenes import pixels_of, start, step
from uavsim.geometry.pose import Pose
from uavsim.sim.camera import focal_length_px
from uavsim.sim.randomness import Stream

WIDTH, HEIGHT = 1280, 720
CAMERA = {"camera.width": str(WIDTH), "camera.height": str(HEIGHT)}


def errors(pattern, dictionary, position, side_m, angles_deg, weather="sunny"):
    """The id found, the position's error as a share of the distance, and the turn's in degrees."""
    (x, y, z), (yaw, pitch, roll) = position, angles_deg
    marker = (
        f"{x},{y},{z} {pattern} size_m={side_m} yaw_deg={yaw} pitch_deg={pitch} roll_deg={roll}"
    )
    runtime = start(
        "track.custom.v1",
        track_params={"world.markers": marker, "world.weather": weather},
        vehicle_params=CAMERA,
    )
    options = cv2.aruco.DetectorParameters()
    options.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
    detector = cv2.aruco.ArucoDetector(cv2.aruco.getPredefinedDictionary(dictionary), options)
    (corners,), ids, _ = detector.detectMarkers(pixels_of(step(runtime)))

    mount = runtime.scene.simulation.cameras.mount_of(0)
    focal = focal_length_px(mount, HEIGHT)
    intrinsics = np.array([[focal, 0, (WIDTH - 1) / 2], [0, focal, (HEIGHT - 1) / 2], [0, 0, 1]])
    square_m = np.array([[-1, 1, 0], [1, 1, 0], [1, -1, 0], [-1, -1, 0]]) * side_m / 2
    _, turn, found_m = cv2.solvePnP(square_m, corners, intrinsics, None, flags=cv2.SOLVEPNP_SQPNP)

    camera = Pose(0.0, mount.ahead_m, mount.up_m, math.pi / 2, mount.pitch_rad)

    def optical(vector):
        ahead, left, up = camera.to_body(vector)
        return np.array([-left, -up, ahead])

    true_m = optical(np.subtract((x, z, y), camera[:3]))
    out, right, up = Pose(0, 0, 0, *np.radians([90 - yaw, -pitch, roll])).axes()
    true_turn = np.column_stack([optical(axis) for axis in (right, up, out)])
    miss_rad = np.linalg.norm(cv2.Rodrigues(true_turn.T @ cv2.Rodrigues(turn)[0])[0])
    share = np.linalg.norm(found_m.ravel() - true_m) / np.linalg.norm(true_m)
    return ids.item(), share, math.degrees(miss_rad)


def some_poses(seed, count):
    """Turned markers of 0.3 m, from 0.8 to 1.2 m ahead. A nearer one may reach out of the frame."""
    stream = Stream(seed, "markers")
    for _ in range(count):
        ahead_m = stream.uniform(0.8, 1.2)
        position = (
            stream.within(0.4 * ahead_m),
            stream.uniform(0.24, 0.24 + 0.02 * ahead_m),
            ahead_m + 0.12,
        )
        yield (
            stream.below(1023),
            position,
            (180 + stream.within(30), stream.within(20), stream.within(25)),
        )


def test_opencv_recovers_the_pose_within_a_hundredth_of_the_distance(seed):
    for marker_id, position, angles_deg in some_poses(seed, 12):
        found, share, miss_deg = errors(
            f"id={marker_id}", cv2.aruco.DICT_ARUCO_ORIGINAL, position, 0.3, angles_deg
        )
        assert (found, share < 0.01, miss_deg < 5) == (marker_id, True, True), (share, miss_deg)


@pytest.mark.parametrize(
    ("dictionary", "weather"),
    [
        (cv2.aruco.DICT_4X4_50, "sunny"),
        (cv2.aruco.DICT_APRILTAG_36h11, "night"),
        (cv2.aruco.DICT_7X7_50, "fog"),
    ],
)
def test_cells_draw_a_marker_of_any_dictionary(dictionary, weather):
    book = cv2.aruco.getPredefinedDictionary(dictionary)
    cells = book.generateImageMarker(17, book.markerSize + 2)[1:-1, 1:-1] // 255
    pattern = "cells=" + "/".join("".join(map(str, row)) for row in cells)
    found, share, _ = errors(pattern, dictionary, (0.1, 0.22, 1), 0.25, (200, 0, 10), weather)
    assert (found, share < 0.01) == (17, True)


def test_a_marker_on_the_ground_shows_above_the_road():
    def ids_seen(markers):
        runtime = start(
            "track.basic_arena.v1",
            track_params={"world.markers": markers},
            vehicle_params={**CAMERA, "camera.mode": "top_down"},
        )
        book = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_ARUCO_ORIGINAL)
        _, ids, _ = cv2.aruco.ArucoDetector(book).detectMarkers(pixels_of(step(runtime)))
        return set(np.ravel(ids))

    # This dictionary is weak enough to read an id into the scene without any marker.
    assert ids_seen("0,-6.9 id=5 size_m=0.4 pitch_deg=90") - ids_seen("") == {5}
