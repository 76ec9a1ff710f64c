"""The protocol's samples from `init` to playback, through the launched graph."""

# ruff: noqa: E402
from support.processes import launch, require_ros, wait_for

require_ros()

import math

import av
import pytest
from nav_msgs.msg import Odometry
from tf2_msgs.msg import TFMessage
from uavsim_msgs import msg, srv
from visualization_msgs.msg import MarkerArray

from support.probe import Probe
from support.twin_samples import COMMAND, DRIVE, INIT, STATUS, Controller
from uavsim.nodes.shell import LATCHED

ONLY_THE_TWIN = ("scenario:=none", "fleet:=false", "behavior:=false", "autopilot:=false")
RECORD_ID = INIT["recording"]["recordId"]
DRIVES = [DRIVE | {"ts": DRIVE["ts"] + 20 * n, "seq": DRIVE["seq"] + n} for n in range(25)]


def middle_of(frame):
    heading_rad, axle = math.radians(frame["euler"]["yaw"]), frame["pos"]
    middle = (axle["x"] + 1.34 * math.sin(heading_rad), axle["z"] + 1.34 * math.cos(heading_rad))
    return pytest.approx(middle, abs=1e-9)


def test_the_samples_run_from_init_to_playback(tmp_path):
    with launch(*ONLY_THE_TWIN, RUSIM_HOME=str(tmp_path)) as graph, Probe() as probe:
        port = int(graph.expect(r"twin listens on 127.0.0.1:(\d+)")[1])
        statuses, frames = probe.listen(msg.TwinStatus, "/uavsim/twin_link/status", LATCHED), []
        probe.node.create_subscription(
            msg.TwinFrame, "/uavsim/twin_link/frames", lambda one: frames.append(one), 100
        )
        with Controller(port) as car:
            car.send(INIT)
            assert car.state("ready")["scene"] == STATUS["scene"]
            odom, tf = probe.listen(Odometry, "/uavsim/twin/odom"), probe.listen(TFMessage, "/tf")
            markers = probe.listen(MarkerArray, "/uavsim/markers", LATCHED)[-1].markers
            assert "twin/base_link" in {marker.header.frame_id for marker in markers}

            def stands_at(frame):
                link = {t.child_frame_id: t for t in tf[-1].transforms}["twin/base_footprint"]
                places = (odom[-1].pose.pose.position, link.transform.translation)
                return all((place.x, place.y) == middle_of(frame) for place in places)

            car.send(COMMAND, *DRIVES)
            last = car.frame(DRIVES[-1]["seq"])
            wait_for(lambda: stands_at(last), "TF and odometry", 10)
            wait_for(lambda: len(frames) == len(DRIVES), "the frames", 10)
            typed = frames[-1]
            assert (typed.seq, typed.ts_ms, typed.gear) == (last["seq"], last["ts"], 3)
            assert (typed.mirror.pose.y_m, typed.latitude_deg) == (
                last["pos"]["z"],
                last["gps"]["lat"],
            )
            assert typed.speedometer_mps == pytest.approx(45.6 / 3.6)
            assert typed.steering_wheel_rad == pytest.approx(math.radians(-12.5))

            car.send(COMMAND | {"seqId": 2, "action": "stop"})
            car.state("stopped")
            wait_for(lambda: statuses[-1].state == "stopped", "the status", 10)
            wait_for(lambda: not statuses[-1].is_recording, "the frames to be stored", 10)
            assert (statuses[-1].record_id, statuses[-1].recorded_frames) == (RECORD_ID, 25)
            wait_for(lambda: odom[-1].twist.twist.linear.x == 0, "the car to stand", 10)

            live, car.frames = car.frames, []
            playback = COMMAND | {"mode": {"type": "playback", "playbackId": RECORD_ID}}
            car.send(playback | {"seqId": 3})
            car.state("playback"), car.state("paused")
            assert car.frames == live
            car.send(playback | {"seqId": 4, "playback": {"action": "seek", "seekFrame": 5}})
            wait_for(lambda: stands_at(live[5]), "the seek", 10)
            assert frames[25:50] == frames[:25]

        def look(fov_deg):
            request = srv.Look.Request(mode="chase", width=32, height=18, vertical_fov_deg=fov_deg)
            return probe.call("/uavsim/look", request, srv.Look)

        assert len(look(30.0).result.data) == 32 * 18 * 3
        assert "field of view" in look(1.0).error.message
        folder = tmp_path / "recordings" / RECORD_ID
        wait_for(lambda: not (folder / "video.unfinished").exists(), "the video")
        graph.interrupt()
        wait_for(graph.is_gone, "the graph to end", 5)
        assert "Traceback" not in graph.output
    with av.open(str(folder / "video.mp4")) as video:
        assert {(one.width, one.height) for one in video.decode(video=0)} == {(1280, 720)}
