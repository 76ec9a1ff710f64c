"""A server and `rusim model` on a real full tmpfs, and on a real read-only mount."""

import contextlib
import errno
import shutil
import subprocess
from pathlib import Path

import pytest

from support.onnx_models import constant, save
from support.operating import OperatorClient, steady_model
from support.processes import RUSIM, Process
from uavsim.api.operator.app import disk_failure

APART = ["unshare", "--map-root-user", "--mount"]
MOUNT = 'mount -t tmpfs -o size=256k none "$RUSIM_HOME" && exec "$@"'


class SmallHome:
    def __init__(self, server, path):
        self.path, pid = path, server.popen.pid
        self._from_outside = Path(f"/proc/{pid}/root{path}")
        self._enter = ["nsenter", f"--target={pid}", "--user", "--mount", "--preserve-credentials"]

    def run(self, *command):
        command = [*self._enter, "env", f"RUSIM_HOME={self.path}", *map(str, command)]
        return subprocess.run(command, capture_output=True, text=True, timeout=120)

    def models(self):
        paths = (self._from_outside / "models").rglob("*")
        return {path: path.is_file() and path.read_bytes() for path in paths}

    def fill(self):
        with contextlib.suppress(OSError):
            (self._from_outside / "ballast").write_bytes(bytes(2**20))

    def remount(self, mode):
        self.run("mount", "-o", f"remount,bind,{mode}", self.path).check_returncode()


def test_any_other_route_tells_a_disks_failure_from_a_bug():
    reply = disk_failure(None, OSError(errno.EDQUOT, "Disk quota exceeded", "/data/logs"))
    assert (reply.status_code, b"/data/logs: Disk quota exceeded" in reply.body) == (503, True)
    with pytest.raises(FileNotFoundError):
        disk_failure(None, FileNotFoundError(errno.ENOENT, "No such file"))


def test_a_write_that_the_disk_refuses_is_told_and_changes_nothing(tmp_path):
    (path := tmp_path / "home").mkdir()
    trial = [*APART, "mount", "-t", "tmpfs", "none", path]
    if not shutil.which("nsenter") or subprocess.run(trial, capture_output=True).returncode:
        pytest.skip("a mount namespace cannot be made here")
    command = [*APART, "sh", "-c", MOUNT, "sh", *RUSIM, "serve", "--port", "0"]
    file = save(constant(), tmp_path / "policy.onnx")
    with (
        Process(command, RUSIM_HOME=str(path)) as server,
        OperatorClient(server.operator_url(), "me") as user,
    ):
        home, kept = SmallHome(server, path), user.upload("kept", steady_model(0))
        user.post("model-bindings", modelId=kept)
        before = home.models()

        def check(reason, *arguments):
            message = f"Cannot write in {path}/models: {reason}."
            for reply in (
                user.try_post("models/activate", modelId="shipped"),
                user.try_post("model-bindings", modelId="shipped"),
                user.http.delete("model-bindings", params=user.who),
                user.http.post("models/upload", files={"file": ("large.onnx", bytes(2**23))}),
            ):
                assert (reply.status_code, reply.json()) == (503, {"error": message})
            ended = home.run(*RUSIM, "model", *arguments)
            assert (ended.returncode, ended.stderr) == (1, f"error: {message}\n")
            assert user.get("models/active")["modelId"] == kept
            assert home.models() == before

        home.remount("ro")
        check("Read-only file system", "activate", "shipped")
        assert user.http.delete("models/kept").status_code == 503
        home.remount("rw")
        home.fill()
        check("No space left on device", "install", file, "--name", "new", "--version", 1)
        assert user.http.delete("models/kept").status_code == 200
        assert user.post("models/activate", modelId="shipped")["isActive"]
        assert "Traceback" not in server.output
