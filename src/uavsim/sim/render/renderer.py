"""Frames for a batch of cameras: buffers, threads and the shapes of the vehicles."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from uavsim.geometry.pose import Vector
from uavsim.sim.kernels.threads import share
from uavsim.sim.physics.sample_hold import SensorSample
from uavsim.sim.physics.triangle_tree import DEEPEST
from uavsim.sim.records import FACE, Array, indexes
from uavsim.sim.render.draw import draw_frames
from uavsim.sim.render.model_draw import draw_models
from uavsim.sim.render.model_paints import paints_of
from uavsim.sim.render.project import FACET, FIRST_FACE, MESH, MOUNT
from uavsim.sim.render.raster import make_band
from uavsim.sim.render.shade import make_plan
from uavsim.sim.state import State
from uavsim.sim.world.layout import joined
from uavsim.sim.world.textures import atlas

_PIXELS_A_THREAD = 60_000  # below this, waking a thread costs more than it saves
_PIXELS_A_STRIP = 40_000
_NO_DEPTH, _NO_LABELS, _NO_INSTANCES = (
    np.empty((0, 0, 0), kind) for kind in (np.float32, np.uint8, np.int32)
)


class Pictures(NamedTuple):
    """Views by camera, row and column. What was not asked for has no cameras."""

    rgb: Array  # uint8, three channels
    depth_m: Array  # float32, along the optical axis; infinite for the sky
    labels: Array  # uint8 values of `Label`
    instances: Array  # int32 ids


class Stretched(NamedTuple):
    """Bodies whose lamps choose one of some shapes, which is drawn at the body's present size."""

    bodies: Sequence[int] = ()
    shapes: Sequence[Array] = ()
    size_m: Vector = (0.0, 0.0, 0.0)  # of every shape


def looks_of(lamps: Array, count: int) -> Array:
    """Which of `count` shapes each `lamps_low` chooses: that of its highest bit."""
    numbers: Array = np.clip(np.frexp(lamps)[1] - 1, 0, count - 1)
    return numbers


class Renderer:
    def __init__(
        self,
        state: State,
        shapes: Sequence[Array],
        instance_ids: Sequence[int],
        changing: Mapping[int, Callable[[], Array]],
        stretched: Stretched,
    ) -> None:
        """`shapes` holds each body's faces. Bodies of one kind pass the same array.

        Those in `changing` have an array of their own, and are asked anew for each picture.
        """
        self._state, self._changing = state, changing
        distinct = {id(shape): shape for shape in (*shapes, *stretched.shapes)}
        meshes, first = {}, 0
        for key, shape in distinct.items():
            radius_m = np.linalg.norm(shape["corners_m"], axis=-1).max()
            meshes[key] = (radius_m, 0.0, 0.0, 0.0, first, len(shape), False, 0)
            first += len(shape)
        self._meshes = np.array([meshes[id(shape)] for shape in shapes], MESH)
        self._meshes["instance"] = instance_ids
        self._meshes["has_cockpit"][list(changing)] = True
        self._stretched = np.array(stretched.bodies, np.int64)
        self._looks = np.array([meshes[id(shape)] for shape in stretched.shapes], MESH)
        self._meshes[["length_m", "width_m", "height_m"]][self._stretched] = stretched.size_m
        self._meshes["count"][self._stretched] = self._looks["count"].max(initial=0)
        self._mesh_faces = joined(FACE, distinct.values())
        in_world = np.bincount(state.world_of, self._meshes["count"], minlength=1)
        self._most_vehicle_faces = int(in_world.max())
        self._buffers: dict[tuple[int, int], tuple[Any, ...]] = {}

    def draw(
        self,
        viewers: Array,
        mounts: Array,
        width: int,
        height: int,
        moment: SensorSample | None = None,
        *,
        colour: bool = True,
        depth: bool = False,
        labels: bool = False,
        instances: bool = False,
    ) -> Pictures:
        """What the bodies `viewers` see. `mounts` has one camera mount for every body."""
        state, count, when = self._state, len(viewers), moment or self._state
        for index, faces_now in self._changing.items():
            first, face_count = self._meshes[["first", "count"]][index].item()
            self._mesh_faces[first : first + face_count] = faces_now()
        if len(self._stretched):
            looks = looks_of(when.bodies["lamps_low"][self._stretched], len(self._looks))
            for name in ("radius_m", "first", "count"):
                self._meshes[name][self._stretched] = self._looks[name][looks]
        has_models, size = bool(state.models.placed), (height, width)
        pictures = Pictures(
            np.empty((count * colour, *size, 3), np.uint8),
            np.empty((count, *size), np.float32) if depth or has_models else _NO_DEPTH,
            np.empty((count, *size), np.uint8) if labels else _NO_LABELS,
            np.empty((count, *size), np.int32) if instances else _NO_INSTANCES,
        )
        threads = min(state.threads, count * width * height // _PIXELS_A_THREAD)
        strips = 1 if threads <= 1 else max(1, width * height // _PIXELS_A_STRIP)
        cameras = indexes(viewers), np.ascontiguousarray(mounts, MOUNT)

        def task(thread: int, jobs: Array) -> None:
            state.shortcuts[draw_frames](
                *cameras, state.world_of, when.worlds, when.bodies,
                state.layouts, state.looks, state.boxes, state.faces,
                self._meshes, self._mesh_faces, atlas(), *pictures, strips,
                *self._scratch(thread, width), jobs,
            )  # fmt: skip

        share(threads, task)
        if not has_models:
            return pictures
        paints = paints_of(state.models.pool)

        def add_models(_thread: int, jobs: Array) -> None:
            nearness, owners = np.empty((height, width)), np.empty((height, width), np.int64)
            draw_models(
                viewers, mounts, state.world_of, when.worlds, when.bodies,
                state.layouts, state.looks, state.models.arrays, *paints, *pictures, strips,
                nearness, owners, np.empty(DEEPEST + 1, np.int64), jobs,
            )  # fmt: skip

        share(threads, add_models)
        return pictures._replace(depth_m=pictures.depth_m[: count * depth])

    def _scratch(self, thread: int, width: int) -> tuple[Any, ...]:
        boxes, faces = self._state.boxes.shape[1], self._state.faces.shape[1]
        most_facets = FIRST_FACE + 3 * boxes + faces + self._most_vehicle_faces + 1
        buffers = self._buffers.get((thread, width))
        if buffers is None or len(buffers[0]) < most_facets:
            facets = np.zeros(most_facets, FACET)
            buffers = facets, make_band(width, most_facets), make_plan(width)
            self._buffers[thread, width] = buffers
        return buffers
