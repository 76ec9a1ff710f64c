"""Sessions on the server's own runtime."""

import contextlib
import select
import socket

import pytest

from support.operating import (
    BackendChecks,
    OperatorClient,
    SimulatedVehicle,
    in_one_process,
    picture,
    steady_model,
)
from support.processes import wait_for
from uavsim.client import SimClient

ARENA = {"selectedTrackId": "track.basic_arena.v1", "selectedVehicleId": "vehicle.ks0223.v1"}
PAIR = ARENA | {"agents": [{"agentId": "a"}, {"agentId": "b"}]}


@pytest.fixture
def runtime(runtime_url):
    with SimClient(runtime_url, timeout_s=60) as client:
        client.reset(ARENA)
        yield client
        client.pause()


@pytest.fixture
def user(operator_url, runtime):
    with OperatorClient(operator_url, "ann") as user:
        user.post("connection/connect")
        yield user


@pytest.fixture
def other(operator_url, runtime):
    with OperatorClient(operator_url, "bob") as user:
        user.post("connection/connect")
        yield user


@pytest.fixture
def vehicle(runtime):
    return SimulatedVehicle(runtime)


@pytest.fixture(scope="module")
def left_model(operator_url):
    with OperatorClient(operator_url, "ann") as user:
        return user.upload("always-left", steady_model(3))


class TestOwnRuntime(BackendChecks):
    pass


def test_connecting_and_leaving_change_nothing(operator_url, runtime, runtime_url):
    before = runtime.health()
    with OperatorClient(operator_url, "ann") as user:
        status = user.post("connection/connect", host=runtime_url.replace("127.0.0.1", "LocalHost"))
        assert status["runtimeLabel"] == "Simulator"
        user.flat()
        picture(user.try_get("camera/snapshot"))
    assert runtime.health() == before


def test_the_only_session_need_not_be_named(user, api, operator_url):
    assert api.get("/api/status").json()["clientId"] == "ann"
    assert api.post("/api/command", content=b'\xef\xbb\xbf{"Command": " DirStop "}').json()["sent"]
    assert api.get("/api/status?client_id=ann&runtime_mode=SIM").json()["tcpConnected"]
    assert not api.get("/api/status?clientId=ann&runtimeMode=pi").json()["tcpConnected"]
    with OperatorClient(operator_url, "bob") as other:
        other.post("connection/connect")
        assert "2 sessions" in api.post("/api/command?command=DirForward").json()["error"]
        assert api.post("/api/autopilot/stop").json()["isRunning"] is False
    user.post("connection/disconnect")
    assert api.get("/api/status").json()["clientId"] == "default"


def test_two_operators_do_not_disturb_each_other(user, other, runtime, left_model):
    runtime.reset(PAIR)
    a, b = SimulatedVehicle(runtime, "a"), SimulatedVehicle(runtime, "b")
    catalog = other.post("unity/client-selection", controlAgentId="b")
    assert (catalog["selectedControlAgentId"], catalog["selectedCameraAgentId"]) == ("b", "a")
    other.hold("DirRight", lambda: b.left_turn_radps() < -0.5)
    assert a.is_still()
    # The lapse of bob's command, and then his leaving, fall within ann's run on that agent.
    user.post("autopilot/start", modelId=left_model, agentId="b")
    other.post("connection/disconnect")
    assert user.wait_for_steps(5)["agentId"] == "b"


def test_the_shipped_policy_finishes_a_maze(user, runtime):
    user.post("scenarios/maze/generate", seed=3, lengthCells=6, timeScale=2)
    user.post("autopilot/start", modelId="shipped")
    # In lockstep, so that a late node still steers in time.
    while not runtime.step({"episode": 0})["done"]:
        assert runtime.health()["tick"] < 6000
    runtime.play()
    assert user.wait_for_end()["stopReason"] == "the route is completed"


def test_a_reset_ends_the_run(user, runtime, left_model):
    user.post("autopilot/start", modelId=left_model)
    runtime.reset(ARENA)
    assert user.wait_for_end()["stopReason"] == "the scene was reset"
    assert runtime.health()["playing"] is False


def test_a_bound_model_drives_and_an_unknown_one_is_refused(user, left_model):
    user.post("model-bindings", modelId=left_model)
    assert user.post("autopilot/start")["modelId"] == left_model
    assert user.try_post("autopilot/start", modelId="nothing").status_code == 400
    assert user.get("autopilot/status")["isRunning"]


def test_no_model_replaces_a_bound_one_that_was_removed(user):
    user.post(
        "model-bindings", modelId=(gone := user.upload("gone", steady_model(1))), agentId="ego"
    )
    try:
        assert [user.http.delete("models/gone").status_code for _ in range(2)] == [200, 404]
        refusal = user.try_post("autopilot/start")
        assert (refusal.status_code, gone in refusal.json()["error"]) == (400, True)
        assert gone in user.get("autopilot/preview")["reason"]
    finally:
        user.http.delete("model-bindings", params=user.who | {"agentId": "ego"}).raise_for_status()


def test_the_maze_policy_is_not_given_a_quadrotor(user, runtime):
    drone = ARENA | {"selectedVehicleId": "vehicle.quadrotor.v1"}
    runtime.reset(drone)
    reason = user.get("autopilot/preview", modelId="shipped")["reason"]
    assert "not made for vehicle.quadrotor.v1" in reason
    refusal = user.try_post("autopilot/start", modelId="shipped")
    assert (refusal.status_code, refusal.json()["error"]) == (400, reason)
    assert not runtime.health()["playing"]
    with pytest.raises(OSError, match=r"400.*not made for"):
        runtime.reset(
            drone | {"vehicleParams": [{"key": "controller.profile", "value": "autopilot"}]}
        )


def test_camera_commands_the_speed_setting_and_the_scan(user, runtime):
    runtime.play()
    user.hold("CamLeft", lambda: float(user.flat()["camera.pan_deg"]) < -15)
    user.post("sensors/config", drive_speed_percent=30, scanSettleMs=100, scanIntervalSec=0)
    user.hold("DirForward", lambda: user.flat()["drive.left_pwm_norm"] == "0.3")
    user.post("sensors/config", scanSettleMs=450, autoScanEnabled=True)
    wait_for(lambda: "ultrasonic.scan.left_cm" in user.flat(), "a sweep")
    user.post("sensors/ultrasonic/auto-scan", enabled=False)
    assert "ultrasonic.scan.left_cm" not in user.flat()


def test_a_drone_holds_its_height_and_a_car_steers(user, runtime, vehicle):
    runtime.reset(ARENA | {"selectedVehicleId": "vehicle.drone.simple.v1"})
    height_m = runtime.state()["state"]["pose"]["position"]["y"]
    user.hold("DirForward", lambda: vehicle.speed_mps() > 0.5)
    assert runtime.state()["state"]["pose"]["position"]["y"] == pytest.approx(height_m, abs=0.01)
    assert "no servos" in user.try_post("led/clear").json()["error"]
    cars = [v for v in runtime.contract()["availableVehicles"] if "ackermann" in v["deviceType"]]
    user.post("unity/runtime-selection", vehicleId=cars[0]["deviceId"])
    user.hold("DirLeft", lambda: vehicle.left_turn_radps() > 0.02)


def test_a_selection_waits_until_it_is_applied(user, runtime):
    episode, maze = runtime.health()["episode"], "track.cardboard_maze.v1"
    driver_view = picture(user.try_get("camera/snapshot"))
    assert user.post("unity/runtime-selection", cameraMode="Chase")["selectedCameraMode"] == "chase"
    assert (picture(user.try_get("camera/snapshot")) != driver_view).mean() > 0.3
    catalog = user.post(
        "unity/runtime-selection", trackId=maze, cameraMode="driver", applyImmediately=False
    )
    assert catalog["selectedTrackId"] == maze
    assert runtime.health()["episode"] == episode
    assert maze in [track["id"] for track in user.get("unity/runtime-catalog")["tracks"]]
    agents = [{"agent_id": "x"}, {"agentId": "y", "isPrimary": True}]
    catalog = user.post("unity/runtime-selection", agents=agents, collisionsEnabled=False)
    assert [(a["agentId"], a["isPrimary"]) for a in catalog["agents"]] == [("x", 0), ("y", 1)]
    assert runtime.health()["activeTrackId"] == maze


def test_a_maze_is_generated_from_its_seed(user):
    def ending(**fields):
        made = user.post("scenarios/maze/generate", lengthCells=5, agentId="mouse", **fields)
        assert made["maze"]["lengthCells"] == 5
        assert made["reset"]["activeAgentId"] == "mouse"
        return {pair["key"]: pair["value"] for pair in made["reset"]["info"]}

    assert ending(seed=1)["route.total_waypoints"] == "5"
    assert ending(seed=1) == ending(seed=1) != ending(seed=2)


def test_scenarios_are_listed_and_loaded_from_their_folders_only(
    user, runtime, operator_server, tmp_path
):
    folder = operator_server.home / "scenarios"
    folder.mkdir(exist_ok=True)
    text = "displayName: Mine\r\ninclude: maze\r\nagents:\r\n  vehicles:\r\n  - agentId: mine\r\n"
    (folder / "Mine.YML").write_text(text, "utf-8-sig")
    (folder / "broken.yaml").write_text("world:\n  trackId: track.nowhere\n")
    (folder / "slip.yaml").write_text("include: maze\nworld: {params: {maze.lenght_cells: 3}}\n")
    (tmp_path / "outside.yaml").write_text(text)
    (folder / "link.yaml").symlink_to(tmp_path / "outside.yaml")
    listed = user.get("scenarios")
    items = {item["fileName"]: item for item in listed["items"]}
    assert listed["count"] == len(items)
    assert "link.yaml" not in items
    assert items["maze.yaml"]["displayName"] == "Cardboard maze"
    assert items["Mine.YML"]["displayName"] == "Mine"
    assert user.post("scenarios/load", filePath="corridor")["activeAgentId"] == "ego"
    loaded = user.post("scenarios/load", filePath=items["Mine.YML"]["filePath"])
    assert loaded["activeAgentId"] == "mine"
    before = runtime.health()
    for path, cause in [
        (tmp_path / "outside.yaml", "outside the scenario folders"),
        (f"../../{tmp_path.name}/outside.yaml", "outside the scenario folders"),
        ("link.yaml", "outside the scenario folders"),
        ("x" * 4000, "no scenario"),
        ("broken.yaml", "broken.yaml:2"),
        ("slip", "Did you mean 'maze.length_cells'"),
    ]:
        refusal = user.try_post("scenarios/load", filePath=str(path))
        assert refusal.status_code == 400
        assert cause in refusal.json()["error"]
    assert runtime.health() == before


BAD_INPUT = [
    ("connection/connect", {"runtimeMode": "real"}, "host: is required"),
    ("connection/connect", {"runtimeMode": "boat"}, "runtimeMode"),
    ("connection/connect", {"host": "a b/c"}, "host"),
    ("connection/connect", {"port": 65536}, "port"),
    ("connection/connect", {"clientId": "x" * 129}, "clientId"),
    ("command", {}, "command: is required"),
    ("command", {"command": "DirForward", "agentId": "nobody"}, "Unknown agent"),
    ("command", {"command": "DirStop", "agentId": "ego\0"}, "agentId: should be an id"),
    ("autopilot/start", {"loopIntervalMs": "soon"}, "loopIntervalMs"),
    ("unity/runtime-selection", {"trackId": "no", "applyImmediately": False}, "Unknown track"),
    ("unity/runtime-selection", {"runtimeMode": "real"}, "no scene"),
    ("unity/client-selection", {"cameraAgentId": "nobody"}, "Unknown agent"),
    ("scenarios/maze/generate", {"lengthCells": 10**6}, "length_cells"),
]


def test_bad_input_is_named_and_changes_nothing(user, runtime):
    before = runtime.health()
    for path, fields, cause in BAD_INPUT:
        refusal = user.try_post(path, **fields)
        assert refusal.status_code == 400, (path, fields)
        assert cause in refusal.json()["error"]
        assert runtime.health() == before, (path, fields)
        assert user.get("status")["tcpConnected"], (path, fields)


@in_one_process
def test_broken_bodies_and_foreign_pages_are_refused(api):
    for body in (b"{", b"[1]", b"[" * 100_000, b'{"command": "\\ud800"}', b"\xff"):
        assert api.post("/api/command", content=body).status_code == 400
    assert api.post("/api/command", content=b" " * (2**20 + 1)).status_code == 413
    for header in (
        {"Host": "a.test"},
        {"Origin": "http://a.test"},
        {"Sec-Fetch-Site": "cross-site"},
    ):
        assert api.get("/api/status", headers=header).status_code == 403


@in_one_process
def test_every_route_is_on_the_openapi_pages(api):
    paths = api.get("/openapi.json").json()["paths"]
    body = paths["/api/led/custom"]["post"]["requestBody"]["content"]["application/json"]
    assert body["schema"]["required"] == ["frameHex"]
    assert "portFrom" in [p["name"] for p in paths["/api/unity/discover"]["get"]["parameters"]]
    assert "swagger" in api.get("/docs").text


@contextlib.contextmanager
def neighbouring_ports(count):
    """Listening sockets on consecutive ports, which accept nothing."""
    while True:
        with contextlib.ExitStack() as stack:
            bound = [stack.enter_context(socket.create_server(("127.0.0.1", 0)))]
            first = bound[0].getsockname()[1]
            try:
                for port in range(first + 1, first + count):
                    bound.append(stack.enter_context(socket.create_server(("127.0.0.1", port))))
            except (OSError, OverflowError):
                continue
            yield first, bound
            return


def test_discovery_probes_at_most_16_ports(api, runtime_url):
    port = int(runtime_url.rsplit(":", 1)[1])
    found = api.get("/api/unity/discover", params={"portFrom": port, "portTo": port}).json()
    assert [(i["baseUrl"], i["healthy"]) for i in found["instances"]] == [(runtime_url, True)]
    with neighbouring_ports(18) as (first, bound):
        found = api.get(f"/api/unity/discover?port_from={first}&port_to={first + 17}").json()
        assert (found["count"], found["portTo"]) == (0, first + 15)
        called, _, _ = select.select(bound, [], [], 0)
        assert bound[0] in called
        assert not set(called) & set(bound[16:])


def test_stalled_streams_slow_nobody_and_are_limited_in_number(user, operator_url):
    port = int(operator_url.rsplit(":", 1)[1])
    request = b"GET /api/camera/mjpeg?clientId=ann HTTP/1.1\r\nHost: localhost\r\n\r\n"
    user.post("unity/runtime-selection", cameraMode="driver")
    with contextlib.ExitStack() as stack:
        for _ in range(16):
            line = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            line.sendall(request)
            assert line.recv(12) == b"HTTP/1.1 200"
        assert "limit of 16" in user.try_get("camera/mjpeg").json()["error"]
        assert user.post("command", command="DirStop")["sent"]

    def has_room():
        with user.http.stream("GET", "camera/mjpeg", params=user.who) as stream:
            return stream.is_success

    wait_for(has_room, "the streams to be given up")
