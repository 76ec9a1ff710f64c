"""A traffic light as it is seen. Its lamps blink by the same figures that its sensor reads."""

import math

from uavsim.geometry.pose import Pose
from uavsim.sim.tracks.outdoors import STEEL, Outdoors, filtered, prism
from uavsim.sim.tracks.outlines import disc, rectangle
from uavsim.sim.world.instances import Kind
from uavsim.sim.world.junctions import Signal
from uavsim.sim.world.surfaces import STEADY, Blink, Label, Material

_HOUSING = Material((0.09, 0.09, 0.10), Label.TRAFFIC_LIGHT)
_LAMP_RGBS = ((0.10, 1.0, 0.42), (1.0, 0.76, 0.08), (1.0, 0.12, 0.08))  # from the bottom up
_LAMP_PITCH_M, _LAMP_RADIUS_M = 0.46, 0.19
_MAST_M = 5.6


def traffic_light(scene: Outdoors, signal: Signal, beyond_m: float) -> None:
    """A mast on the right kerb, `beyond_m` past the stop line so that a waiting driver sees it."""
    scene.signals.append(signal)
    arm_m = signal.lane_width_m / 2 + 0.7
    over_lane = signal.stop_line.shifted(beyond_m, 0.0)
    foot = over_lane.shifted(0.0, -arm_m)
    with scene.instance(Kind.TRAFFIC_LIGHT):
        scene.shaded_box(foot, (0.16, 0.16, _MAST_M), STEEL)
        arm = rectangle(foot.shifted(0.0, arm_m / 2), 0.1, arm_m)
        prism(scene.mesh, arm, _MAST_M - 0.3, _MAST_M - 0.2, STEEL)
        for place, up_m in ((over_lane, _MAST_M - 0.4), (foot, 2.9)):
            head = place.shifted(-0.22, 0.0)._replace(z_m=up_m, yaw_rad=place.yaw_rad + math.pi)
            _head(scene, signal, head)


def _head(scene: Outdoors, signal: Signal, middle: Pose) -> None:
    half_m = 1.6 * _LAMP_PITCH_M
    outline = rectangle(middle, 0.28, 0.54)
    prism(scene.mesh, outline, middle.z_m - half_m, middle.z_m + half_m, _HOUSING)
    red_ticks = signal.cycle_ticks - signal.green_ticks - signal.yellow_ticks
    on_tick = signal.green_tick
    for row, on_ticks in enumerate((signal.green_ticks, signal.yellow_ticks, red_ticks)):
        lamp = Material(_LAMP_RGBS[row], Label.TRAFFIC_LIGHT)
        rim = disc((0.0, middle.z_m + (row - 1) * _LAMP_PITCH_M), _LAMP_RADIUS_M, 8)
        for proud_m, paint, blink in (
            (0.15, filtered(lamp, (0.2, 0.2, 0.2)), STEADY),
            (0.16, lamp._replace(glows=True), Blink(signal.cycle_ticks, on_tick, on_ticks)),
        ):
            corners_m = [(*middle.shifted(proud_m, left_m)[:2], up_m) for left_m, up_m in rim]
            scene.mesh.face(corners_m, paint, blink=blink)
        on_tick += on_ticks
