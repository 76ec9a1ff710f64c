"""Gazebo worlds, from their files to triangles."""

import contextlib
import io
import itertools
import math
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from support.gazebo import WEDGE_OBJ, box, collada, extent, mesh, model, part, triangles_of, world
from support.gazebo import write as write_files
from uavsim.errors import InputError
from uavsim.importers.resources import Resources
from uavsim.importers.sdf_worlds import read_world, world_of
from uavsim.importers.xml_files import allowing_xacro, parse_plain_xml
from uavsim.sim.world.model_text import decode_model, encode_model

QUARTER = math.pi / 2
UNIFORM = "<distribution><type>uniform</type></distribution>"
CRATE = f"<sdf>{model('crate', box(), '0 0 0.5 0 0 0')}</sdf>"


def include(uri, more=""):
    return f"<include><uri>{uri}</uri>{more}</include>"


def png(colour):
    Image.new("RGB", (3, 2), colour).save(stream := io.BytesIO(), "PNG")
    return stream.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(*elements, files=(), **options):
        file = write_files(tmp_path, {"pkg/worlds/w.sdf": world(*elements), **dict(files)})
        return read_world(file, **options)

    return read


def outline(points):
    return (
        "<polyline><height>2</height>"
        + "".join(f"<point>{p}</point>" for p in points)
        + "</polyline>"
    )


@pytest.mark.parametrize(
    ("shape", "size", "volume"),
    [
        (box("1 2 3"), (1, 2, 3), 6),
        ("<cylinder><radius>1</radius><length>3</length></cylinder>", (2, 2, 3), 3 * math.pi),
        ("<sphere><radius>1</radius></sphere>", (2, 2, 2), 4 / 3 * math.pi),
        ("<capsule><radius>1</radius><length>2</length></capsule>", (2, 2, 4), 10 / 3 * math.pi),
        ("<cone><radius>1</radius><length>3</length></cone>", (2, 2, 3), math.pi),
        ("<ellipsoid><radii>1 2 3</radii></ellipsoid>", (2, 4, 6), 8 * math.pi),
        ("<plane><normal>0 1 0</normal><size>2 3</size></plane>", (2, 0, 3), 0),
        (outline(["0 0", "4 0", "4 4", "0 4"]) + outline(["1 1", "2 1", "1 2"]), (4, 4, 2), 31),
    ],
)
def test_a_shape_has_its_size_and_is_closed_and_faces_outwards(read, shape, size, volume):
    found = read(model("m", shape)).model
    assert np.ptp(np.reshape(extent(found), (2, 3)), axis=0) == pytest.approx(size)
    assert np.linalg.det(triangles_of(found) + 0.0).sum() / 6 == pytest.approx(volume, rel=0.01)


def test_poses_compose_through_frames_nesting_degrees_and_quaternions(read):
    half = math.sqrt(0.5)
    inner = f"""<model name='inner'><pose relative_to='arm'>1 0 0 0 0 0</pose><link name='tip'>
      <pose rotation_format='quat_xyzw'>0 0 1 {half} 0 0 {half}</pose>
      {part("visual", box("0.2 0.4 0.6"))}</link></model>"""
    found = read(
        "<frame name='dock'><pose degrees='true'>10 0 0 0 0 90</pose></frame>",
        f"""<model name='outer'><pose relative_to='dock'>1 0 0 0 0 0</pose>{inner}
        <frame name='arm' attached_to='base'><pose>2 0 0 0 0 0</pose></frame>
        <link name='base'><pose relative_to='outer'>0 1 0 0 0 0</pose></link></model>""",
        model("mark", box()).replace("<pose>", "<pose relative_to='outer::inner::tip'>"),
    ).model
    assert extent(found, "outer") == [8.7, 3.9, 0.8, 9.3, 4.1, 1.2]
    assert extent(found, "mark") == [8.5, 3.5, 0.5, 9.5, 4.5, 1.5]


def test_includes_are_found_placed_and_share_their_triangles(read, tmp_path, monkeypatch):
    config = "<model><sdf version='1.10'>new.sdf</sdf><sdf version='1.9'>old.sdf</sdf></model>"
    monkeypatch.setenv("GZ_SIM_RESOURCE_PATH", f"/nowhere:{tmp_path / 'listed'}")
    monkeypatch.setenv("GZ_FUEL_CACHE_PATH", str(tmp_path / "fuel"))
    files = {
        "pkg/package.xml": "<package><name>own</name></package>",
        "pkg/models/near/model.config": config,
        "pkg/models/near/new.sdf": CRATE,
        "checkout/package.xml": "<package><name>sibling</name></package>",
        "checkout/crate/model.sdf": CRATE,
        "listed/listed_crate/model.sdf": CRATE,
        "a/b/given/model.sdf": CRATE,
        "fuel/fuel.gazebosim.org/ann/models/big crate/2/model.sdf": CRATE,
    }
    uris = ["model://near", "package://sibling/crate", "model://listed_crate", "model://given"]
    uris += ["https://fuel.gazebosim.org/1.0/Ann/models/Big%20Crate", "../models/near/new.sdf"]
    moved = include(uris[0], "<name>moved</name><pose>5 0 0 0 0 0</pose>")
    built_in = include("model://sun") + include("model://ground_plane")
    found = read(*map(include, uris), moved, built_in, files=files, folders=[tmp_path / "a/b"])
    assert (len(found.model.names), len(found.model.surfaces)) == (7, 1)
    assert extent(found.model, "crate_2") == [-0.5, -0.5, 0, 0.5, 0.5, 1]
    assert extent(found.model, "moved") == [4.5, -0.5, -0.5, 5.5, 0.5, 0.5]


def test_a_saved_state_wins_over_a_models_own_pose(read):
    state = """<state><model name='a'><pose>3 0 1 0 0 0</pose><scale>2 1 1</scale></model>
      <model name='b'><link name='link'><pose>0 7 1 0 0 0</pose></link></model></state>"""
    found = read(model("a", box()), model("b", box(), "1 1 1 0 0 0"), state).model
    assert extent(found, "a") == [2, -0.5, 0.5, 4, 0.5, 1.5]
    assert extent(found, "b") == [-0.5, 6.5, 0.5, 0.5, 7.5, 1.5]


def test_populations_fill_their_grid_or_region_the_same_each_time(read):
    def population(more):
        return (
            f"<population name='p'>{model('can', box())}<pose>9 0 1 0 0 0</pose>{more}</population>"
        )

    grid = "<distribution><type>grid</type><rows>2</rows><cols>3</cols><step>2 4 0</step>"
    assert extent(read(population(f"{grid}</distribution>")).model) == [
        6.5,
        -2.5,
        0.5,
        11.5,
        2.5,
        1.5,
    ]
    spread = population(f"{box('2 2 0')}<model_count>20</model_count>")
    first, second = read(spread).model, read(spread).model
    assert (len(first.names), encode_model(first)) == (20, encode_model(second))
    assert 7.5 <= extent(first)[0] < extent(first)[3] <= 10.5
    even = read(spread.replace("</pose><box>", f"</pose>{UNIFORM}<box>")).model
    places = [one.to_model[:2, 3] for one in even.placements]
    assert min(math.dist(*two) for two in itertools.combinations(places, 2)) > 0.3


@pytest.mark.parametrize(
    ("under", "floor_m"),
    [
        (model("slab", box("12 12 0.2"), "0 0 -0.04 0 0 0"), 0.06),
        (model("ground", "", "0 0 -1 0 0 0", parts=part("collision", "<plane/>")), -1),
        (model("pallet", box("2 2 0.2"), "0 0 0.1 0 0 0"), 0),
    ],
)
def test_the_floor_is_put_at_zero(read, under, floor_m):
    posts = (model(f"post{x}", box("1 1 2"), f"{x} {x} 1 0 0 0") for x in (-5, 5))
    found = read(under, *posts)
    assert found.floor_m == pytest.approx(floor_m)
    assert extent(found.model, "post5") == [4.5, 4.5, -floor_m, 5.5, 5.5, round(2 - floor_m, 3)]


def test_collision_shapes_stand_in_for_missing_visuals(read):
    both = part("visual", mesh("Wedge.obj", "<scale>2 1 1</scale>")) + part("collision", box())
    lacking = both.replace("Wedge", "absent")
    found = read(
        model("drawn", "", parts=both),
        model("lacking", "", parts=lacking),
        files={"pkg/worlds/wedge.obj": WEDGE_OBJ},
    )
    assert extent(found.model, "drawn") == [0, 0, 0, 2, 2, 3]
    assert extent(found.model, "lacking") == [-0.5] * 3 + [0.5] * 3
    (warning,) = found.notes.warnings
    assert re.search(r"w.sdf:3: .*absent.obj.* not found. The collision shape is drawn", warning)


def test_a_collada_file_keeps_its_axes_as_in_gazebo_and_gives_a_submesh(read):
    files = {"pkg/worlds/w.dae": collada('<unit meter="0.5"/><up_axis>Y_UP</up_axis>')}
    own = "<submesh><name>copy</name><center>{}</center></submesh>"
    shapes = [mesh("w.dae", more) for more in ("", own.format(0), own.format(1))]
    found = read(*(model(str(n), shape) for n, shape in enumerate(shapes)), files=files).model
    assert extent(found, "0") == [0, 0, 0, 5.5, 1, 1.5]
    assert extent(found, "1") == [5, 0, 0, 5.5, 1, 1.5]
    assert extent(found, "2") == [-0.25, -0.5, -0.75, 0.25, 0.5, 0.75]


@pytest.mark.parametrize(
    ("material", "rgb"),
    [
        ("<diffuse>0 1 0 1</diffuse>", (0, 1, 0)),
        ("<script><name>Gazebo/Blue</name></script><ambient>1 1 1 1</ambient>", (0, 0, 1)),
        ("<pbr><metal><albedo_map>paint/red.png</albedo_map></metal></pbr>", (1, 0, 0)),
        ("<script><uri>scripts</uri><uri>paint</uri><name>My/Tiles</name></script>", (1, 0, 0)),
        ("<script><uri>scripts/m.material</uri><name>My/Tile</name></script>", (0, 0.5, 1)),
    ],
)
def test_materials(read, material, rgb):
    script = "material My/Tiles\n{ texture_unit { texture red.png } }\n"
    script += "material My/Tile {\n // texture red.png\n diffuse 0 .5 1 1\n}"
    files = {"pkg/worlds/paint/red.png": png("red"), "pkg/worlds/scripts/m.material": script}
    visual = part("visual", box(), f"<material>{material}</material>")
    found = read(model("m", "", parts=visual), files=files).model
    assert found.colours(found.surfaces[0])[0] == pytest.approx(rgb)


def test_the_report_names_what_was_left_out(read):
    drive = "<plugin name='gz::sim::systems::DiffDrive' filename='gz-sim-diff-drive-system'/>"
    found = read(
        "<light name='lamp'/>",
        "<actor name='walker'/>",
        model("robot", box(), more=drive),
        model("ball", box()).replace("<static>1", "<static>0"),
        model("lost", box(), "0 0 -99999 0 0 0"),
    )
    assert found.model.names == ("ball",)
    report = "\n".join(found.report())
    for told in (":2: <light", ":3: <actor", ":4: .*vehicle.urdf", ":5: .*stands still", ":6: "):
        assert re.search(told, report.partition("Left out:")[2])
    assert len(found.notes.warnings) == 2


def doubling(count):
    twice = (include(f"{n + 1}.sdf") * 4 for n in range(count))
    files = {
        f"pkg/worlds/{n}.sdf": f"<sdf><model>{two}</model></sdf>" for n, two in enumerate(twice)
    }
    return files | {f"pkg/worlds/{count}.sdf": CRATE}


@pytest.mark.parametrize(
    ("element", "files", "message"),
    [
        (model("m", "<heightmap/>"), {}, r"w.sdf:2: <heightmap>: the ground here is flat"),
        (model("m", "", parts=part("collision", mesh("no.stl"))), {}, r":2: <uri>: 'no.stl' was"),
        (model("m", mesh("b.dae")), {"pkg/worlds/b.dae": "<a>\n<b></a>"}, r":2: .*b.dae:2: broken"),
        (model("m", mesh("b.obj")), {"pkg/worlds/b.obj": "\nv 0,5 0 0"}, r":2: .*b.obj:2: 'v 0,5"),
        (model("m", box(), "1,5 0 0 0 0 0"), {}, r":2: <pose>: should be 6 numbers"),
        (model("m", box("1 1 -1")), {}, r":2: <size>: should be from 0"),
        (model("m", box(), "1e9 0 0 0 0 0"), {}, r":2: <visual.*beyond the limit"),
        (model("m", box()).replace("<pose>", "<pose relative_to='m'>"), {}, "relative to itself"),
        (model("m", box()).replace("<pose>", "<pose relative_to='x'>"), {}, "no link.* 'x'"),
        (include("model://absent"), {}, r":2: <include>: 'model://absent' was not found"),
        (include("https://fuel.gazebosim.org/1.0/A/models/B"), {}, "nothing is downloaded"),
        (include("a.sdf"), {"pkg/worlds/a.sdf": f"<sdf><model>\n{include('a.sdf')}</model></sdf>"},
         r"a.sdf:2: <include>: 'a.sdf' would include itself"),
        (include("0.sdf"), doubling(14), "limit of 200000 parts"),
        (include("a.sdf"), {"pkg/worlds/a.sdf": "\n<!DOCTYPE a [<!ENTITY b 'c'>]><a>&b;</a>"},
         r"a.sdf:2: a DOCTYPE"),
        ("<a>" * 99 + "</a>" * 99, {}, ":2: this is nested deeper"),
        ("<model>", {}, ":3: broken XML"),
    ],
)  # fmt: skip
def test_a_refusal_gives_the_file_the_line_and_the_reason(read, element, files, message):
    with pytest.raises(InputError, match=message):
        read(element, files=files)


def test_what_gazebos_parser_forgives_is_read(tmp_path):
    text = "\n<?xml version='1.0'?>\n<!-- a -- b -->" + world(model("R & D", box()), "<gz:x/>")
    assert read_world(write_files(tmp_path, {"w.sdf": text})).model.names == ("R & D",)


def test_xacro_runs_only_when_allowed_and_its_elements_keep_their_lines(read, tmp_path):
    macro = f"<xacro:macro name='wall' params='x'>\n{model('wall', box('${x} 1 1'))}</xacro:macro>"
    files = {
        "pkg/package.xml": "<package><name>own</name></package>",
        "pkg/m.xml": f"<a>{macro}</a>",
    }
    elements = "<xacro:include filename='$(find own)/m.xml'/>", "<xacro:wall x='$(arg x)'/>"
    with pytest.raises(InputError, match=r"w.sdf:2: .*xacro can run code.*`xacro FILE"):
        read(*elements, files=files, arguments={"x": "4"})
    with allowing_xacro():
        assert extent(read(*elements, arguments={"x": "4"}).model)[3] == 2
        with pytest.raises(InputError, match=r"m.xml:2: <size>"):
            read(*elements, arguments={"x": "-1"})
        with pytest.raises(InputError, match=r"w.sdf:3: xacro: Undefined .* x"):
            read(*elements)
    assert extent(read(*elements, arguments={"x": "4"}).model)[3] == 2  # as it was expanded
    with pytest.raises(InputError, match="xacro can run code"):
        read(*elements, files={"pkg/m.xml": f"<b>{macro}</b>"}, arguments={"x": "4"})


def test_xacro_finds_files_beside_its_own_and_by_patterns(read, tmp_path):
    files = {
        "pkg/sizes.yaml": "x: 4",
        "pkg/parts/a.xml": f"<a>\n{model('m', box('${sizes.x} 1 1'), more='<light/>')}</a>",
    }
    with allowing_xacro():
        found = read(
            """<xacro:property name='sizes' value='${xacro.load_yaml("../sizes.yaml")}'/>""",
            "<xacro:include filename='absent.xml' optional='true'/>",
            "<xacro:include filename='../parts/*.xml'/>",
            files=files,
        )
    assert extent(found.model)[3] == 2
    assert found.notes.left_out[0].startswith(f"{tmp_path}/pkg/worlds/../parts/a.xml:2: <light>")


@pytest.mark.parametrize(
    ("included", "message"),
    [
        ("<a>\n<xacro:include filename='a.xml'/></a>", "a.xml:2: .*include> leads back to itself"),
        ("\n<!DOCTYPE a [<!ENTITY b 'c'>]><a>&b;</a>", "a.xml:2: a DOCTYPE"),
        ("<a>\n<b>${'x' * 2**31}</b></a>", "a.xml:2: .*limit of 1 GiB"),
    ],
)
def test_xacro_is_stopped_at_its_limits(read, included, message):
    with allowing_xacro(), pytest.raises(InputError, match=message):
        read("<xacro:include filename='a.xml'/>", files={"pkg/worlds/a.xml": included})


RICH = world(
    "<frame name='f'><pose degrees='1'>1 2 0 0 0 9</pose></frame>",
    model("a", box("1 2 3"), more="<joint name='j'><child>link</child></joint>"),
    model("b", "<capsule><radius>1</radius><length>2</length></capsule>"),
    model("c", "<plane><normal>0 1 1</normal><size>2 3</size></plane>"),
    model("d", outline(["0 0", "4 0", "4 4"]), more=model("e", "<cone/>")),
    model("h", "<ellipsoid><radii>1 2 3</radii></ellipsoid>"),
    f"<population>{model('g', box())}<model_count>2</model_count></population>",
    "<state><model name='a'><scale>1 1 2</scale></model></state>",
)  # fmt: skip
WORDS = re.findall(r"</?\w+|[\w.]+|.", RICH, re.S)
ODD = ["0", "-1", "1e308", "1e-320", "nan", "99999", "", "a", "f", "link", "é", "<", "::"]


@settings(max_examples=150)
@given(
    st.dictionaries(
        st.sampled_from([n for n, w in enumerate(WORDS) if w.isalnum()]),
        st.sampled_from(ODD),
        max_size=4,
    )
)
def test_a_damaged_world_is_read_or_refused(tmp_path_factory, changes):
    text, file = (
        "".join(changes.get(n, w) for n, w in enumerate(WORDS)),
        tmp_path_factory.getbasetemp() / "w",
    )
    with contextlib.suppress(InputError):
        found = world_of(parse_plain_xml(text, file), Resources(file)).model
        assert decode_model(encode_model(found)).triangle_count == found.triangle_count
