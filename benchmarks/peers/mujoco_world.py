"""Our scene as a MuJoCo model.

What is seen is one mesh for each material, which MuJoCo draws faster than a geom for each wall.
What collides is boxes that are never drawn.
"""

import collections
import math
from collections.abc import Iterator

import mujoco
import numpy as np

from benchmarks.scene import IMAGE_SIDE, Scene, footprint_m, yaw_rad
from uavsim.geometry.pose import euler_axes
from uavsim.sim.records import TICK_S, Array
from uavsim.sim.world.layout import Layout
from uavsim.sim.world.models import NO_IMAGE
from uavsim.sim.world.textures import NEUTRAL, SIZE, SLOT_BYTES, Texture, atlas

_HIDDEN_GROUP = 3
_HEADROOM = 1.25  # our texels can brighten a colour; OpenGL's can only darken it

Quad = tuple[tuple[int, tuple[float, ...]], Array, Array]  # material, corners in metres, uv


def _text(numbers) -> str:
    return " ".join(f"{number:.7g}" for number in np.ravel(numbers))


def _quads(layout: Layout) -> Iterator[Quad]:
    for box in layout.boxes:
        material = (int(box["texture"]), (box["red"], box["green"], box["blue"]))
        tile_m = (box["tile_width_m"], box["tile_height_m"])
        foot_m = footprint_m(box)
        low_m, high_m = (np.c_[foot_m, np.full(4, box[key])] for key in ("bottom_m", "top_m"))
        sides_m = [np.array([low_m[n - 1], low_m[n], high_m[n], high_m[n - 1]]) for n in range(4)]
        for corners_m in (*sides_m, high_m):
            across_m, up_m = (math.dist(corners_m[0], corners_m[n]) for n in (1, 3))
            places_m = np.array([(0, 0), (across_m, 0), (across_m, up_m), (0, up_m)])
            yield material, corners_m, places_m / tile_m
    for face in layout.faces:
        first, second, last = face["uv"]
        uv = np.array([first, second, second + last - first, last])
        yield (int(face["texture"]), tuple(face["rgb"])), face["corners_m"], uv


def _visuals(layout: Layout) -> tuple[str, str]:
    """Assets and geoms."""
    by_material = collections.defaultdict(list)
    for material, corners_m, uv in _quads(layout):
        by_material[material].append((corners_m, uv))
    assets, geoms = "", ""
    for number, ((texture, rgb), quads) in enumerate(by_material.items()):
        corners_m, uv = map(np.array, zip(*quads, strict=True))
        normals = np.cross(corners_m[:, 1] - corners_m[:, 0], corners_m[:, 3] - corners_m[:, 0])
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        triangles = 4 * np.arange(len(quads))[:, None] + [0, 1, 2, 0, 2, 3]
        paint = f'rgba="{_text(rgb)} 1"'
        if texture != Texture.PLAIN:
            assets += f"""<texture name="t{number}" type="2d" builtin="flat"
                                   width="{SIZE}" height="{SIZE}"/>"""
            paint = f'texture="t{number}" rgba="{_text(np.multiply(rgb, _HEADROOM))} 1"'
        assets += f"""
            <material name="m{number}" specular="0" {paint}/>
            <mesh name="m{number}" inertia="shell" vertex="{_text(corners_m)}"
                  normal="{_text(normals.repeat(4, axis=0))}" texcoord="{_text(uv)}"
                  face="{_text(triangles)}"/>"""
        geoms += (
            f'<geom type="mesh" mesh="m{number}" material="m{number}" contype="0" conaffinity="0"/>'
        )
    return assets, geoms


def _imported(layout: Layout) -> tuple[str, str, list[Array]]:
    """Assets, geoms and their images. Nothing collides: MuJoCo would need convex parts."""
    assets, geoms, images = "", "", []
    for number, placed in enumerate(layout.models):
        model, by_paint = placed.model, collections.defaultdict(list)
        for placement in model.placements:
            surface = model.surfaces[placement.surface]
            rows = model.triangles_of(placement)
            image = NO_IMAGE if surface.uv is None else surface.image
            uv = np.zeros((len(rows), 3, 2)) if surface.uv is None else surface.uv[rows]
            by_paint[image, surface.rgb].append(np.dstack([model.corners_m(placement), uv]))
        for part, ((image, rgb), triangles) in enumerate(by_paint.items()):
            name, paint = f"i{number}-{part}", f'rgba="{_text(rgb)} 1"'
            if image != NO_IMAGE:
                images.append(model.images[image][::-1])
                side = len(images[-1])
                assets += f"""<texture name="{name}" type="2d" builtin="flat"
                                       width="{side}" height="{side}"/>"""
                paint += f' texture="{name}"'
            corners, faces = np.unique(
                np.vstack(triangles).reshape(-1, 5), axis=0, return_inverse=True
            )
            assets += f"""
                <material name="{name}" specular="0" {paint}/>
                <mesh name="{name}" inertia="shell" vertex="{_text(corners[:, :3])}"
                      texcoord="{_text(corners[:, 3:])}" face="{_text(faces)}"/>"""
            geoms += f"""<geom type="mesh" mesh="{name}" material="{name}" contype="0"
                               conaffinity="0" pos="{placed.east_m} {placed.north_m} 0"/>"""
    return assets, geoms, images


def _solids(layout: Layout) -> str:
    return "".join(
        f"""<geom type="box" group="{_HIDDEN_GROUP}" euler="0 0 {yaw_rad(box)}"
            pos="{box["x_m"]} {box["y_m"]} {(box["top_m"] + box["bottom_m"]) / 2}"
            size="{box["half_length_m"]} {box["half_width_m"]}
                  {(box["top_m"] - box["bottom_m"]) / 2}"/>"""
        for box in layout.boxes
    )


def _robot(scene: Scene) -> str:
    """A box that slides and turns in the plane: wheels would only slow MuJoCo down.

    The range is cast from its middle, as ours is: the sensor's own place can lie beyond a wall.
    """
    body, camera, ultrasonic = scene.body, scene.camera, scene.ultrasonic
    _, left, up = euler_axes(camera.yaw_rad, camera.pitch_rad, camera.roll_rad)
    return f"""
        <body>
          <joint name="east" type="slide" axis="1 0 0"/>
          <joint name="north" type="slide" axis="0 1 0"/>
          <joint name="yaw" type="hinge" axis="0 0 1"/>
          <geom type="box" group="{_HIDDEN_GROUP}" mass="1" pos="0 0 {body.height_m / 2}"
                size="{body.length_m / 2} {body.width_m / 2} {body.height_m / 2}"/>
          <site name="ultrasonic" group="{_HIDDEN_GROUP}" zaxis="1 0 0"
                pos="0 0 {ultrasonic.up_m}"/>
          <camera pos="{camera.ahead_m} {camera.left_m} {camera.up_m}"
                  xyaxes="{_text(np.negative(left))} {_text(up)}"
                  fovy="{math.degrees(camera.vertical_fov_rad)}"/>
        </body>"""


def build_model(scene: Scene, sky: bool) -> mujoco.MjModel:
    """Without `sky`, it is black above the walls, which draws faster."""
    look = scene.layout.look
    assets, geoms = _visuals(scene.layout)
    imported_assets, imported_geoms, images = _imported(scene.layout)
    assets, geoms = assets + imported_assets, geoms + imported_geoms
    if sky:
        assets += f"""<texture type="skybox" builtin="flat" width="8" height="48"
                               rgb1="{_text(look.sky_rgb)}" rgb2="{_text(look.sky_rgb)}"/>"""
    model = mujoco.MjModel.from_xml_string(f"""
        <mujoco>
          <compiler angle="radian"/>
          <option timestep="{TICK_S}" integrator="implicitfast" gravity="0 0 0"/>
          <statistic extent="1"/>
          <visual>
            <global offwidth="{IMAGE_SIDE}" offheight="{IMAGE_SIDE}"/>
            <quality shadowsize="0" offsamples="0"/>
            <headlight active="0"/>
            <map znear="0.004" zfar="50"/>
          </visual>
          <asset>{assets}</asset>
          <worldbody>
            <light directional="true" castshadow="false" specular="0 0 0"
                   dir="{_text(np.negative(look.sun_direction))}"
                   ambient="{_text([look.ambient] * 3)}" diffuse="{_text([look.sunlight] * 3)}"/>
            {geoms}{_solids(scene.layout)}{_robot(scene)}
          </worldbody>
          <actuator>
            <velocity joint="east" kv="10"/>
            <velocity joint="north" kv="10"/>
            <velocity joint="yaw" kv="0.1"/>
          </actuator>
          <sensor><rangefinder site="ultrasonic"/></sensor>
        </mujoco>""")
    materials = dict.fromkeys(material for material, _, _ in _quads(scene.layout))
    textures = [texture for texture, _ in materials if texture != Texture.PLAIN]
    greys = atlas().reshape(-1, SLOT_BYTES)[textures, SIZE * SIZE :] * (255 / NEUTRAL / _HEADROOM)
    texels = [*np.minimum(greys, 255).repeat(3, axis=1), *map(np.ravel, images)]
    for address, own in zip(model.tex_adr[: model.ntex - sky], texels, strict=True):
        model.tex_data[address : address + len(own)] = own
    return model
