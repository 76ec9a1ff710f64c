import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.tracking_plant import Plant, drive
from uavsim.control.params import ControlParams
from uavsim.control.tracking.core import TrackingResult
from uavsim.control.trajectory.curve import MOST_POINTS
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


@pytest.mark.parametrize(
    ("header", "speed", "yaw"),
    [
        ("x_m,y_m,target_speed_mps,psi_rad", 0.25, math.pi / 2),
        ("pos_x_m,pos_y_m,vx_mps,heading_deg", 0.25, 90),
        ("East (m),North (m),Velocity [km/h],θ (°)", 0.9, 90),
        ("xM,yM,refSpeedMmps,yawDeg", 250, 90),
        ("x_m,y_m,速度(米/秒),航向角(度)", 0.25, 90),
        ("x,y,speed,yaw\nm,m,km/h,deg", 0.9, 90),
        ("x_m,y_m,speed_mps,yaw\n# [m],[m],[m/s],[deg]", 0.25, 90),
        ("m,m,cm/s,deg\nx,y,v,theta", 25, 90),
        ("x,y,velocity,yaw,z,change_flag", 0.9, math.pi / 2),  # Autoware's speeds are km/h
    ],
)
def test_common_spellings_count(load, header, speed, yaw):
    path = load("a.csv", f"{header}\n0,0,{speed},{yaw}\n0,2,{speed},{yaw}")
    for point in path.points:
        assert point.reference_speed_mps == pytest.approx(0.25)
    assert path.points[-1].pose_in_world == pytest.approx((0, 2, math.pi / 2))


def test_places_may_be_in_millimetres(load):
    assert load("a.csv", "x_mm,y_mm\n0,0\n1500,0").length_m == pytest.approx(1.5)


@pytest.mark.parametrize(
    "heading",
    [
        "max_speed_mps",
        "twist.linear.x_mps",
        "u_kmh",
        "MaxSpeed",
        "Geschwindigkeit",
        "限速",
        "скорость",
        "car_heading",
        "bearing_deg",
        "orientation.z",
        "qw",
        "方位角",
        "gear",
        "direction",
        "挡位",
    ],
)
@pytest.mark.parametrize("beside", ["", "speed_mps,yaw_rad,"])
def test_a_column_that_may_be_a_speed_a_heading_or_a_direction_is_refused(load, heading, beside):
    with pytest.raises(InputError, match=f":1: '{heading}' looks like a"):
        load("a.csv", f"x_m,y_m,{beside}{heading}\n")


def test_columns_of_other_quantities_pass(load):
    others = (
        "s_m,z_m,time_ms,ax_mps2,yaw_rate_radps,steering_angle_rad,w_tr_left_m,加速度,id,vy_mps"
    )
    assert load("a.csv", f"x_m,y_m,{others}\n0,0{',0' * 10}\n1,0{',0' * 10}").length_m == 1


@pytest.mark.parametrize("psi_rad", [0, -math.pi / 2], ids=["from east", "from north"])
def test_a_race_line_counts_its_yaw_either_way(load, psi_rad):
    rows = "".join(f"{x};{x};0;{psi_rad};0;0.5;0\n" for x in range(3))
    path = load("a.csv", "# 5f\n# s_m; x_m; y_m; psi_rad; kappa_radpm; vx_mps; ax_mps2\n" + rows)
    assert [point[1:] for point in path.points] == [((x, 0, 0), 0, 0.5) for x in range(3)]


def test_repeated_points_are_dropped(load):
    path = load("a.csv", "x_m,y_m,speed_mps\n0,0,0\n0,0,0.1\n1,0,0.3\n1,0,0.3\n2,0,0.1\n2,0,0")
    kept = [(point.arc_length_m, point.reference_speed_mps) for point in path.points]
    assert kept == [(0, 0), (1, 0.3), (2, 0)]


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
        ("a.csv", "x_ft,y_ft\n0,0\n1,0", ":1: 'x_ft' should be x_m"),
        ("a.csv", "x,y,z,yaw,velocity\n", ":1: 'x' should be x_m"),
        ("a.csv", "x_m,y_m,速度\n", ":1: '速度' should be speed_mps"),
        ("a.csv", "x_m,y_m,航向\n", ":1: '航向' should be yaw_rad"),
        ("a.csv", "x_m,y_m,速度\n".encode("gbk"), ":1: column 3: is not UTF-8"),
        ("a.csv", "x_m,y_m,speed_mps\nm,m,km/h", r":1: 'speed_mps \(km/h\)' should be"),
        ("a.csv", "x_m,y_m,speed_mps,target_speed_mps\n", ":1: speed is given twice"),
        ("a.csv", "x_m,y_m,v_mps,vy_mps\n0,0,1,0\n1,0,1,1", ":3: point 2: vy_mps: should be 0"),
        ("a.csv", "x_m,y_m,yaw_deg\n0,0,0\n0,0,90\n0,1,90", ":3: point 2: turns on the spot"),
        ("a.csv", "x_m,y_m,v_mps\n0,0,1\n1,0,1\n1,0,0\n2,0,1", ":4: point 3: the speed may be 0"),
        ("a.csv", "x_m,y_m\n0,0\n0,0\n1,0\n2,0\n2,1\n2,2", ":5: point 4: the path runs 45°"),
        ("a.yaml", "- {a: 1}\n- {a: 2}", ":1: points: should have x_m and y_m"),
        ("a.csv", "x_m,y_m,heading\n", ":1: 'heading' should be yaw_rad or yaw_deg"),
        ("a.csv", "x_m,y_m,sped_mps\n", ":1: 'sped_mps' should be speed_mps"),
        ("a.csv", "x_m,y_m,yaw_rad,yaw_deg\n", ":1: yaw is given twice"),
        ("a.csv", "t\nx_m,y_m\n0,0\n\n1,nan", ":5: point 2: y_m: should be a plain number"),
        ("a.csv", "x_m,y_m\n#N/A,0\n0,0\n1,0", ":2: point 1: x_m: should be a plain number"),
        ("a.csv", "x_m,y_m\n0,0\n1e999,0", ":3: point 2: x_m: '1e999' is beyond"),
        ("a.csv", "x_m,y_m\n1,0\n1,0", ": needs at least 2 points, and has 1"),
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
