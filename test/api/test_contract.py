"""One suite for both compositions."""

import base64
import functools
import io
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import numpy as np
import pytest
import requests
from PIL import Image

from sim_client.http_client import SimClient
from support.processes import ROOT, serve, wait_for
from support.wire import SPEC_RESET, episode_digest, pairs
from uavsim.client import as_dict, decode_frame
from uavsim.sim.world.surfaces import Label

TWO = {**SPEC_RESET, "agents": [{"agentId": "ego"}, {"agentId": "agent_2"}]}


def test_before_any_reset(server):
    health, *refusals = server.first_replies
    assert (health.json()["status"], health.json()["activeVehicleCount"]) == ("ok", 0)
    for refusal in refusals:
        assert refusal.status_code == 409
        assert "Active vehicle is not initialized" in refusal.json()["error"]


def test_the_documented_loop(server):
    client = SimClient(base_url=server.url(), timeout_s=120.0)
    assert client.health()["status"] == "ok"
    obs = client.reset({**SPEC_RESET, "flags": []})
    for _ in range(1000):
        obs = client.step({"throttle": 0.5, "steer": 0.0, "brake": 0.0})
        if obs["done"]:
            break
    assert obs["state"]["timestamp"] == 30_000
    assert obs["state"]["pose"]["position"] == pytest.approx({"x": 0, "y": 0, "z": 0.165}, abs=1e-5)
    assert as_dict(obs["info"])["collision.active"] == "true"


def test_frames_carry_their_camera_and_agents_their_instance_id(client):
    result = client.reset({**TWO, "vehicleParams": pairs({"instances.enabled": 1})})
    assert [agent["instanceId"] for agent in result["agents"]] == [1, 2]
    assert decode_frame(result["instancesFrame"])[40, 48] == 1_000_001  # the far wall
    camera = result["frame"]["camera"]
    assert camera == result["instancesFrame"]["camera"]
    assert camera["pose"]["position"] == pytest.approx({"x": 0, "y": 0.09, "z": -0.73})


def test_a_reset_gives_every_field(client):
    result = client.reset(SPEC_RESET)
    assert (result["activeAgentId"], result["activeVehicleId"]) == ("ego", "vehicle.ks0223.v1")
    assert (result["reward"], result["done"]) == (0, False)
    zero = {"x": 0, "y": 0, "z": 0}
    assert {**result["state"], "telemetry": None} == {
        "pose": {"position": {**zero, "z": -0.85}, "rotation": {**zero, "w": 1}},
        "linearVelocity": zero,
        "angularVelocity": zero,
        "speed": 0,
        "timestamp": 0,
        "timeBase": "sim_ms",
        "telemetry": None,
    }
    assert as_dict(result["state"]["telemetry"])["sensor.ultrasonic.front.m"] == "0.91"
    assert {**result["frame"], "frameId": None, "dataBase64": None} == {
        "frameId": None,
        "width": 96,
        "height": 96,
        "format": "RGB24",
        "encoding": "base64",
        "timestamp": 0,
        "timeBase": "sim_ms",
        "bytesLength": len(base64.b64decode(result["frame"]["dataBase64"])),
        "dataRef": "",
        "dataBase64": None,
    }
    assert result["modelFrame"]["dataBase64"] == ""
    assert result["agents"][0]["state"] == result["state"]
    assert as_dict(result["info"]).items() >= {
        ("agent.id", "ego"),
        ("agent.vehicle_id", "vehicle.ks0223.v1"),
        ("agents.active_count", "1"),
        ("route.total_waypoints", "4"),
        ("route.current_index", "0"),
        ("route.remaining_waypoints", "4"),
        ("route.reach_distance_m", "0.25"),
        ("route.loop", "false"),
        ("route.completed", "false"),
        ("route.distance_to_target_m", "0.3"),
    }


def test_the_documented_steps(client):
    first = client.reset(TWO)
    left = client.step({"throttle": 0.6, "steer": -0.2, "brake": 0.0})
    assert left["state"]["angularVelocity"]["y"] < 0 < left["state"]["linearVelocity"]["z"]
    other = client.step({"throttle": 0.6, "steer": 0.0, "brake": 0.0, "targetAgentId": "agent_2"})
    assert other["activeAgentId"] == "agent_2"
    assert [bool(agent["frame"]["dataBase64"]) for agent in other["agents"]] == [False, True]
    wheels = pairs({"drive.left_pwm_norm": 0.7, "drive.right_pwm_norm": 0.5})
    for _ in range(10):
        right = client.step({"throttle": 0.0, "steer": 0.0, "brake": 0.0, "extensions": wheels})
    assert right["state"]["angularVelocity"]["y"] == pytest.approx(0.1 * np.pi)
    ids = [result["frame"]["frameId"] for result in (first, left, other, right)]
    assert ids == sorted(set(ids)) == sorted(ids, key=int)


def test_replies_and_requests_match_their_published_schemas(client):
    document = requests.get(client.base_url + "/openapi.json").json()

    def check(value, name):
        jsonschema.validate(value, {**document, "$ref": f"#/components/schemas/{name}"})

    result, contract = client.reset(TWO), client.contract()
    check(TWO, "SimulationConfig")
    check(result, "StepResult")
    check(client.health(), "SimulatorHealthStatus")
    check(contract, "SimulatorContractDescriptor")
    robot = contract["availableVehicles"][0]
    jsonschema.validate(result["state"], json.loads(robot["observationSchemaJson"]))
    jsonschema.validate({"throttle": 1, "extensions": []}, json.loads(robot["actionSchemaJson"]))


def test_contract_and_health(client):
    contract = client.contract()
    assert (contract["simulatorId"], contract["contractVersion"]) == ("uavsim", "1.0.0")
    robot = contract["availableVehicles"][0]
    assert (robot["deviceId"], robot["deviceType"]) == (
        "vehicle.ks0223.v1",
        "ground_robot_differential",
    )
    assert {"camera.front.rgb", "ultrasonic.front", "line_tracker.front"} <= {
        s["id"] for s in robot["sensors"]
    }
    tracks = {track["trackId"]: track for track in contract["availableTracks"]}
    schema = json.loads(tracks["track.cardboard_maze.v1"]["parametersSchemaJson"])
    assert schema["properties"]["maze.length_cells"]["default"] == 8
    client.reset(TWO)
    health = client.health()
    assert (health["availableTracks"], health["activeAgentIds"]) == (
        len(tracks),
        ["ego", "agent_2"],
    )


@pytest.mark.parametrize(
    ("config", "milliseconds"),
    [
        ({"timeScale": 3}, 90),
        ({"timeScale": 0}, 30),
        ({"timeScale": 0.01}, 10),
        ({"timeScale": 2, "flags": pairs({"sim.step_s": 0.25})}, 250),
    ],
)
def test_step_length(client, config, milliseconds):
    client.reset({**SPEC_RESET, **config})
    assert client.step({})["state"]["timestamp"] == milliseconds


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"camera.profile": "performance"}, ("JPEG", 640, 360)),
        ({"camera.jpeg_quality": 70}, ("JPEG", 1280, 720)),
        (
            {
                "camera.profile": "High",
                "camera.format": "rgb24",
                "camera.width": 84,
                "camera.height": 60,
            },
            ("RGB24", 84, 60),
        ),
        ({"camera.format": "RGBA32"}, ("RGBA32", 96, 96)),
    ],
)
def test_frame_formats(client, params, expected):
    frame = client.reset({**SPEC_RESET, "vehicleParams": pairs(params)})["frame"]
    assert (frame["format"], frame["width"], frame["height"]) == expected
    pixels = decode_frame(frame)
    assert pixels[0, frame["width"] // 2, :3].tolist() == pytest.approx((148, 191, 240), abs=4)
    if frame["format"] == "JPEG":
        assert Image.open(io.BytesIO(base64.b64decode(frame["dataBase64"]))).size == expected[1:]


def test_a_profile_on_any_agent_gives_every_agent_jpeg(client):
    agents = [{}, {"vehicleParams": pairs({"camera.profile": "performance"})}]
    assert client.reset({**SPEC_RESET, "agents": agents})["frame"]["format"] == "JPEG"


def test_model_frame(client):
    client.reset({**SPEC_RESET, "vehicleParams": pairs({"camera.mode": "chase"})})
    result = client.step({"extensions": pairs({"camera.model_capture_mode": "driver"})})
    assert result["frame"]["dataBase64"] != result["modelFrame"]["dataBase64"]
    assert result["modelFrame"]["dataBase64"] == client.reset(SPEC_RESET)["frame"]["dataBase64"]


def test_isolated_agents_share_a_spawn_and_step_alone_or_together(client):
    result = client.reset({**TWO, "flags": pairs({"agents.isolated": "TRUE"})})
    assert result["agents"][0]["state"] == result["agents"][1]["state"]
    result = client.step({"throttle": 1, "targetAgentId": "agent_2"})
    assert [agent["state"]["timestamp"] for agent in result["agents"]] == [0, 30]
    result = client.step(
        {
            "commands": [
                {"targetAgentId": name, "discreteAction": "DirForward"}
                for name in ("ego", "agent_2")
            ]
        }
    )
    assert [agent["state"]["timestamp"] for agent in result["agents"]] == [30, 60]
    assert all(agent["frame"]["dataBase64"] and agent["reward"] > 0 for agent in result["agents"])


def test_lenient_input(client):
    config = {**SPEC_RESET, "selectedVehicleId": None, "agents": None, "extra": 1, "seed": 4.0}
    result = client.reset(
        {
            **config,
            "flags": [
                {"key": "render.quality_profile", "value": "low"},
                {"key": "mine", "value": 3},
            ],
        }
    )
    assert as_dict(result["info"])["unknown_keys"] == "mine, extra"
    result = client.step(
        {
            "throttle": 1e300,
            "targetAgentId": None,
            "timestamp": 1714780000123,
            "timeBase": "unix_ms",
            "extensions": pairs({"x": 1}),
        }
    )
    assert as_dict(result["state"]["telemetry"])["drive.left_pwm_norm"] == "1"
    assert as_dict(result["info"])["unknown_keys"] == "x"
    assert client.step({"targetVehicleId": "vehicle.ks0223.v1"})["activeAgentId"] == "ego"


def test_null_is_a_fields_default(client):
    nulls = {"seed": None, "timeScale": None, "agents": [{"agentId": "a", "isPrimary": None}]}
    results = [
        (client.reset(config), client.step(command))[1]["info"]
        for config, command in (
            (nulls, {"throttle": np.float32(0.5), "steer": None, "brake": None}),
            ({"agents": [{"agentId": "a"}]}, {"throttle": 0.5}),
        )
    ]
    assert results[0] == results[1]


def test_an_empty_scene(client):
    assert client.reset({"flags": pairs({"agents.allow_empty": 1})})["agents"] == []
    assert client.step({})["activeAgentId"] == ""


def test_play_pause_and_the_emergency_stop(client):
    client.reset(SPEC_RESET)
    assert client.play()["playing"]
    wait_for(lambda: client.health()["tick"] > 5, "the world to run")
    assert client.emergency_stop()["emergencyStop"]
    assert client.step({"throttle": 1})["state"]["speed"] == 0
    assert not client.health()["playing"]
    client.reset(SPEC_RESET)
    assert client.step({"throttle": 1})["state"]["speed"] == 0
    client.clear_emergency_stop()
    assert client.step({"throttle": 1})["state"]["speed"] > 0


def test_after_a_reset_at_full_speed_nothing_moves_and_the_frame_is_new(client):
    maze = {
        "selectedTrackId": "track.cardboard_maze.v1",
        "agents": [{"agentId": "ego"}, {"agentId": "other"}],
    }
    fresh = client.reset(maze)
    client.reset(SPEC_RESET)
    for _ in range(10):
        fast = client.step({"throttle": 1})
    assert fast["state"]["speed"] == pytest.approx(0.73)
    assert (
        client.reset(maze)["frame"]["dataBase64"]
        == fresh["frame"]["dataBase64"]
        != fast["frame"]["dataBase64"]
    )
    ego = client.step({"targetAgentId": "other"})["agents"][0]["state"]
    assert (ego["pose"], ego["speed"]) == (fresh["state"]["pose"], 0)


@functools.cache
def digest_in_a_fresh_process(seed):
    with serve() as process, SimClient(process.url()) as fresh:
        return episode_digest(fresh, seed)


def test_a_run_repeats_in_a_fresh_process_and_after_a_hundred_episodes(client, seed):
    expected = digest_in_a_fresh_process(seed)
    others = {episode_digest(client, 1000 + number, steps=3) for number in range(100)}
    assert len(others) == 100
    assert episode_digest(client, seed) == expected


def test_the_example_drives_the_corridor(client, tmp_path):
    command = [
        sys.executable,
        ROOT / "examples/drive_corridor.py",
        "--url",
        client.base_url,
        "--frames",
        tmp_path,
    ]
    assert (
        "and 0 collisions"
        in subprocess.run(command, capture_output=True, text=True, check=True).stdout
    )
    assert client.state()["done"]
    assert len(list(tmp_path.glob("*.png"))) == client.health()["tick"] // 3 + 1


SENSORS = pairs(
    {
        "lidar.noise_m": 0.01,
        "depth.noise": 0.01,
        "segmentation.enabled": 1,
        "gnss.noise_m": 1,
        "imu.enabled": 1,
    }
)


def test_fitted_sensors_are_in_the_reply(client):
    assert "scan" not in client.reset(SPEC_RESET)
    result = client.reset({**SPEC_RESET, "vehicleParams": SENSORS})
    assert result["scan"] == result["agents"][0]["scan"]
    assert result["scan"]["rangesM"][180] == pytest.approx(1.14, abs=0.05)
    assert decode_frame(result["depthFrame"])[40, 48] == pytest.approx(1.01, abs=0.05)
    assert decode_frame(result["segmentationFrame"])[40, 48] == Label.WALL
    assert 0 < abs(float(as_dict(result["state"]["telemetry"])["sensor.gnss.latitude_deg"])) < 1e-4


@pytest.fixture(scope="session")
def other():
    with serve() as process, SimClient(process.url()) as client:
        yield client


def test_a_snapshot_goes_on_exactly_in_another_process(client, other):
    def future(client):
        results = [client.step({"throttle": 1, "steer": 0.3}) for _ in range(10)]
        return [(r["state"], r["info"], r["scan"], r["depthFrame"]["dataBase64"]) for r in results]

    client.reset({**TWO, "vehicleParams": SENSORS})
    future(client)
    snapshot, expected = client.snapshot(), future(client)
    for each in (other, client):
        assert each.restore(snapshot)["state"]["timestamp"] == 300
        assert future(each) == expected
    with pytest.raises(requests.HTTPError, match=r"400.*snapshot"):
        client.restore(snapshot[:100])


@pytest.mark.parametrize("isolated", [True, False])
def test_a_thousand_and_twenty_four_agents_in_one_step(client, isolated):
    agents = [
        {"trackParams": pairs({"spawn.position": f"{20 + n % 32},{20 + n // 32}"})}
        for n in range(1024)
    ]
    small = pairs({"camera.width": 16, "camera.height": 16})
    client.reset(
        {
            **SPEC_RESET,
            "agents": agents,
            "vehicleParams": small,
            "flags": pairs({"agents.isolated": isolated}),
        }
    )
    result = client.step(
        {"commands": [{"targetAgentId": f"agent-{n + 1}", "throttle": 1} for n in range(1024)]}
    )
    assert {
        (agent["state"]["speed"], agent["frame"]["bytesLength"]) for agent in result["agents"]
    } == {(0.12, 768)}


def test_a_long_step_hears_the_emergency_stop_and_makes_play_wait(client):
    places = (
        {"spawn.position": f"{n},0", "route.waypoints": f"{n},0;{n},1000"} for n in range(120)
    )
    client.reset(
        {
            "selectedTrackId": "track.custom.v1",
            "flags": pairs({"sim.step_s": 30}),
            "vehicleParams": pairs({"controller.profile": "waypoint_follower"}),
            "agents": [{"trackParams": pairs(place)} for place in places],
        }
    )
    with ThreadPoolExecutor() as pool, SimClient(client.base_url, 120) as patient:
        stepping = pool.submit(patient.step, {})
        wait_for(lambda: client.health()["tick"] > 100, "the step to get going")
        assert client.emergency_stop()["tick"] < 3000
        with SimClient(client.base_url, 120) as third:
            assert third.play()["tick"] >= 3000
        assert stepping.result()["state"]["speed"] == 0
    client.pause()
    client.clear_emergency_stop()
