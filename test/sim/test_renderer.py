import math
import random

import numpy as np
import pytest
from transforms3d.euler import euler2mat

from support.scenes import MAZE, body_of, pixels_of, start, step
from uavsim.sim.config import AgentConfig
from uavsim.sim.world.surfaces import Label


def draw(runtime, width=96, height=96):
    simulation = runtime.scene.simulation
    pictures = simulation.cameras.renderer.draw(
        np.array([0]), simulation.cameras.mounts, width, height, depth=True, labels=True
    )
    return [picture[0] for picture in pictures[:3]]


def traced_depth_m(runtime, width, height):
    """A plain ray tracer that shares no code with the rasteriser."""
    body, simulation = body_of(runtime), runtime.scene.simulation
    mount = simulation.cameras.mount_of(0)
    heading = euler2mat(0, 0, body["yaw_rad"])
    eye = heading @ mount[:3] + (body["x_m"], body["y_m"], 0)
    focal = height / 2 / math.tan(mount.vertical_fov_rad / 2)
    x, y = np.meshgrid(np.arange(width) - (width - 1) / 2, np.arange(height) - (height - 1) / 2)
    camera = heading @ euler2mat(mount.roll_rad, mount.pitch_rad, mount.yaw_rad)
    rays = np.dstack([np.ones_like(x), -x / focal, -y / focal]) @ camera.T
    with np.errstate(divide="ignore"):
        depth = np.where(rays[..., 2] < 0, -eye[2] / rays[..., 2], np.inf)
        for box in simulation.specs[0].layout.boxes:
            turn = euler2mat(0, 0, math.atan2(box["sin_yaw"], box["cos_yaw"]))
            half = np.array([box["half_length_m"], box["half_width_m"], box["top_m"] / 2])
            origin = (eye - (box["x_m"], box["y_m"], half[2])) @ turn
            ends = np.stack([(side * half - origin) / (rays @ turn) for side in (-1, 1)])
            enter, leave = ends.min(0).max(-1), ends.max(0).min(-1)
            depth = np.where((enter > 0) & (enter < leave), np.minimum(depth, enter), depth)
    return depth


@pytest.mark.parametrize(("width", "height"), [(96, 96), (161, 75), (5, 3), (640, 360)])
@pytest.mark.parametrize("mode", ["driver", "chase", "top_down"])
def test_depth_matches_a_ray_tracer(width, height, mode, seed):
    runtime = start(
        MAZE,
        seed=seed,
        track_params={"maze.seed": "auto", "spawn.jitter_m": "0.1", "spawn.yaw_jitter_deg": "180"},
        vehicle_params={
            "camera.mode": mode,
            "camera.fov_deg": str(random.Random(seed).uniform(30, 120)),
        },
        flags={"randomisation.camera": "heavy"},
    )
    _, depth_m, labels = draw(runtime, width, height)
    expected_m = traced_depth_m(runtime, width, height)
    # Paint and markers lie a little above what the tracer knows.
    tolerance = np.where(np.isin(labels, (Label.ROAD, Label.MARKER)), 0.01, 1e-4)
    agrees = np.isclose(1 / depth_m, 1 / expected_m, rtol=tolerance, atol=1e-6) | (
        labels == Label.VEHICLE
    )
    assert agrees.mean() > 0.999


def test_the_corridor_has_sky_above_textured_walls_and_floor():
    rgb, _, labels = draw(start(flags={"randomisation.level": "off"}), 320, 240)
    assert [labels[0, 160], labels[80, 160], labels[239, 160], labels[100, 0]] == [
        Label.SKY,
        Label.WALL,
        Label.ROAD,
        Label.WALL,
    ]
    assert tuple(rgb[0, 160]) == (148, 191, 240)
    for label, colour in ((Label.WALL, (0.76, 0.60, 0.42)), (Label.ROAD, (0.72, 0.58, 0.40))):
        shades = rgb[labels == label] / 255 / colour
        assert shades.mean(0) == pytest.approx([1, 1, 1], abs=0.2)
        assert len(np.unique(rgb[labels == label], axis=0)) > 30


@pytest.mark.parametrize(("width", "height"), [(96, 96), (37, 21), (5, 3)])
def test_rows_that_skip_the_z_buffer_get_the_same_colours(width, height, seed):
    jitter = {"maze.seed": "auto", "spawn.jitter_m": "0.1", "spawn.yaw_jitter_deg": "180"}
    for own_seed in range(20 * seed, 20 * seed + 20):
        runtime = start(MAZE, seed=own_seed, track_params=jitter)
        cameras = runtime.scene.simulation.cameras
        alone = cameras.renderer.draw(np.array([0]), cameras.mounts, width, height).rgb[0]
        assert np.array_equal(alone, draw(runtime, width, height)[0])


def test_threads_change_no_pixel():
    runtime = start(track_params={"obstacle_density": "1"})
    frames = []
    for runtime.scene.simulation.state.threads in (1, 2, 3):
        frames.append(draw(runtime, 1280, 723)[0])
    assert all(np.array_equal(frame, frames[0]) for frame in frames)


@pytest.mark.parametrize("visible", [True, False])
def test_other_agents_are_seen_only_if_allowed(visible):
    agents = (AgentConfig(), AgentConfig(track_params={"spawn.position": "0,-0.2"}))
    runtime = start(agents=agents, flags={"agents.see_each_other": str(visible)})
    assert (draw(runtime)[2] == Label.VEHICLE).any() == visible
    range_m = step(runtime).agents[0].state.telemetry["sensor.ultrasonic.front.m"]
    assert range_m == pytest.approx(0.295 if visible else 0.91)


def test_looks_follow_the_seed_unless_switched_off():
    def frames(flags):
        return {pixels_of(step(start(seed=seed, flags=flags))).tobytes() for seed in range(4)}

    assert (len(frames({})), len(frames({"randomisation.looks": "off"}))) == (4, 1)
