import subprocess
import sys
import threading

import av
import cv2
import numpy as np
import pytest
import simplejpeg

from uavsim.errors import InputError
from uavsim.recording.h264 import Encoder
from uavsim.recording.video import VideoWriter


def plain(colour, width=64, height=48):
    return np.full((height, width, 3), colour, np.uint8)


def frames_of(path):
    with av.open(path) as container:
        assert container.streams.video[0].codec_context.name == "h264"
        return list(container.decode(video=0))


def test_frames_keep_their_own_times_and_a_key_frame_comes_each_half_second(tmp_path, seed):
    gaps_s = np.random.default_rng(seed).choice([0.001, 0.02, 0.033, 0.1, 2.5], 80)
    times_s = np.cumsum([0, *gaps_s])
    picture = plain(0)
    with VideoWriter(tmp_path / "a.mp4", block=True) as video:
        for index, time_s in enumerate(times_s):
            picture[:] = 3 * index  # a renderer draws into the same array again
            assert video.write(picture, time_s)
    frames = frames_of(video.path)
    assert (video.encoded_frames, video.dropped_frames) == (81, 0)
    assert [frame.time for frame in frames] == pytest.approx(times_s, abs=1e-4)
    greys = [frame.to_ndarray(format="rgb24").mean() for frame in frames]
    assert greys == pytest.approx(range(0, 243, 3), abs=3)
    for frame in frames:
        if frame.key_frame:
            key_s = frame.time
        assert frame.time - key_s < 0.5


def test_a_late_first_frame_keeps_its_time_and_times_that_go_back_are_dropped(tmp_path):
    with VideoWriter(tmp_path / "a.mp4", block=True) as video:
        taken = [video.write(plain(9), time_s) for time_s in (2, 2, 1, 3)]
    assert (taken, video.dropped_frames) == ([True, False, False, True], 2)
    assert [frame.time for frame in frames_of(video.path)] == [0, 2, 3]


@pytest.mark.parametrize(("width", "height"), [(1, 1), (85, 63), (96, 97), (1280, 720)])
def test_opencv_reads_any_size_in_its_true_colour(tmp_path, width, height):
    with VideoWriter(tmp_path / "a.mp4", block=True) as video:
        video.write(plain((200, 40, 90), width, height), 0)
        video.write(simplejpeg.encode_jpeg(plain((20, 180, 60))), 1 / 30)
        video.write(b"\xff\xd8 torn", 2 / 30)
    assert (video.encoded_frames, video.dropped_frames) == (2, 1)
    reader = cv2.VideoCapture(str(video.path))
    for _ in range(2):
        assert reader.read()[1].shape == (height + height % 2, width + width % 2, 3)
    colours = [frame.to_ndarray(format="rgb24").mean((0, 1)) for frame in frames_of(video.path)]
    assert np.abs(np.array(colours) - [(200, 40, 90), (20, 180, 60)]).max() < 5


def test_write_does_not_wait_for_a_stalled_encoder(tmp_path, monkeypatch):
    go, encode = threading.Event(), Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda *given: go.wait(20) and encode(*given))
    with VideoWriter(tmp_path / "a.mp4") as video:
        taken = sum(video.write(plain(index), index / 30) for index in range(100))
        go.set()
    assert 16 <= taken <= 17
    assert video.dropped_frames == 100 - taken
    assert len(frames_of(video.path)) == taken


def test_bad_input_is_refused_and_nothing_is_overwritten_or_left(tmp_path):
    (tmp_path / "kept.mp4").write_text("kept")
    with pytest.raises(InputError, match="never overwrites"):
        VideoWriter(tmp_path / "kept.mp4")
    with pytest.raises(InputError, match="sides"):
        VideoWriter(tmp_path / "a.mp4", (0, 5000))
    with VideoWriter(tmp_path / "a.mp4") as video:
        for time_s in (-1, float("nan"), 1.7e9):
            with pytest.raises(InputError, match=r"0 s or more|leaves a gap"):
                video.write(plain(0), time_s)
        with pytest.raises(InputError, match="uint8"):
            video.write(np.zeros((4, 4)), 0)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]


WRITER = """
import os, pathlib, resource, sys, numpy as np
from uavsim.recording.video import VideoWriter
video = VideoWriter(pathlib.Path(sys.argv[1]), block=True)
if sys.argv[2] == "full":
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
for index in range(149):
    video.write(np.random.default_rng(index).integers(0, 255, (48, 64, 3), np.uint8), index / 30)
if sys.argv[2] == "kill":
    os.kill(os.getpid(), 9)
video.close()
print(video.error, video.dropped_frames > 0)
"""


def run_writer(path, ending):
    command = [sys.executable, "-c", WRITER, path, ending]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def test_a_kill_loses_less_than_the_last_second(tmp_path):
    assert run_writer(tmp_path / "a.mp4", "kill").returncode == -9
    assert frames_of(tmp_path / "a.mp4")[-1].time > 148 / 30 - 1


def test_a_full_disk_is_reported_and_keeps_what_was_written(tmp_path):
    path = tmp_path / "a.mp4"
    assert run_writer(path, "full").stdout == f"cannot write {path}: File too large True\n"
    assert 70_000 < path.stat().st_size <= 100_000
    assert 20 < len(frames_of(path)) < 149
