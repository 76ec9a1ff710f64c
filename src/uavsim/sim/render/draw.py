"""The kernels that draw frames (colour, depth, labels and instance ids) and say from where."""

import numpy as np

from uavsim.sim.kernels.jit import device, kernel
from uavsim.sim.kernels.noise import uniform
from uavsim.sim.kernels.threads import claim
from uavsim.sim.records import Array, Record
from uavsim.sim.render.project import (
    FIRST_FACE,
    Lens,
    add_backdrop,
    add_box,
    add_mesh_face,
    add_vehicle,
    aim,
)
from uavsim.sim.render.raster import BAND_ROWS, Band, resolve_band
from uavsim.sim.render.shade import ShadingPlan, paint_band, plan_band

_ORIGIN_M = (0.0, 0.0, 0.0)
_WORLD_AXES = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
_RAIN_STREAKS = 260
_RAIN_PURPOSE = 1


@device
def _add_layout(
    lens: Lens, look: Record, layout: Record, boxes: Array, faces: Array, tick: int, facets: Array
) -> int:
    add_backdrop(lens, look, facets)
    count = FIRST_FACE
    for number in range(layout.box_count):
        count = add_box(lens, look, boxes[number], facets, count)
    for number in range(layout.face_count):
        face = faces[number]
        if face.cycle_ticks == 0 or (tick - face.on_tick) % face.cycle_ticks < face.on_ticks:
            count += add_mesh_face(
                lens, look, face, face.instance, _ORIGIN_M, _WORLD_AXES, facets[count]
            )
    return count


@device
def add_rain(key: int, tick: int, rain: float, rgb: Array, top: int, bottom: int) -> None:
    """Lighten slanting streaks in the rows `top` to `bottom`."""
    height, width = rgb.shape[0], rgb.shape[1]
    for streak in range(int(rain * _RAIN_STREAKS * width / 1280) + 1):
        length = int(height * (0.03 + 0.06 * uniform(key, _RAIN_PURPOSE, tick, 3 * streak))) + 1
        first_y = (
            int(uniform(key, _RAIN_PURPOSE, tick, 3 * streak + 1) * (height + length)) - length
        )
        first_x = uniform(key, _RAIN_PURPOSE, tick, 3 * streak + 2) * width
        for y in range(max(first_y, top), min(first_y + length, bottom)):
            x = int(first_x + 0.15 * (y - first_y)) % width
            for channel in range(3):
                rgb[y, x, channel] = (2 * rgb[y, x, channel] + 215) // 3


@kernel
def draw_frames(
    viewers: Array,
    mounts: Array,
    world_of: Array,
    worlds: Array,
    bodies: Array,
    layouts: Array,
    looks: Array,
    boxes: Array,
    faces: Array,
    meshes: Array,
    mesh_faces: Array,
    atlas: Array,
    rgb: Array,
    depth_m: Array,
    labels: Array,
    instances: Array,
    strips: int,
    facets: Array,
    band: Band,
    plan: ShadingPlan,
    jobs: Array,
) -> None:
    """Draw what each of `viewers` sees, in `strips` jobs a frame. An empty output is skipped."""
    height, width = rgb.shape[1], rgb.shape[2]
    nearness, owners, stride = band.nearness, band.owners, len(band.owners) // BAND_ROWS
    every_pixel = len(depth_m) + len(labels) + len(instances) > 0
    strip_rows = -(-height // (strips * BAND_ROWS)) * BAND_ROWS
    projected, count = -1, 0
    while True:
        frame, strip = divmod(claim(jobs), strips)
        if frame >= len(viewers):
            return
        viewer = viewers[frame]
        world = worlds[world_of[viewer]]
        layout, look = world.layout, looks[world.layout]
        if frame != projected:
            projected = frame
            lens = aim(bodies[viewer], mounts[viewer], width, height)
            count = _add_layout(
                lens, look, layouts[layout], boxes[layout], faces[layout], world.tick, facets
            )
            sees_itself = mounts[viewer].onboard == 0 or meshes[viewer].has_cockpit != 0
            for index in range(world.first_body, world.first_body + world.body_count):
                if sees_itself if index == viewer else world.peers_visible != 0:
                    body, mesh = bodies[index], meshes[index]
                    count = add_vehicle(lens, look, body, mesh, mesh_faces, facets, count)
        first_row, end_row = strip * strip_rows, min((strip + 1) * strip_rows, height)
        for top in range(first_row, end_row, BAND_ROWS):
            rows = min(BAND_ROWS, height - top)
            resolve_band(facets, count, top, width, band, every_pixel)
            if len(rgb):
                runs = plan_band(facets, band, top, rows, width, plan)
                paint_band(facets, look, plan, runs, top, rows, atlas, rgb, frame)
            for row in range(rows if len(depth_m) else 0):
                for x in range(width):
                    depth_m[frame, top + row, x] = np.float32(1.0) / nearness[row * stride + x]
            for row in range(rows if len(labels) else 0):
                for x in range(width):
                    labels[frame, top + row, x] = facets[owners[row * stride + x]].label
            for row in range(rows if len(instances) else 0):
                for x in range(width):
                    instances[frame, top + row, x] = facets[owners[row * stride + x]].instance
        # Where there are models, the rain has to wait for them.
        if look.rain > 0.0 and len(rgb) and not layouts[layout].model_count:
            key = bodies[viewer].noise_key
            add_rain(key, world.tick, look.rain, rgb[frame], first_row, end_row)


@kernel
def locate_cameras(viewers: Array, mounts: Array, bodies: Array, matrices: Array) -> None:
    """Fill in the 4×4 matrices from each optical frame (x right, y down, z ahead) to the world."""
    for number in range(len(viewers)):
        lens = aim(bodies[viewers[number]], mounts[viewers[number]], 1, 1)
        forward, left, up = lens.axes
        matrix = matrices[number]
        for row in range(3):
            matrix[row, 0], matrix[row, 1] = 0.0 - left[row], 0.0 - up[row]
            matrix[row, 2], matrix[row, 3] = forward[row], lens.eye_m[row]
            matrix[3, row] = 0.0
        matrix[3, 3] = 1.0
