"""GNSS fixes from a drive's own columns, from a file beside it, and from CAN."""

import contextlib
import struct

import can
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uavsim.errors import InputError
from uavsim.paths import config_dir
from uavsim.twin_service.controller.sources import CanOptions, file_reader

FIX = {"lat": 31.5, "lng": -121.25}
DRIVE = "time_s,speed,steer\n" + "".join(f"{1714557600 + n / 50},36,0\n" for n in range(11))
GPX = """<?xml version="1.0"?><gpx xmlns="http://www.topografix.com/GPX/1/1"><trk><trkseg>
<trkpt lat="1" lon="2"><time>2024-05-01T09:00:00Z</time></trkpt>
<trkpt lat="31.5" lon="-121.25"><ele>4</ele><time>2024-05-01T12:00:00.05+02:00</time></trkpt>
</trkseg></trk></gpx>"""


def fixes(folder, drive, name=None, text="", own=True):
    (folder / "drive.csv").write_text(drive, "utf-8")
    if name:
        (folder / name).write_text(text, "utf-8")
    read = file_reader(
        str(folder / "drive.csv"), CanOptions(), folder / name if name else own, [].append
    )
    return {number: one["gps"] for number, one in enumerate(read()) if "gps" in one}


@pytest.mark.parametrize(
    "headings",
    ["lat,lng", "Latitude (°),Longitude (°)", "GPS Lat,GPS Long", "gps.lat,gps.lng", "纬度,经度"],
)
def test_columns_give_fixes_where_they_are_filled(tmp_path, headings):
    table = (
        f"time_s,speed,steer,{headings},hAcc (cm)\n0,1,0,31.5,-121.25,2\n1,1,0,,,\n2,1,0,NaN,NaN,\n"
    )
    assert fixes(tmp_path, table) == {0: FIX | {"accuracy": 0.02}}


def test_other_columns_with_like_names_are_no_fix(tmp_path):
    assert (
        fixes(tmp_path, "time_s,speed,steer,Lat Accel (g),long_accel,altitude\n0,1,0,0.1,0.2,5\n")
        == {}
    )


@pytest.mark.parametrize(
    ("headings", "cells", "problem"),
    [
        ("lat", "31.5", "gps.lng: is missing"),
        ("lat,lng", "31.5,", "drive.csv:2: gps.lng"),
        ("lat,lng", "3130.0,12115.0", "drive.csv:2: gps.lat"),
        ("lat,N/S,lng,E/W", "31.5,N,121.25,W", "may hold a hemisphere"),
    ],
)
def test_a_place_that_could_be_misread_is_refused(tmp_path, headings, cells, problem):
    table = f"time_s,speed,steer,{headings}\n0,1,0,{cells}\n"
    with pytest.raises(InputError, match=problem):
        fixes(tmp_path, table)
    assert fixes(tmp_path, table, own=False) == {}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("phone.GPX", GPX),
        (
            "phone.csv",
            "UTC;Speed;Direction;Latitude;Longitude\n2024-05-01T10:00:00.05;9;NW;31,5;-121,25\n",
        ),
    ],
)
def test_a_fix_from_another_file_goes_with_the_next_sample(tmp_path, name, text):
    assert fixes(tmp_path, DRIVE, name, text) == {3: FIX}


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        ("a.csv", "time_s,lat,lng\n5,1,2\n", "need the same clock"),
        ("a.csv", "time_s,lat,lng\n5,1,2\n4,1,2\n", "a.csv:3: the time falls"),
        ("a.csv", "time_s,lat,lng\n", "holds no fix"),
        ("a.gpx", GPX.replace("09:00:00Z", "morning"), "point 1: its time"),
        ("a.gpx", GPX[:150], "broken XML"),
        ("a.gpx", GPX.replace('"1.0"?', '"1.0" encoding="GBK"?'), "not UTF-8"),
    ],
)
def test_a_file_of_fixes_that_does_not_fit_is_refused(tmp_path, name, text, problem):
    with pytest.raises(InputError, match=problem):
        fixes(tmp_path, DRIVE, name, text)


@given(
    st.integers(0, len(GPX)), st.integers(0, 12), st.text(st.characters(codec="utf-8"), max_size=6)
)
def test_a_damaged_track_is_read_or_refused(tmp_path, at, cut, put):
    with contextlib.suppress(InputError):
        found = fixes(tmp_path, DRIVE, "a.gpx", GPX[:at] + put + GPX[at + cut :])
        assert all(abs(one["lat"]) <= 90 for one in found.values())


def test_a_fix_in_two_can_frames_is_sent_once_and_never_half_new(tmp_path):
    dbc = tmp_path / "car.dbc"
    dbc.write_text(
        (config_dir() / "twin/sample-car.dbc").read_text()
        + "".join(
            f'\nBO_ {number} Place{name}: 4 Car\n SG_ {name} : 0|32@1- (1E-7,0) [0|0] "deg" Car\n'
            for number, name in ((1024, "Lat"), (1025, "Lon"))
        )
    )
    dbc.with_suffix(".yaml").write_text(
        "signals: {speed: VehicleSpeed, steer: AngleLeft, gps: {lat: Lat, lng: Lon}}"
    )
    frames = [(n / 50, id_, bytes(8)) for n in range(150) for id_ in (0x100, 0x101)]
    for second in range(3):
        frames += [(second + 0.015, 1024, struct.pack("<i", second * 10**7))] * bool(second)
        frames += [(second + 0.025, 1025, struct.pack("<i", -second * 10**7))]
    with can.Logger(log := tmp_path / "drive.log") as writer:
        for time_s, id_, data in sorted(frames):
            writer(can.Message(1000 + time_s, id_, False, data=data))
    warnings = []
    drives = file_reader(str(log), CanOptions(dbc), True, warnings.append)()
    found = {one["ts"]: one["gps"] for one in drives if "gps" in one}
    assert found == {1_001_040: {"lat": 1, "lng": -1}, 1_002_040: {"lat": 2, "lng": -2}}
    assert warnings == []
