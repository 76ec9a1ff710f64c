import csv
import json
import math
import random
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from xml.etree import ElementTree

import av
import numpy as np
import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from rosbags.highlevel import AnyReader
from typer.testing import CliRunner

from support import twin_drives
from support.processes import wait_for
from support.twin_drives import SYNC_MS, drive_of, init_of, record
from uavsim.cli.main import app
from uavsim.errors import InputError
from uavsim.twin.codec import from_json
from uavsim.twin.messages import VehicleParams, View
from uavsim.twin.mirroring import mirror_of
from uavsim.twin.scenes import resolve
from uavsim.twin_service.controller.drive_files import read_csv
from uavsim.twin_service.recorder import Recorder
from uavsim.twin_service.recordings import Moment, Recording, video_start_ns
from uavsim.twin_service.video import overlay_text
from uavsim.twin_service.video import process as video_process
from uavsim.twin_service.video.film import Painter


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("RUSIM_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home" / "recordings"


def rusim(*words):
    return CliRunner().invoke(app, ["twin", *words], catch_exceptions=False).stdout


def picture_times(path):
    with av.open(str(path)) as video:
        return [frame.time for frame in video.decode(video=0)]


def test_any_seek_gives_the_recorded_frame(seed):
    chance = random.Random(seed)
    offsets_ms = [20 * n + chance.randrange(-8, 9) / 2 * bool(n) for n in range(600)]
    pairs = record(init := init_of("测试_1"), offsets_ms)
    with Recording.open("测试_1") as recording:
        assert (recording.init, len(recording)) == (init, 600)
        assert recording.duration_s == offsets_ms[-1] / 1000
        for index in [0, 599, *chance.sample(range(1, 600), 25), *range(100, 400)]:
            assert (recording.drive(index), recording.frame(index)) == pairs[index]
            assert recording.index_at(offsets_ms[index] / 1000) == index
            assert recording.index_at(offsets_ms[index] / 1000 - 1e-4) == max(0, index - 1)
        assert (recording.index_at(-math.inf), recording.index_at(math.inf)) == (0, 599)
        with pytest.raises(InputError, match="frames 0 to 599"):
            recording.frame(600)


def test_time_goes_on_evenly_where_the_controllers_clock_jumps():
    pairs = record(init_of("a"), [0, 20, -5000, -4980, 10**11, 10**11 + 20])
    with Recording.open("a") as recording:
        assert [recording.time_s(n) for n in range(6)] == pytest.approx(np.arange(6) / 50)
        assert [recording.frame(n) for n in range(6)] == [frame for _, frame in pairs]


@pytest.mark.parametrize(("rate_hz", "count"), [(10, 20), (25, 50), (50, 100), (100, 100)])
def test_frame_rate_thins_out_jittery_data(rate_hz, count):
    record(init_of("a", frameRate=rate_hz), [20 * n + (0, 4, -4)[n % 3] for n in range(100)])
    with Recording.open("a") as recording:
        assert len(recording) == count


@pytest.mark.parametrize("name", ["../a", "a/b", "/a", "a\\b", ".", "..", "-a", "a\n", "a" * 201])
def test_a_record_id_is_never_a_path(name, home):
    for use in (lambda: Recorder(init_of(name), None), lambda: Recording.open(name)):
        with pytest.raises(InputError, match="cannot name a recording"):
            use()
    assert not home.exists()


def test_a_name_is_taken_only_by_a_recording_with_frames(home):
    record(init_of("a"), [], video=True)
    assert not list(home.iterdir())
    record(init_of("a"), [0])
    with pytest.raises(InputError, match="never overwritten"):
        Recorder(init_of("a"), None)


def test_a_twin_killed_before_its_first_frame_frees_the_name_unless_more_is_there(home):
    live = Recorder(init_of("live"), None)
    for name, extra in (("bare", "video.unfinished"), ("noted", "notes"), ("cut", "data.mcap")):
        shutil.copytree(home / "live", home / name)
        with (home / name / extra).open("ab") as file:
            file.write(b"half a chunk" * (name == "cut"))
    record(init_of("bare"), [0])
    for name in ("live", "bare", "noted", "cut"):
        with pytest.raises(InputError, match="never overwritten"):
            Recorder(init_of(name), None)
    live.close()


def test_other_readers_see_the_drive(home):
    van = VehicleParams(wheelbase=3.6)  # whose `base_link` is where the live world has it
    pairs = record(init_of("a").model_copy(update={"vehicle_params": van}), range(0, 200, 20))
    with (home / "a/data.mcap").open("rb") as file:
        reader = make_reader(file, decoder_factories=[DecoderFactory()])
        by_mcap = {one.channel.topic: one.decoded_message for one in reader.iter_decoded_messages()}
    with AnyReader([home / "a/data.mcap"]) as bag:
        by_rosbags = {c.topic: bag.deserialize(data, c.msgtype) for c, _, data in bag.messages()}
    frame = pairs[-1][1]
    for last in (by_mcap, by_rosbags):
        assert last["/twin/init"].driver.name == "张三"
        assert last["/twin/view"].view_mode == "chase"
        assert last["/twin/drive"].engine[0].rpm == 2800
        assert last["/twin/frame"].wheels.rr.rot == frame.wheels.rr.rot
        assert last["/twin/gnss/fix"].longitude == frame.gps.lng
        twist = last["/twin/odom"].twist.twist
        assert twist.linear.x == pytest.approx(10, abs=0.05)
        assert twist.angular.z == pytest.approx(-10 * math.tan(math.radians(10)) / 3.6, abs=0.01)
        place = last["/tf"].transforms[1].transform.translation
        assert math.dist((place.x, place.y), (frame.pos.x, frame.pos.z)) == pytest.approx(1.34)


def test_an_avatar_that_is_not_unicode_does_not_end_the_recording(home):
    init = init_of("a")
    driver = init.driver.model_copy(update={"avatar": "a\0\ud800"})
    record(init.model_copy(update={"driver": driver}), [0, 20])
    with Recording.open("a") as recording:
        assert (len(recording), recording.init.driver.avatar) == (2, "a\0?")


def test_the_sample_of_version_1_opens():
    with Recording(Path(__file__).parents[1] / "data" / "recording-v1") as recording:
        assert (len(recording), recording.init.vehicle.plate_no) == (10, "沪A·12345")
        assert (recording.frame(9).ts, recording.drive(9).engine.rpm) == (SYNC_MS + 180, 2800)


def test_a_video_waits_its_turn_and_keeps_to_sync_timestamp_across_a_pause(home, monkeypatch):
    monkeypatch.setattr(video_process, "_TURNS", turns := threading.Semaphore(0))
    Recorder(init := init_of("a", videoFrameRate=10), resolve(init)).close()
    recorder = Recorder(init, resolve(init))
    for pair in drive_of(init, [*range(60_000, 61_001, 20), *range(90_000, 90_501, 20)]):
        recorder.write(*pair, View())
    recorder.finish()
    wait_for(lambda: video_process.is_being_filmed(home / "a"), "the video to queue")
    assert json.loads(rusim("list", "--json"))[0]["video"] == "drawing"
    assert not (home / "a/video.mp4").exists()
    turns.release()
    rusim("export", "a", "--format", "mp4")
    assert not (home / "a/video.unfinished").exists()  # it waited, and did not draw a second
    recorder.close()
    assert recorder.error is None
    assert json.loads(rusim("list", "--json"))[0]["video"] == "whole"
    assert turns.acquire(blocking=False)
    expected_s = [0, *np.arange(600, 612) / 10, *np.arange(900, 906) / 10]
    assert picture_times(home / "a/video.mp4") == pytest.approx(expected_s)
    with av.open(str(home / "a/video.mp4")) as video:
        assert (video.streams[0].name, video.streams[0].width) == ("h264", 320)
    assert Path("a.mp4").read_bytes() == (home / "a/video.mp4").read_bytes()


@pytest.mark.parametrize("sync_ms", [None, 0, SYNC_MS + 5000])
def test_a_sync_timestamp_of_another_clock_gives_way_to_the_first_frame(sync_ms):
    assert video_start_ns(init_of("a", sync_ms), SYNC_MS * 10**6) == SYNC_MS * 10**6


def test_kill_9_loses_at_most_a_second_and_the_video_is_finished(home):
    command = [sys.executable, twin_drives.__file__, "a"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            while (seq := int(process.stdout.readline())) < 60:
                pass
            wait_for((home / "a/video.mp4").exists, "the video to begin")
            assert json.loads(rusim("list", "--json"))[0]["recording"]
        finally:
            process.kill()
        # The video's process holds the same stderr, so this waits for its end too.
        later, errors = process.communicate(timeout=120)
    assert not errors
    sent = int(later.split()[-1]) if later else seq
    (listed,) = json.loads(rusim("list", "--json"))
    assert listed["frames"] > sent - 50
    with AnyReader([home / "a/data.mcap"]) as bag:
        assert bag.topics["/twin/frame"].msgcount == listed["frames"]
    assert picture_times(home / "a/video.mp4")[-1] > sent / 50 - 1
    assert listed["video"] == "whole"


def test_each_overlay_follows_its_switch():
    init = init_of("a", videoResolution="640x360")
    painter = Painter(init, resolve(init))
    for drive, frame in drive_of(init, range(0, 2000, 20), steer=0):
        painter.trail.add(frame.pos.x, frame.pos.z, True)
        moment, mirror = Moment(0, drive, frame, View()), mirror_of(frame, drive)
    bare = View("chase", 60, False, False, False, False)
    plain = painter.paint(moment._replace(view=bare), mirror)
    middles_px = {
        "show_telemetry": (83, 59),
        "show_minimap": (584, 55),
        "show_dashboard": (512, 320),
        "show_trajectory": (320, 330),
    }
    for switch, middle_px in middles_px.items():
        shown = painter.paint(moment._replace(view=bare._replace(**{switch: True})), mirror)
        rows, columns = np.nonzero((shown != plain).any(axis=2))
        assert (columns.mean(), rows.mean()) == pytest.approx(middle_px, abs=20)
    for view in (bare._replace(fov=90), bare._replace(view_mode="driver")):
        assert (painter.paint(moment._replace(view=view), mirror) != plain).mean() > 0.3


@pytest.mark.parametrize("size", ["16x16", "192x144", "200x2160", "3840x150"])
def test_overlays_fit_any_shape_of_video(size):
    init = init_of("a", task="长" * 2000, videoResolution=size)
    ((drive, frame),) = drive_of(init, [0])
    moment = Moment(0, drive, frame, View(show_trajectory=True))
    rgb = Painter(init, resolve(init)).paint(moment, mirror_of(frame))
    assert f"{rgb.shape[1]}x{rgb.shape[0]}" == size


def test_text_without_a_font_gives_way_to_an_id_and_never_to_boxes():
    assert overlay_text.legible("a\U00013000\n\x1b b") in ("a? b", "a\U00013000 b")
    program = "from uavsim.twin_service.video.overlay_text import legible as l;"
    program += "print(l('张三', 'D1'), l('沪A-1'))"
    without_fontconfig = subprocess.check_output([sys.executable, "-c", program], env={"PATH": ""})
    assert without_fontconfig.split() == [b"D1", b"?A-1"]


def test_chinese_is_drawn_where_a_font_has_it():
    if not (shutil.which("fc-list") and subprocess.check_output(["fc-list", ":lang=zh-cn"])):
        pytest.skip("no Chinese font is installed")
    assert overlay_text.legible("张三", "D1") == "张三"
    assert len({overlay_text.lettering(letter, 24, 99).tobytes() for letter in "张三"}) == 2


def test_exports_hold_every_frame_and_never_overwrite():
    pairs = record(init_of("a", task="<b>&\x1b[2J"), range(0, 400, 20))
    assert "\x1b" not in rusim("list", "--no-json")
    rusim("export", "a")
    with Path("a.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [float(row["frame.pos.x"]) for row in rows] == [frame.pos.x for _, frame in pairs]
    assert [row["engine.rpm"] for row in rows[:2]] == ["2800.0", ""]
    again = read_csv(Path("a.csv"), warn=pytest.fail)
    assert list(map(from_json, again)) == [drive for drive, _ in pairs]
    rusim("export", "a", "--out", "b.GPX")
    track = ElementTree.parse("b.GPX").getroot()[0]
    assert track[0].text == "<b>& [2J"
    assert float(track[1][-1].get("lat")) == pytest.approx(pairs[-1][1].gps.lat, abs=1e-9)
    assert track[1][-1][1].text == "2025-01-20T16:00:00.380Z"
    rusim("export", "a", "--out", "afresh.mp4")
    assert picture_times("afresh.mp4") == pytest.approx(np.arange(12) / 30)
    with pytest.raises(InputError, match="not overwritten"):
        rusim("export", "a")
    record(init_of("c", gps=False), [0])
    with pytest.raises(InputError, match="has no GPS"):
        rusim("export", "c", "--format", "gpx")
    assert {path.name for path in Path().iterdir()} == {"home", "a.csv", "b.GPX", "afresh.mp4"}
