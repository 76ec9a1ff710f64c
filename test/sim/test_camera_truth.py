"""Frames say where they were taken from. OpenCV checks that against geometry that is known."""

import cv2
import gymnasium
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import uavsim.envs  # noqa: F401
from support.scenes import KS0223, start, step
from uavsim.client import decode_frame
from uavsim.contract.results import step_result
from uavsim.sim.camera import MODES
from uavsim.sim.command import Command, Twist
from uavsim.sim.world.surfaces import Label

OPEN_GROUND, BOX_ID = "track.custom.v1", 100_000
NEAR_M = 20.0
SENSORS = {"depth.rate_hz": "7", "instances.rate_hz": "7", "camera.width": "128"}
TURNING = Command(twist=Twist(0.7, 0.3, 0.2, 0.25))
LOOKING_ASIDE = Command(0.5, 0.1, extensions={"camera.pan_norm": 0.1, "camera.tilt_norm": -0.2})
# The box's near face is the plane 8 m north, from 3 m west to 3 m east and up to 4 m.
WORLD = {"world.boxes": "0,8.5 size=6,4,1"}


def back_project(depth_m, matrix):
    """Each pixel's point in the optical frame."""
    pixels = np.dstack(np.meshgrid(*map(np.arange, depth_m.shape[::-1]))).astype(np.float64)
    rays = cv2.undistortPoints(pixels.reshape(-1, 1, 2), matrix, None)
    rays = cv2.convertPointsToHomogeneous(rays).reshape(*depth_m.shape, 3)
    return rays * np.minimum(depth_m, 1000)[..., None]


def wire_points(frame):
    camera = frame["camera"]
    matrix = np.array([[camera["fx"], 0, camera["cx"]], [0, camera["fy"], camera["cy"]], [0, 0, 1]])
    own_m = back_project(decode_frame(frame), matrix) * (1, -1, 1)
    turn = Rotation.from_quat([camera["pose"]["rotation"][axis] for axis in "xyzw"])
    return own_m @ turn.as_matrix().T + [camera["pose"]["position"][axis] for axis in "xyz"]


@pytest.mark.parametrize(
    ("vehicle", "command", "mode"),
    [
        *((KS0223, LOOKING_ASIDE, mode) for mode in MODES),
        ("vehicle.sedan.v1", TURNING, "driver"),
        ("vehicle.quadrotor.v1", TURNING, "driver"),
        ("vehicle.quadrotor.v1", TURNING, "chase"),
        ("vehicle.drone.simple.v1", TURNING, "driver"),
    ],
)
def test_held_depth_lands_on_the_ground_and_on_a_box(vehicle, command, mode, seed):
    runtime = start(
        OPEN_GROUND,
        seed=seed,
        vehicle_id=vehicle,
        flags={"randomisation.level": "heavy"},
        track_params=WORLD | {"spawn.position": "0,1,0"},
        vehicle_params=SENSORS | {"camera.mode": mode},
    )
    result = step_result(step(runtime, command, times=14))
    frame, ids = result["depthFrame"], decode_frame(result["instancesFrame"])
    assert (frame["timestamp"], result["frame"]["timestamp"]) == (290, 420)
    assert frame["camera"]["pose"] != result["frame"]["camera"]["pose"]
    points_m = wire_points(frame)
    ground = (ids == 0) & (decode_frame(frame) < NEAR_M)
    assert ground.sum() > 500
    assert np.abs(points_m[ground, 1]).max() < 1e-3
    if mode not in ("spectator", "top_down"):
        x_m, y_m, z_m = points_m[ids == BOX_ID].T
        assert np.abs(z_m - 8).max() < 1e-3
        assert max(np.abs(x_m).max() - 3, y_m.max() - 4) < 1e-3


def test_the_servos_count_as_in_telemetry_and_move_only_an_onboard_view():
    runtime = start(vehicle_params={"camera.info": "true"})
    wishes = {**LOOKING_ASIDE.extensions, "camera.model_capture_mode": "top_down"}
    result = step_result(step(runtime, Command(extensions=wishes), times=3))
    own, above = result["frame"]["camera"], result["modelFrame"]["camera"]
    assert (own["panDeg"], own["tiltDeg"]) == pytest.approx((9, -9))
    assert (above["panDeg"], above["tiltDeg"]) == (0, 0)
    assert above["pose"]["position"]["y"] > 2


@pytest.mark.parametrize("params", [{}, {"depth.enabled": "1", "camera.info": "false"}])
def test_a_reply_is_plain_unless_asked(params):
    result = step_result(step(start(vehicle_params=params)))
    assert "camera" not in {*result["frame"], *result.get("depthFrame", ())}
    assert "instanceId" not in result["agents"][0]


@pytest.mark.parametrize("vehicle", [KS0223, "vehicle.quadrotor.v1"])
def test_a_batch_observes_each_cameras_own_pose(vehicle, tmp_path):
    (scenario := tmp_path / "open.yaml").write_text(f"""
        world: {{boxes: [{{position: [0, 8.5], size: [6, 4, 1]}}]}}
        route: {{waypoints: [[0, 1, 0], [0, 1, 7]]}}
        vehicle: {{vehicleId: {vehicle}}}
    """)
    frames = ("depth", "segmentation", "instances")
    envs = gymnasium.make_vec(
        "uavsim/Maze-v0",
        3,
        scenario=scenario,
        actions="twist",
        settings={"randomisation.level": "heavy", "sim.step_s": 0.1}
        | {f"{frame}.rate_hz": 4 for frame in frames},
        observations=[
            *frames,
            *("camera_matrix", "camera_servos", "depth_pose", "depth_time"),
            *("image_pose", "image_time"),
        ],
    )
    envs.reset(seed=1)
    for _ in range(4):
        seen = envs.step(np.tile([0.2, 0.1, 0.1, 0.1], (3, 1)))[0]
    assert envs.observation_space.contains(seen)
    assert np.hstack([seen["depth_time"], seen["image_time"]])[0] == pytest.approx([0.25, 0.4])
    assert not np.allclose(seen["depth_pose"], seen["image_pose"], atol=1e-3)
    assert np.ptp(seen["depth_pose"][:, 2, 2]) > 0.01  # each is mounted differently
    for world in range(3):
        depth_m, matrix = seen["depth"][world], seen["camera_matrix"][world]
        pose = seen["depth_pose"][world].astype(np.float64)
        points_m = back_project(depth_m, matrix) @ pose[:3, :3].T + pose[:3, 3]
        ground = (seen["segmentation"][world] == Label.GROUND) & (depth_m < NEAR_M)
        assert np.abs(points_m[ground, 2]).max() < 1e-3

        # The other way round: the box's corners bound its pixels.
        corners_m = np.array([(x, 8.0, z) for x, z in ((-3, 0), (3, 0), (3, 4), (-3, 4))])
        inverse = np.linalg.inv(pose)
        turn = cv2.Rodrigues(inverse[:3, :3])[0]
        outline = cv2.projectPoints(corners_m, turn, inverse[:3, 3], matrix, None)[0]
        for row, column in np.ndindex(depth_m.shape):
            inside_px = cv2.pointPolygonTest(outline.astype(np.float32), (column, row), True)
            if abs(inside_px) > 0.01:
                assert (seen["instances"][world, row, column] == BOX_ID) == (inside_px > 0)
