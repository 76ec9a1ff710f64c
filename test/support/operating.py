"""An operator at the API, and the checks that must hold over every backend."""

import contextlib
import io
import json
import math
import time

import httpx
import numpy as np
import pytest
from PIL import Image

from support.onnx_models import constant
from support.processes import wait_for

# For what never asks the runtime, so that the graph would add nothing.
in_one_process = pytest.mark.parametrize("operator_server", ["serve"], indirect=True)


class OperatorClient:
    """One client's session."""

    def __init__(self, url, client_id, runtime_mode="unity-sim"):
        self.who = {"clientId": client_id, "runtimeMode": runtime_mode}
        self.http = httpx.Client(base_url=f"{url}/api/", timeout=60, trust_env=False, verify=False)

    def __enter__(self):
        return self

    def __exit__(self, *_exception):
        with contextlib.closing(self.http):
            self.post("connection/disconnect")

    def try_get(self, path, **fields):
        return self.http.get(path, params=self.who | fields)

    def try_post(self, path, **fields):
        return self.http.post(path, json=self.who | fields)

    def get(self, path, **fields):
        return _json(self.try_get(path, **fields))

    def post(self, path, **fields):
        return _json(self.try_post(path, **fields))

    def flat(self, **fields):
        return wait_for(lambda: self.try_get("sensors/latest", **fields).json().get("flat"), "data")

    def hold(self, command, until, **fields):
        """As a key that is held down."""

        def repeated():
            self.try_post("command", command=command, **fields)
            time.sleep(0.05)
            return until()

        wait_for(repeated, f"{command} to take effect", 30)

    def wait_for_steps(self, count=2, **fields):
        def stepped():
            status = self.get("autopilot/status", **fields)
            assert status["isRunning"], status
            return status if status["stepsTotal"] >= count else None

        return wait_for(stepped, "the autopilot's steps")

    def wait_for_end(self, timeout_s=60, **fields):
        def ended():
            time.sleep(0.05)
            status = self.get("autopilot/status", **fields)
            return None if status["isRunning"] else status

        return wait_for(ended, "the autopilot's end", timeout_s)

    def wait_for_replays_end(self):
        """Why it was stopped."""
        wait_for(lambda: self.get("demo/replay/status")["state"] != "Playing", "its end", 20)
        return self.get("demo/replay/status")["stopReason"]

    def replay(self, file, **fields):
        """Its status at its end."""
        self.post("demo/replay/start", sessionFilePath=file, **fields)
        self.wait_for_replays_end()
        return self.get("demo/replay/status")

    def upload(self, name, model):
        reply = self.http.post(
            "models/upload",
            files={"file": ("model.onnx", model)},
            data={"name": name, "version": "1"},
        )
        return _json(reply)["modelId"]


def _json(response):
    assert response.status_code == 200, response.text
    return response.json()


def picture(response):
    assert response.status_code == 200, response.text
    return np.asarray(Image.open(io.BytesIO(response.content)).convert("RGB"))


def write_log(folder, *timed):
    """Of (time, command) or (time, command, agent). A last command follows in an hour."""
    lines = [
        {
            "timestamp": f"2026-01-01T{clock}Z",
            "type": "command.outgoing",
            "payload": dict(zip(("command", "agentId"), payload, strict=False)),
        }
        for clock, *payload in (*timed, ("01:00:00", "DirBack"))
    ]
    folder.mkdir(exist_ok=True)
    (folder / "long.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return "long.jsonl"


def steady_model(action):
    """An ONNX policy that always wants the action of this index."""
    return constant([4.0 * (index == action) for index in range(5)]).SerializeToString()


class SimulatedVehicle:
    """The truth about an agent, from its runtime's own API."""

    def __init__(self, client, agent_id=""):
        self._client, self._agent_id = client, agent_id

    def _state(self):
        return self._client.state(self._agent_id)["state"]

    def speed_mps(self):
        return self._state()["speed"]

    def left_turn_radps(self):
        return -self._state()["angularVelocity"]["y"]  # on the wire, clockwise is positive

    def is_still(self):
        return abs(self.speed_mps()) + abs(self.left_turn_radps()) < 1e-3


def position(runtime, agent_id=""):
    return tuple(runtime.state(agent_id)["state"]["pose"]["position"].values())


def rest(runtime):
    """Where the primary agent comes to stand, once its last command has lapsed."""

    def stands():
        pairs = runtime.state()["info"]
        is_free = {"key": "control.source", "value": "none"} in pairs
        return is_free and SimulatedVehicle(runtime).is_still()

    wait_for(stands, "the vehicle to stand", 20)
    return position(runtime)


class ReplayChecks:
    """Give it the fixtures `user` (connected to a simulator) and `runtime`, a client of that."""

    def _check_replay(self, user, runtime, scene, drive):
        runtime.reset(scene)
        first = position(runtime)
        user.post("demo/start")
        drive(lambda: math.dist(position(runtime), first))
        demo = user.post("demo/stop")
        wait_for(SimulatedVehicle(runtime).is_still, "the vehicle to stand", 20)
        last = position(runtime)
        user.post("sensors/config", driveSpeedPercent=100)
        runtime.reset(scene | {"timeScale": 2})
        status = user.replay(demo["sessionLogPath"], speedMultiplier=2)
        assert (demo["lastError"], status["lastError"], status["state"]) == (None, None, "Done")
        assert status["currentIndex"] == status["totalCommands"] > 0
        assert max(math.dist(position(runtime), last), status["endOffsetM"]) < 0.02

    def test_keys_are_replayed_whatever_the_power_and_the_worlds_speed(self, user, runtime):
        def drive(distance_m):
            user.post("sensors/config", driveSpeedPercent=40)
            user.post("command", command="DirLeft")
            user.hold("DirForward", lambda: distance_m() > 0.15)

        self._check_replay(user, runtime, {"selectedTrackId": "track.basic_arena.v1"}, drive)

    def test_the_autopilot_is_replayed(self, user, runtime):
        def drive(distance_m):
            user.post("autopilot/start", modelId="shipped")
            wait_for(lambda: distance_m() > 0.4, "the autopilot to drive")
            user.post("autopilot/stop")

        self._check_replay(user, runtime, {"selectedTrackId": "track.cardboard_maze.v1"}, drive)


class BackendChecks:
    """Give it the fixtures `user` (connected), `vehicle`, `runtime` and `left_model`.

    `runtime` is a client of the runtime whose emergency stop the session must respect.
    """

    def test_status_health_target_and_protocol_agree(self, user):
        user.flat()
        status, health = user.get("status"), user.get("health")
        assert set(status) >= {
            "desiredConnection",
            "tcpConnected",
            "uiConnectedClients",
            "targetHost",
            "targetPort",
            "latencyMs",
            "lastError",
            "lastTcpMessageAt",
            "isLogging",
            "currentLogFile",
            "hasParsedTelemetry",
            "runtimeMode",
            "runtimeLabel",
        }
        assert status["desiredConnection"]
        assert status["tcpConnected"]
        assert status["hasParsedTelemetry"]
        assert status["lastError"] is None
        assert health["status"] == "ok"
        assert health["sensors"]["consecutiveFailures"] == 0
        assert set(health["camera"]) >= {
            "udpListenerEnabled",
            "udpListenPort",
            "hasFrame",
            "lastFrameAt",
            "source",
            "framesReceived",
            "bytesReceived",
            "httpProbeCandidates",
            "httpDiscoveredStreams",
        }
        target, protocol = user.get("connection/target"), user.get("protocol")
        assert target["port"] == protocol["port"] == status["targetPort"]
        is_real = user.who["runtimeMode"] == "real-robot"
        assert protocol["transport"] == ("tcp" if is_real else "http-json-step")
        assert len(protocol["supportedCommands"]) == 10

    def test_left_turns_left_and_right_right_and_a_command_lapses(self, user, vehicle):
        user.hold("DirLeft", lambda: vehicle.left_turn_radps() > 0.5)
        user.hold("dirright", lambda: vehicle.left_turn_radps() < -0.5)
        user.hold("DirForward", lambda: vehicle.speed_mps() > 0.2)
        wait_for(vehicle.is_still, "the command to lapse", 10)

    def test_an_unknown_command_is_not_sent(self, user):
        refusal = user.try_post("command", command="DirForward#2000;DirLeft")
        assert refusal.status_code == 400
        assert refusal.json()["sent"] is False
        assert "should be one of" in refusal.json()["error"]

    def test_telemetry_has_the_keys_of_both_simulator_and_add_on(self, user):
        flat, latest = user.flat(), user.get("sensors/latest")
        assert {flat[f"tracking.{side}"] for side in ("left", "center", "right")} <= {"0", "1"}
        range_cm = float(flat["ultrasonic.distance_cm"] or 350)
        assert abs(range_cm / 100 - float(flat["sensor.ultrasonic.front.m"])) < 0.002
        assert json.loads(latest["rawJson"])
        assert latest["timestamp"].endswith("Z")

    def test_the_leds_and_the_servo_obey(self, user, runtime):
        runtime.play()

        def shows(key, value):
            wait_for(lambda: user.flat()[key] == value, f"{key} to be {value}", 20)

        outcome = user.post("led/pattern", pattern="heart")
        assert (outcome["sent"], outcome["statusCode"], outcome["error"]) == (True, 200, None)
        user.http.post("sensors/ultrasonic/position", params=user.who | {"angle_deg": 120})
        shows("led.pattern", "heart")
        shows("ultrasonic.scan_servo_angle_deg", "120")
        user.post("led/custom", frame_hex="01" * 16)
        shows("led.frame_hex", "01" * 16)
        for path, fields in [
            ("led/pattern", {"pattern": "skull"}),
            ("led/custom", {"frameHex": "0102"}),
            ("sensors/ultrasonic/position", {"angleDeg": 181}),
            ("sensors/config", {"driveSpeedPercent": "nan"}),
        ]:
            refusal = user.try_post(path, **fields)
            assert (refusal.status_code, refusal.json()["sent"]) == (400, False), path
        user.post("led/clear")
        user.post("sensors/ultrasonic/position", angleDeg=90)
        shows("led.frame_hex", "00" * 16)
        shows("ultrasonic.scan_servo_angle_deg", "90")

    def test_the_camera_gives_a_snapshot_a_stream_and_a_model_view(self, user):
        wait_for(lambda: user.try_get("camera/snapshot").is_success, "a frame")
        assert picture(user.try_get("camera/snapshot")).std() > 5
        assert picture(user.try_get("camera/model-view", width=64)).shape == (84, 64, 3)
        with user.http.stream("GET", "camera/mjpeg", params=user.who) as stream:
            assert stream.headers["content-type"] == "multipart/x-mixed-replace; boundary=frame"
            data, chunks = b"", stream.iter_bytes()
            while data.count(b"--frame\r\n") < 3:
                data += next(chunks)
        head, jpeg = data.split(b"--frame\r\n")[2].split(b"\r\n\r\n", 1)
        assert b"Content-Length: %d" % (len(jpeg) - 2) in head
        assert np.asarray(Image.open(io.BytesIO(jpeg))).std() > 5
        assert user.get("camera/status")["framesReceived"] >= 3

    def test_action_3_turns_left_until_a_person_takes_over(self, user, vehicle, left_model):
        seen = wait_for(
            lambda: (p := user.get("autopilot/preview", modelId=left_model))["ok"] and p,
            "a preview",
        )
        assert (seen["chosenAction"], seen["chosenIndex"]) == ("DirLeft", 3)
        assert vehicle.is_still()
        started = user.post("autopilot/start", modelId=left_model, maxDurationSeconds=10_000)
        assert (started["mode"], started["maxDurationSeconds"]) == ("autopilot", 600)
        wait_for(lambda: vehicle.left_turn_radps() > 0.3, "a left turn", 20)
        status = user.wait_for_steps()
        assert (status["lastCommand"], status["modelId"]) == ("DirLeft", left_model)
        assert status["startedAtUtc"] <= status["lastStepAtUtc"]
        user.post("command", command="DirStop")
        status = user.get("autopilot/status")
        assert (status["mode"], status["stopReason"]) == ("manual", "a person took over")
        wait_for(vehicle.is_still, "the vehicle to stop", 10)

    def _set_off(self, user, vehicle, model):
        user.post("autopilot/start", modelId=model, loopIntervalMs=500)
        wait_for(lambda: not vehicle.is_still(), "the vehicle to move", 20)

    def test_stopping_and_disconnecting_end_the_run(self, user, vehicle, left_model):
        for path, reason in [
            ("autopilot/stop", "stopped"),
            ("connection/disconnect", "disconnected"),
        ]:
            self._set_off(user, vehicle, left_model)
            user.post(path)
            assert user.get("autopilot/status")["stopReason"] == reason
            wait_for(vehicle.is_still, "the vehicle to stop", 10)
        assert user.get("status")["tcpConnected"] is False
        assert user.try_post("command", command="DirForward").status_code == 400
        assert user.try_get("camera/snapshot").status_code == 404
        assert user.try_get("sensors/latest").status_code == 404

    def test_the_emergency_stop_ends_the_run_and_refuses_motion(
        self, user, vehicle, runtime, left_model
    ):
        self._set_off(user, vehicle, left_model)
        runtime.emergency_stop()
        try:
            assert user.wait_for_end()["stopReason"] == "emergency stop"
            wait_for(vehicle.is_still, "the vehicle to stop", 10)
            for path in ("command", "autopilot/start"):
                refusal = user.try_post(path, command="DirForward", modelId=left_model)
                assert "emergency stop" in refusal.json()["error"], refusal.text
            assert user.post("command", command="DirStop")["sent"]
        finally:
            runtime.clear_emergency_stop()
        assert vehicle.is_still()
