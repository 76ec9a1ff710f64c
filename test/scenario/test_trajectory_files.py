import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.tracking_plant import Plant, drive
from uavsim.control.params import ControlParams
from uavsim.control.tracking_core import TrackingResult
from uavsim.control.trajectory import MOST_POINTS
from uavsim.control.trajectory_factory import s_curve
from uavsim.errors import InputError
from uavsim.geometry.planar import Pose2D
from uavsim.scenario.trajectory_files import LARGEST_CSV_BYTES, load_trajectory

PARAMS = ControlParams()
CSV = """x_m,y_m,yaw_rad,curvature_per_m,speed_mps
0,0,0,0,0
1.5,0,0,0.01,0.5
3,-0.125,-0.1,-0.02,0.25
"""
YAML = """points:
  - {x_m: 0, y_m: 0, yaw_rad: 0, curvature_per_m: 0, speed_mps: 0}
  - {x_m: 1.5, y_m: 0, yaw_rad: 0, curvature_per_m: 0.01, speed_mps: 0.5}
  - {x_m: 3, y_m: -0.125, yaw_rad: -0.1, curvature_per_m: -0.02, speed_mps: 0.25}
"""
POINTS = [((0, 0, 0), 0, 0), ((1.5, 0, 0), 0.01, 0.5), ((3, -0.125, -0.1), -0.02, 0.25)]
FORMS = {
    "plain.csv": CSV,
    "plain.yaml": YAML,
    "list.yml": YAML.removeprefix("points:\n"),
    "windows.yaml": "\ufeff" + YAML.upper().replace("\n", "\r\n"),
    "windows.CSV": "\ufeff" + CSV.upper().replace("\n", "\r\n"),
    "old_mac.csv": CSV.replace("\n", "\r"),
    "german.csv": "sep=;\n" + CSV.replace(",", ";").replace(".", ","),
    "unicode.tsv": CSV.replace(",", "\t").replace("-", "−").encode("utf-16"),
    "titled.csv": ("Einfahrt Süd,,\n\n" + CSV.replace("\n", ",\n,,,,\n")).encode("cp1252"),
    "numpy.csv": "# " + CSV + "# the end\n",
    "quoted.csv": CSV[:42] + '0,0,0,0,0\n"1,5",0,0,"0,01","0,5"\n3,"-0,125","-0,1","-0,02","0,25"',
    "labels.csv": "X (m), Y [m], Yaw (rad), Curvature (1/m), Speed (m/s), note" + CSV[41:],
}


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trajectories")

    def load(name, content, speed_mps=0.8, **options):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_trajectory(folder / name, speed_mps=speed_mps, params=PARAMS, **options)

    return load


@pytest.mark.parametrize("name", FORMS)
def test_every_way_of_saving_gives_the_same_points(load, name):
    assert [point[1:] for point in load(name, FORMS[name]).points] == POINTS


def test_yaw_may_be_in_degrees(load):
    path = load("a.csv", "x_m,y_m,Yaw (°)\n0,0,90\n0,1,90")
    assert path.points[0].pose_in_world.yaw_rad == pytest.approx(math.pi / 2)


def test_speeds_in_the_file_set_the_direction_and_are_capped(load):
    path = load("a.csv", "x_m,y_m,speed_mps\n0,0,0\n1,0,-0.7\n2,0,-0.1", speed_mps=0.4)
    assert [point.reference_speed_mps for point in path.points] == [0, -0.4, -0.1]
    assert abs(path.points[0].pose_in_world.yaw_rad) == pytest.approx(math.pi)


@pytest.mark.parametrize(("speed_mps", "beta_rad"), [(0.8, 0), (-0.8, 0), (0.8, math.pi / 2)])
def test_bare_coordinates_rounded_to_millimetres_can_be_driven(load, speed_mps, beta_rad):
    options = {"speed_mps": speed_mps, "beta_rad": beta_rad}
    points = s_curve(Pose2D(), 5, 1, params=PARAMS, **options).points[::5]
    rows = "".join("{:.3f},{:.3f}\n".format(*point.pose_in_world) for point in points)
    run = drive(load("a.csv", "x_m,y_m\n" + rows, **options), beta_rad, Plant(Pose2D()))
    assert run.result is TrackingResult.COMPLETED
    assert max(run.lateral_rms_m, run.final_error_m) < 0.003


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xlsx", CSV, ": the name should end in one of .csv"),
        ("a.csv", "", ":1: no header with x_m and y_m"),
        ("a.csv", "0,0\n1,0", ":1: no header"),
        ("a.csv", "x_m,y_m\n0,0", ": needs at least 2 points, and has 1"),
        ("a.csv", "x,y\n0,0\n1,0", ":1: 'x' should be x_m"),
        ("a.csv", "x_mm,y_mm\n0,0\n1,0", ":1: 'x_mm' should be x_m"),
        ("a.csv", "x_m,y_m,heading\n", ":1: 'heading' should be yaw_rad or yaw_deg"),
        ("a.csv", "x_m,y_m,sped_mps\n", ":1: 'sped_mps' should be speed_mps"),
        ("a.csv", "x_m,y_m,yaw_rad,yaw_deg\n", ":1: yaw is given twice"),
        ("a.csv", "t\nx_m,y_m\n0,0\n\n1,nan", ":5: point 2: y_m: should be a plain number"),
        ("a.csv", "x_m,y_m\n#N/A,0\n0,0\n1,0", ":2: point 1: x_m: should be a plain number"),
        ("a.csv", "x_m,y_m\n0,0\n1e999,0", ":3: point 2: x_m: '1e999' is beyond"),
        ("a.csv", "x_m,y_m\n0,0\n1,0\n1,0", ":4: point 3: is in the same place"),
        ("a.csv", "x_m,y_m\n0,0\n1,0\n2,0\n2,1\n2,2", ":4: point 3: the path runs 45°"),
        ("a.csv", "x_m,y_m\n0,0\n1,5,0", ":3: point 2: has 3 values under 2 headings"),
        ("a.csv", 'x_m,y_m\n0,0\n"1,234",0', ":3: point 2: .* may mark decimals or thousands"),
        ("a.csv", "x_m;y_m\n0,5;0\n1.234;0", ":2: point 1: .* use one decimal mark"),
        ("a.csv", 'x_m,y_m,note\n0,0\n1,0,"a\n2,0', ":3: point 2: a quote opened here"),
        ("a.csv", CSV.replace(",0.25", ","), ":4: point 3: speed_mps: has no value"),
        ("a.csv", CSV.replace("0.25", "-0.25"), ":4: point 3: the speed changes sign"),
        ("a.yaml", "points: 3", ":1: points: should be a list"),
        ("a.yaml", "points:\n- [0, 0]", ":2: point 1: should be a mapping"),
        ("a.yaml", YAML + "frame: odom", ":5: 'frame' is not known here"),
        ("a.yaml", YAML.replace("1.5", "1,5"), r":3: x_m: write decimals .* as in 1\.5"),
        ("a.yaml", YAML.replace("1.5", "[1]"), ":3: point 2: x_m: should be one number"),
        ("a.yaml", YAML.replace("x_m: 3, ", ""), ":4: point 3: x_m: has no value"),
        ("a.yaml", YAML.replace("yaw_rad: -", "yaw_deg: -"), ":4: point 3: use yaw_rad or"),
    ],
)
def test_an_error_gives_file_line_and_point(load, name, content, message):
    with pytest.raises(InputError, match=name + message):
        load(name, content)


def test_the_limits_are_stated(load):
    with pytest.raises(InputError, match="point 100001: is over the limit of 100000"):
        load("a.csv", "x_m,y_m\n" + "0,0\n" * (MOST_POINTS + 1))
    with pytest.raises(InputError, match="limit of 16 MiB"):
        load("a.csv", b" " * (LARGEST_CSV_BYTES + 1))
    with pytest.raises(InputError, match=":1: has more than the limit of 4096 columns"):
        load("a.csv", "x_m,y_m" + ",note" * 4095)
    with pytest.raises(InputError, match="point 2: is over the limit of 4096 different keys"):
        load("a.yaml", "- {x_m: 0, y_m: 0}\n- {" + "".join(f"k{n}: 0, " for n in range(4095)) + "}")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.csv: No such file"):
        load_trajectory(tmp_path / "gone.csv", speed_mps=0.5, params=PARAMS)


scraps = st.binary(max_size=3) | st.sampled_from(
    [bytes([byte]) for byte in b',;"\n\r\t-.09e{}[]:#&*\0'] + [b"1e9", b"1e-9", b"999"]
)


@pytest.mark.filterwarnings("error")
@settings(max_examples=500)
@given(
    st.sampled_from(
        [("a.csv", CSV), ("a.yaml", YAML), ("a.csv", "x_m;y_m\n0;0\n1;0\n2;0,1\n3;0,3\n")]
    ),
    st.lists(st.tuples(st.integers(0, 250), st.integers(0, 3), scraps), min_size=1, max_size=4),
)
def test_a_damaged_file_loads_or_is_refused_by_name(load, sample, edits):
    name, data = sample[0], bytearray(sample[1].encode())
    for place, cut, scrap in edits:
        at = place % len(data)
        data[at : at + cut] = scrap
    try:
        outcome = load(name, bytes(data)).length_m > 0
    except InputError as error:
        outcome = name in str(error)
    assert outcome
