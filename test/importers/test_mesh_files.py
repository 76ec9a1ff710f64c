"""`world.meshes`, and the text that carries a model."""

import contextlib
import io

import numpy as np
import pybase64
import pytest
import trimesh
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from support.gazebo import WEDGE_OBJ, collada, extent, triangles_of, write
from uavsim.errors import InputError
from uavsim.scenario.format.loader import load_scenario
from uavsim.sim.world.model_text import PREFIX, decode_model, encode_model

WEDGE = trimesh.load_mesh(io.StringIO(WEDGE_OBJ), "obj", process=False)
# Red over blue, so that an image that is upside down shows.
FLAG = Image.fromarray(np.repeat([[[255, 0, 0]] * 4, [[0, 0, 255]] * 4], 2, 0).astype(np.uint8))
FLAG.save(_stream := io.BytesIO(), "PNG")
FLAG_PNG = _stream.getvalue()
TEXTURED_OBJ = (
    "mtllib a b.mtl\nusemtl m\nv 0 0 0\nv 1 0 0\nv 0 2 0\nv 0 0 3\n"
    "vt 0 0.9\nvt 0 0.1\nf 1/1 2/1 3/1\nf 1/2 2/2 4/2\n"
)
RELATIVE_OBJ = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf -3 -2 -1\nv 5 5 5\nv 6 5 5\nv 5 6 5\nf -3 -2 -1\n"


def read(folder, files, more=""):
    entry = f"{{file: {write(folder, files).name}, {more}}}"
    scenario = load_scenario(str(write(folder, {"s.yaml": f"world:\n  meshes:\n  - {entry}"})))
    return decode_model(scenario.config.track_params["model.meshes"]), scenario.warnings


def colours_of(model):
    rows = np.vstack([model.colours(model.surfaces[one.surface]) for one in model.placements])
    return sorted(rows.round(1).astype(float).tolist())


def textured_glb():
    vertices, uv = WEDGE.triangles.reshape(-1, 3), [(0, 0.9)] * 3 + [(0, 0.1)] * 3
    paint = trimesh.visual.material.PBRMaterial(baseColorTexture=FLAG)
    visual = trimesh.visual.TextureVisuals(uv, paint)
    return trimesh.Trimesh(vertices, [[0, 1, 2], [3, 4, 5]], visual=visual, process=False).export(
        file_type="glb"
    )


@pytest.mark.parametrize(
    ("files", "more", "expected"),
    [
        ({"w.obj": WEDGE_OBJ}, "", [0, 0, 0, 1, 2, 3]),
        (
            {"w.obj": WEDGE_OBJ.replace(" ", "\t").replace("\n", " # n\r\n ")},
            "",
            [0, 0, 0, 1, 2, 3],
        ),
        ({"w.obj": RELATIVE_OBJ}, "", [0, 0, 0, 6, 6, 5]),
        ({"w.stl": WEDGE.export(file_type="stl") + b"\0\0"}, "", [0, 0, 0, 1, 2, 3]),
        ({"w.dae": collada("<up_axis>\n Z_UP\n</up_axis>")}, "", [0, 0, 0, 11, 2, 3]),
        ({"w.obj": WEDGE_OBJ}, "upAxis: y", [0, -3, 0, 1, 0, 2]),
        ({"w.obj": WEDGE_OBJ}, "position: [5, 1, 7], yawDeg: 90", [5, 6, 1, 7, 7, 4]),
        ({"w.obj": WEDGE_OBJ}, "scale: [2, 10, 3]", [0, 0, 0, 2, 6, 30]),
        ({"W.STL": WEDGE.export(file_type="stl")}, "scale: 0.5", [0, 0, 0, 0.5, 1, 1.5]),
        ({"w.stl": WEDGE.export(file_type="stl_ascii")}, "", [0, 0, 0, 1, 2, 3]),
        ({"w.glb": WEDGE.export(file_type="glb")}, "", [0, -3, 0, 1, 0, 2]),
        (
            dict(sorted(WEDGE.export(file_type="gltf").items(), reverse=True)),
            "",
            [0, -3, 0, 1, 0, 2],
        ),
        (
            {"w.dae": collada('<unit meter="0.1"/><up_axis>Z_UP</up_axis>')},
            "",
            [0, 0, 0, 1.1, 0.2, 0.3],
        ),
        ({"w.dae": collada()}, "", [0, -3, 0, 11, 0, 2]),
        ({"w.dae": collada("<up_axis>X_UP</up_axis>")}, "", [-2, -3, 0, 0, 0, 11]),
    ],
)
def test_units_up_axes_and_placing(tmp_path, files, more, expected):
    assert extent(read(tmp_path, files, more)[0]) == expected


@pytest.mark.parametrize(
    "files",
    [
        {
            "w.obj": TEXTURED_OBJ,
            "a b.mtl": "newmtl m\nmap_Kd C:\\art\\FLAG.png",
            "flag.png": FLAG_PNG,
        },
        {"w.glb": textured_glb()},
    ],
)
def test_a_texture_is_the_right_way_up(tmp_path, files):
    model, warnings = read(tmp_path, files)
    assert (model.colours(model.surfaces[0]).tolist(), warnings) == ([[1, 0, 0], [0, 0, 1]], [])


@pytest.mark.parametrize("kind", ["obj", "glb", "dae"])
def test_vertex_colours(tmp_path, kind):
    painted = trimesh.Trimesh(WEDGE.triangles.reshape(-1, 3), [[0, 1, 2], [3, 4, 5]], process=False)
    painted.visual.vertex_colors = [(255, 0, 0, 255)] * 3 + [(0, 255, 0, 255)] * 3
    model, _ = read(tmp_path, {f"w.{kind}": painted.export(file_type=kind)})
    assert colours_of(model) == [[0, 1, 0], [1, 0, 0]]


@pytest.mark.parametrize("name", ["absent.png", "broken.png", "https://example.invalid/a.png"])
def test_a_texture_that_cannot_be_had_is_a_warning(tmp_path, name):
    model, warnings = read(tmp_path, {"w.dae": collada(image=name), "broken.png": FLAG_PNG[:50]})
    assert (model.triangle_count, model.images, len(warnings)) == (4, (), 1)


def test_a_doorway_in_one_face_stays_open(tmp_path):
    wall = [(0, 0), (1, 0), (1, 2), (2, 2), (2, 0), (3, 0), (3, 3), (0, 3)]
    text = "".join(f"v {x} 0 {z}\n" for x, z in wall) + "f 1 2 3 4 5 6 7 8"
    a, b, c = triangles_of(read(tmp_path, {"w.obj": text})[0]).transpose(1, 0, 2)
    areas = -np.cross(b - a, c - a)[:, 1] / 2
    assert (areas.sum(), areas.min() > 0) == (7, True)


@pytest.mark.parametrize(
    ("old", "new", "triangles", "told"),
    [
        ('url="#e"', 'url="#x"', 4, "material '#m'"),
        ("<translate>", '<instance_node url="b.dae#x"/><translate>', 4, "node 'b.dae#x'"),
        ('<instance_geometry url="#g"', '<instance_geometry url="#x"', 2, "geometry '#x'"),
    ],
)
def test_a_broken_collada_reference_is_told_and_loses_nothing_else(
    tmp_path, old, new, triangles, told
):
    model, (warning,) = read(tmp_path, {"w.dae": collada().replace(old, new, 1)})
    assert (model.triangle_count, f"w.dae: the {told} is missing" in warning) == (triangles, True)


@pytest.mark.parametrize(
    ("files", "more", "message"),
    [
        ({"w.obj": WEDGE_OBJ + "f -1 -2 -5"}, "", "w.obj: is broken"),
        ({"w.stl": (WEDGE.export(file_type="stl_ascii") * 2)[:-30]}, "", "w.stl: .*endsolid"),
        ({"w.dae": collada().replace("10 0 0", "10,5 0 0")}, "", "w.dae: is broken"),
        ({"w.obj": WEDGE_OBJ}, "rotation: 90", "'rotation' is none of"),
        ({"w.obj": WEDGE_OBJ}, "scale: 0", "greater than 0"),
        ({"w.obj": WEDGE_OBJ + "f 1 2 9"}, "", "w.obj: is broken"),
        ({"w.fbx": ""}, "", "is not an OBJ"),
        ({"w.stl": WEDGE.export(file_type="stl")[:-9]}, "", "w.stl: is broken"),
        ({"w.stl": "version https://git-lfs.github.com/spec/v1"}, "", "git lfs pull"),
        ({"w.dae": "<!DOCTYPE a [<!ENTITY b 'c'>]>" + collada()}, "", "w.dae:1: a DOCTYPE"),
        ({"w.dae": collada().replace("3 3</p>", "9 3</p>")}, "", "w.dae: is broken"),
        ({"w.gltf": '{"accessors": [{"count": 9999999999}]}'}, "", "limit of 2000000"),
        ({"w.gltf": '{"extensionsRequired": ["KHR_draco_mesh_compression"]}'}, "", "without comp"),
    ],
)
def test_refusals(tmp_path, files, more, message):
    with pytest.raises(InputError, match=rf"s.yaml:3: world.meshes\[0\].*{message}"):
        read(tmp_path, files, more)


SAMPLES = {
    "w.obj": TEXTURED_OBJ.encode(),
    "w.dae": collada(image="flag.png").encode(),
    "w.glb": textured_glb(),
    "w.stl": WEDGE.export(file_type="stl"),
}
DAMAGE = st.lists(st.tuples(st.floats(0, 0.999), st.sampled_from(b"\0\x7f\xff-09 e")), max_size=3)


def damaged(data, damage):
    data = bytearray(data)
    for share, byte in damage:
        data[int(share * len(data))] = byte
    return bytes(data)


@settings(max_examples=150)
@given(st.sampled_from(sorted(SAMPLES)), DAMAGE)
def test_a_damaged_mesh_is_read_or_refused(tmp_path_factory, name, damage):
    with contextlib.suppress(InputError):
        read(tmp_path_factory.getbasetemp(), {name: damaged(SAMPLES[name], damage)})


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    files = {"w.dae": collada(image="flag.png"), "flag.png": FLAG_PNG}
    return encode_model(read(tmp_path_factory.mktemp("packed"), files)[0])


def test_a_models_text_keeps_its_instances_and_comes_back_the_same(packed):
    model = decode_model(packed)
    assert (len(model.surfaces), len(model.placements)) == (1, 2)
    assert (model.images[0] == np.asarray(FLAG)).all()
    assert encode_model(model) == packed


@settings(max_examples=300)
@given(DAMAGE)
def test_damaged_text_gives_a_sound_model_or_is_refused(packed, damage):
    data = damaged(zstandard.decompress(pybase64.b64decode(packed[len(PREFIX) :])), damage)
    with contextlib.suppress(InputError):
        model = decode_model(PREFIX + pybase64.b64encode_as_string(zstandard.compress(data)))
        assert np.isfinite(model.faces()["corners_m"]).all()


def test_text_that_would_unpack_to_too_much_is_refused():
    frame = b"\x28\xb5\x2f\xfd\xe0" + (2**40).to_bytes(8, "little") + b"\x01\0\0"
    with pytest.raises(InputError, match="too large"):
        decode_model(PREFIX + pybase64.b64encode_as_string(frame))
