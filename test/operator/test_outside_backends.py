"""Sessions on a runtime at an address, and on a robot."""

import asyncio
import contextlib
import http.server
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from support.onnx_models import constant
from support.operating import (
    BackendChecks,
    OperatorClient,
    ReplayChecks,
    SimulatedVehicle,
    steady_model,
    write_log,
)
from support.processes import serve, wait_for
from support.robot import emulated_robot
from uavsim.client import SimClient
from uavsim.operator.backends.real_robot import RealRobot

ARENA = {"selectedTrackId": "track.basic_arena.v1", "selectedVehicleId": "vehicle.ks0223.v1"}
# One turn. In a tight S-bend the policy may pass too far from a waypoint for it to count.
SHORT_MAZE = {"seed": 4, "lengthCells": 5, "leftTurns": 1, "rightTurns": 1}
SECRET = "a-secret-of-the-other-runtime"


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    """The operator's, and one with a token. Both start empty."""
    home = tmp_path_factory.mktemp("home")
    with serve(RUSIM_HOME=str(home)) as ours, serve(UAVSIM_API_TOKEN=SECRET) as theirs:
        ours.home = home
        yield ours, theirs
        assert "Traceback" not in ours.output + theirs.output


@pytest.fixture(scope="module")
def url(servers):
    return servers[0].operator_url()


@pytest.fixture(scope="module")
def left_model(url):
    with OperatorClient(url, "ann") as user:
        return user.upload("always-left", steady_model(3))


@pytest.fixture
def folder(servers):
    return servers[0].home / "logs"


def port_of(url):
    return int(url.rsplit(":", 1)[1])


@contextlib.contextmanager
def ui_of(url, client_id):
    with connect(url.replace("http", "ws") + "/hub/telemetry", proxy=None) as line:
        line.send('{"protocol":"json","version":1}\x1e')
        line.recv()
        line.send(f'{{"type":1,"target":"BindClient","arguments":["{client_id}"]}}\x1e')
        yield line


class TestRemoteRuntime(BackendChecks, ReplayChecks):
    @pytest.fixture
    def runtime(self, servers):
        with SimClient(servers[1].url(), 60, SECRET) as client:
            client.reset(ARENA)
            yield client
            client.pause()

    @pytest.fixture
    def user(self, url, runtime):
        with OperatorClient(url, "ann") as user:
            status = user.post("connection/connect", host=runtime.base_url, token=SECRET)
            assert status["runtimeLabel"] == "Remote simulator"
            yield user

    @pytest.fixture
    def vehicle(self, runtime):
        return SimulatedVehicle(runtime)

    def test_watching_steps_nothing_and_a_playing_world_plays_on(self, user, runtime):
        user.flat()
        assert runtime.health()["tick"] == 0
        runtime.play()
        user.hold("DirForward", lambda: not runtime.health()["playing"])
        wait_for(lambda: runtime.health()["playing"], "the world to play again", 20)

    def test_scenes_go_to_the_runtime_of_the_session(self, user, runtime):
        user.post("scenarios/load", filePath="maze")
        assert runtime.health()["activeTrackId"] == "track.cardboard_maze.v1"
        refusal = user.try_post("scenarios/load", filePath="parking-fleet")
        assert "start that runtime with it" in refusal.json()["error"]
        refusal = user.try_post("fleet/jobs", **{"from": 7, "to": 15})
        assert "on a remote simulator" in refusal.json()["error"]

    def test_the_shipped_policy_finishes_a_maze(self, user):
        user.post("scenarios/maze/generate", **SHORT_MAZE)
        user.post("autopilot/start", modelId="shipped")
        assert user.wait_for_end()["stopReason"] == "the route is completed"

    def test_a_person_takes_over_from_another_clients_run(
        self, user, url, runtime, vehicle, left_model
    ):
        self._set_off(user, vehicle, left_model)
        with OperatorClient(url, "bob") as other:
            other.post("connection/connect", host=runtime.base_url, token=SECRET)
            other.post("command", command="DirStop")
            assert user.get("autopilot/status")["stopReason"] == "a person took over"
            wait_for(vehicle.is_still, "the vehicle to stop", 10)

    def test_two_clients_share_the_steps_and_one_leaving_stops_only_its_own(
        self, user, url, runtime, left_model
    ):
        runtime.reset(ARENA | {"agents": [{"agentId": "a"}, {"agentId": "b"}]})
        a, b = SimulatedVehicle(runtime, "a"), SimulatedVehicle(runtime, "b")
        with OperatorClient(url, "bob") as other:
            alias = runtime.base_url.replace("127.0.0.1", "localhost")
            other.post("connection/connect", host=alias, token=SECRET)
            began_s = time.monotonic()
            other.post("autopilot/start", modelId=left_model, agentId="b", loopIntervalMs=500)
            self._set_off(user, a, left_model)
            wait_for(lambda: runtime.health()["tick"] > 100, "a second of simulation")
            assert runtime.health()["tick"] / 100 < 1.1 * (time.monotonic() - began_s)
            assert not b.is_still()
        wait_for(b.is_still, "the leaver's vehicle to stop", 10)
        assert user.get("autopilot/status")["isRunning"]
        assert not a.is_still()

    def test_its_emergency_stop_ends_a_replay_in_a_pause(self, user, runtime, folder):
        user.post("demo/replay/start", sessionFilePath=write_log(folder, ("00:00:00", "DirStop")))
        runtime.emergency_stop()
        try:
            assert user.wait_for_replays_end() == "the emergency stop was engaged"
        finally:
            runtime.clear_emergency_stop()

    def test_a_silent_runtime_ends_the_run(self, user, servers, vehicle, left_model):
        self._set_off(user, vehicle, left_model)
        servers[1].popen.send_signal(signal.SIGSTOP)
        try:
            assert user.wait_for_end()["stopReason"] == "the link was lost"
            assert user.get("health")["status"] == "degraded"
        finally:
            servers[1].popen.send_signal(signal.SIGCONT)
        wait_for(lambda: user.get("status")["tcpConnected"], "the link to return")
        wait_for(vehicle.is_still, "the vehicle to stop", 10)


class RealVehicle:
    def __init__(self, robot):
        self.is_still, self._truth = robot.is_still, robot.truth

    def speed_mps(self):
        return self._truth()["speed_mps"]

    def left_turn_radps(self):
        return self._truth()["yaw_rate_radps"]


def read_some(line):
    data = line.recv(99)
    assert data, "the connection was closed"
    return data


def address_of(robot):
    ports = {"port": robot.port, "addonPort": robot.addon_port, "cameraPort": robot.camera_port}
    return {"host": robot.host, **ports}


@contextlib.contextmanager
def driving(url, robot):
    with OperatorClient(url, "ann", "real-robot") as user:
        assert user.post("connection/connect", **address_of(robot))["tcpConnected"]
        wait_for(lambda: user.get("camera/status")["hasFrame"], "the robot's camera")
        user.flat()
        yield user


class TestRealRobot(BackendChecks):
    @pytest.fixture(scope="class")
    def robot(self):
        with emulated_robot("--scenario", "arena") as robot:
            yield robot

    @pytest.fixture(scope="class")
    def runtime(self, servers):
        with SimClient(servers[0].url(), 60) as client:
            client.reset(ARENA)
            yield client
            client.pause()

    @pytest.fixture
    def user(self, url, robot):
        with driving(url, robot) as user:
            yield user

    @pytest.fixture
    def vehicle(self, robot):
        return RealVehicle(robot)

    def test_a_command_lapses_while_the_servers_loop_is_held_up(self, robot, vehicle):
        async def drive_and_hang():
            backend = RealRobot(robot.host, robot.port, robot.addon_port, robot.camera_port)
            await backend.open()
            try:
                while vehicle.is_still():
                    await backend.command("DirLeft", "ego")
                robot.wait_until_still()  # it blocks the loop, as a reset does
            finally:
                await backend.close()

        asyncio.run(drive_and_hang())
        assert "robot link" not in [thread.name for thread in threading.enumerate()]

    def test_a_robot_has_one_driver(self, user, url, robot):
        with OperatorClient(url, "bob", "robot") as other:
            refusal = other.try_post(
                "connection/connect", **address_of(robot) | {"host": "localhost"}
            )
            assert "'ann' drives this robot" in refusal.json()["error"]
            user.post("connection/disconnect")
            assert other.post("connection/connect", **address_of(robot))["tcpConnected"]

    def test_a_request_for_the_simulator_does_not_fall_to_the_robot(self, user, url):
        def unnamed(path, **fields):
            return user.http.post(path, json=fields).json()

        assert unnamed("command", command="DirStop")["sent"]
        joined = unnamed("connection/connect")
        with OperatorClient(url, joined["clientId"]):
            assert joined["runtimeMode"] == "unity-sim"
            assert "2 sessions" in unnamed("command", command="DirForward")["error"]
        for path in ("command", "autopilot/start", "demo/replay/start"):
            assert "give clientId" in unnamed(path, command="DirForward")["error"]
        assert user.get("status")["tcpConnected"]
        assert unnamed("command", command="DirStop", runtimeMode="real")["sent"]

    def test_a_silent_runtime_delays_no_stop(self, user, url, servers, vehicle, left_model):
        self._set_off(user, vehicle, left_model)
        with OperatorClient(url, "bob") as other, ThreadPoolExecutor() as pool:
            other.post("connection/connect", host=servers[1].url(), token=SECRET)
            servers[1].popen.send_signal(signal.SIGSTOP)
            try:
                pool.submit(user.http.post, "autopilot/stop")
                assert user.wait_for_end()["stopReason"] == "stopped"
                assert other.get("status")["tcpConnected"], "it waited until the link was given up"
            finally:
                servers[1].popen.send_signal(signal.SIGCONT)

    def test_only_a_chosen_model_that_is_made_for_it_drives(self, user, vehicle, left_model):
        assert user.get("models/active")["activeInSimulationOnly"]
        for_simulation = constant(metadata={"compatibility": {"runtimeModes": ["unity-sim"]}})
        misfit = user.upload("for-simulation", for_simulation.SerializeToString())
        for model_id, reason in ("", "No model is chosen"), (misfit, "not made for real-robot"):
            refusal = user.try_post("autopilot/start", modelId=model_id)
            assert (refusal.status_code, reason in refusal.json()["error"]) == (400, True)
        for path, fields, named in (
            ("command", {"command": "DirLeft", "agentId": "b"}, "'ego'"),
            ("autopilot/start", {"modelId": left_model, "agentId": "b"}, "'ego'"),
            ("autopilot/start", {"model": left_model}, "modelId"),
            ("models/activate", {"modelId": left_model, "version": "1"}, "name:version"),
        ):
            refusal = user.try_post(path, **fields)
            assert (refusal.status_code, named in refusal.json()["error"]) == (400, True)
        assert vehicle.is_still()
        assert user.post("command", command="DirStop", agentId="b")["sent"]
        user.post("model-bindings", modelId=left_model, agentId="ego")
        assert user.post("autopilot/start")["modelId"] == left_model

    def test_the_autopilot_ends_the_sweep(self, user, left_model):
        user.post("sensors/ultrasonic/auto-scan", enabled=True)
        wait_for(lambda: "ultrasonic.scan.center_cm" in user.flat(), "a sweep", 20)
        wait_for(lambda: user.flat()["config.auto_scan_enabled"] == "true", "its report", 20)
        user.post("autopilot/start", modelId=left_model)
        wait_for(lambda: user.flat()["config.auto_scan_enabled"] == "false", "its end", 10)

    def test_a_log_of_two_vehicles_is_not_mixed_on_one_robot(self, user, folder):
        file = write_log(folder, ("00:00:00", "DirLeft", "a"), ("00:00:01", "DirForward", "b"))
        refusal = user.try_post("demo/replay/start", sessionFilePath=file)
        assert "give one of them" in refusal.json()["error"]
        started = user.post("demo/replay/start", sessionFilePath=file, agentId="a")
        assert started["totalCommands"] == 1

    def test_a_log_is_replayed_only_at_its_own_power(self, user):
        def set_power(percent):
            user.post("sensors/config", driveSpeedPercent=percent)
            wait_for(lambda: user.flat()["config.drive_speed_percent"] == str(percent), "the power")

        set_power(40)
        path = Path(user.post("logs/start")["currentFile"])
        user.post("command", command="DirLeft")
        wait_for(lambda: "telemetry" in path.read_text().partition("DirLeft")[2], "a reading")
        user.post("logs/stop")
        status = user.replay(path.name)
        assert (status["state"], status["endOffsetM"]) == ("Done", None)
        set_power(80)
        refusal = user.try_post("demo/replay/start", sessionFilePath=path.name)
        assert "at 40% power, and the robot is at 80%" in refusal.json()["error"]

    @pytest.mark.parametrize("driver", ["autopilot", "replay"])
    def test_nothing_drives_on_after_a_gap_in_the_camera(
        self, user, robot, folder, left_model, driver
    ):
        jpeg = user.try_get("camera/snapshot").content
        with socket.socket(type=socket.SOCK_DGRAM) as camera:
            with socket.socket(type=socket.SOCK_DGRAM) as free:
                free.bind(("127.0.0.1", 0))
                address = free.getsockname()
            user.post("connection/connect", **address_of(robot) | {"cameraPort": address[1]})
            user.flat()
            if driver == "autopilot":
                user.post("autopilot/start", modelId=left_model, loopIntervalMs=1000)
                camera.sendto(jpeg, address)
                status = user.wait_for_end()
                assert status["stopReason"] == status["lastError"] == "the camera fell silent"
            else:
                file = write_log(folder, ("00:00:00", "DirStop"))
                user.post("demo/replay/start", sessionFilePath=file)
                camera.sendto(jpeg, address)
                assert user.wait_for_replays_end() == "DirStop came from safety"

    @pytest.mark.parametrize("ending", ["autopilot/stop", "connection/disconnect"])
    def test_a_run_ends_with_four_stops_on_the_wire(self, user, robot, left_model, ending):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            user.post(
                "connection/connect", **address_of(robot) | {"port": listener.getsockname()[1]}
            )
            with listener.accept()[0] as line:
                line.settimeout(20)
                user.flat()
                user.post("autopilot/start", modelId=left_model)
                heard = b""
                while b"DirLeft" not in heard:
                    heard += read_some(line)
                user.post(ending)
                while heard.rpartition(b"DirLeft")[2].count(b"DirStop") < 4:
                    heard += read_some(line)

    def test_only_the_loss_of_the_last_ui_stops_it(self, user, url, vehicle, left_model):
        def wait_for_uis(count):
            wait_for(lambda: user.get("status")["uiConnectedClients"] == count, f"{count} UIs")

        with ui_of(url, "ann"):
            with ui_of(url, "ann"):
                wait_for_uis(2)
                self._set_off(user, vehicle, left_model)
            wait_for_uis(1)
            assert user.get("autopilot/status")["isRunning"]
        assert user.wait_for_end()["stopReason"] == "the last UI left"
        wait_for(vehicle.is_still, "the robot to stop", 10)

    def test_a_server_from_its_empty_start_until_its_terminal_closes(self, servers, robot, vehicle):
        """One test, because each server takes seconds to start."""
        with serve() as server:
            url = server.operator_url()
            with OperatorClient(url, "ann") as user:
                check_discovery_and_the_first_scene(user, servers[0].url())
                check_the_limit_of_sessions(user)
            user = OperatorClient(url, "ann", "real-robot")
            with contextlib.closing(user.http):
                user.post("connection/connect", **address_of(robot))
                user.hold("DirLeft", lambda: not vehicle.is_still())
                user.post("command", command="DirLeft")
                server.popen.send_signal(signal.SIGHUP)
            assert server.popen.wait(30) == 0
        wait_for(vehicle.is_still, "the robot to stop", 10)


def check_discovery_and_the_first_scene(user, other_url):
    found = user.get("unity/discover", portFrom=port_of(other_url), portTo=port_of(other_url))
    assert [instance["baseUrl"] for instance in found["instances"]] == [other_url]
    assert user.get("unity/runtime-catalog")["agents"] == []
    user.post("connection/connect")
    assert user.get("unity/runtime-catalog")["selectedVehicleId"] == "vehicle.ks0223.v1"
    assert user.post("autopilot/start")["modelId"] == "shipped"
    user.post("autopilot/stop")


def check_the_limit_of_sessions(user):
    for number in range(63):
        user.post("connection/connect", clientId=number)
    assert "limit of 64" in user.try_post("connection/connect", clientId="late").json()["error"]
    user.post("connection/disconnect", clientId=5)
    assert user.post("connection/connect", clientId="late")["tcpConnected"]
    for number in range(63):
        user.post("connection/disconnect", clientId=number)


def test_the_shipped_policy_takes_a_robot_through_a_maze(url, tmp_path):
    scenario = tmp_path / "short.yaml"
    params = "{maze.seed: 4, maze.length_cells: 5, maze.left_turns: 1, maze.right_turns: 1}"
    scenario.write_text(f"include: maze\nworld:\n  params: {params}\n")
    with emulated_robot("--scenario", scenario) as robot, driving(url, robot) as user:
        user.post("autopilot/start", modelId="shipped")

        def is_through():
            status = user.get("autopilot/status")
            return robot.truth()["completed"] or not status["isRunning"]

        wait_for(is_through, "the end of the maze", 90)
        assert robot.truth()["completed"], user.get("autopilot/status")
        user.post("autopilot/start", modelId="shipped")
        robot.process.popen.kill()
        assert user.wait_for_end()["lastError"]
        wait_for(lambda: not user.get("status")["tcpConnected"], "the link to drop")


def test_the_token_guards_the_operator_and_goes_nowhere_else(servers):
    heard = []

    class Stranger(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(self.path + str(self.headers))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"status": "ok"}')

    guarded = servers[1].operator_url()
    assert httpx.get(f"{guarded}/api/status?access_token={SECRET}").status_code == 401
    assert httpx.get(f"{guarded}/api/camera/status?access_token={SECRET}").status_code == 200
    hub = guarded.replace("http", "ws") + "/hub/telemetry?access_token="
    with connect(hub + SECRET, proxy=None) as line:
        line.send('{"protocol":"json","version":1}\x1e')
        assert line.recv().startswith("{}")
    for token, origin, says in [("wrong", None, "HTTP 401"), (SECRET, "http://a.test", "HTTP 403")]:
        with (
            pytest.raises(InvalidStatus, match=says),
            connect(hub + token, origin=origin, proxy=None),
        ):
            pass

    with (
        http.server.HTTPServer(("127.0.0.1", 0), Stranger) as stranger,
        OperatorClient(guarded, "ann") as user,
    ):
        threading.Thread(target=stranger.serve_forever, args=[0.05], daemon=True).start()
        user.http.headers["Authorization"] = f"Bearer {SECRET}"
        status = user.post("connection/connect", host="127.0.0.1", port=stranger.server_port)
        assert not status["tcpConnected"]
        assert "does not answer as" in status["lastError"]
        user.post("connection/disconnect")
        stranger.shutdown()
    assert heard
    assert SECRET not in "".join(heard)
