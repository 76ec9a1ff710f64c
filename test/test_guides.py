"""The guides' commands, as a reader types them: in order, in an empty folder."""

import contextlib
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from support.processes import ROOT, Process, require_ros

GUIDES = sorted((ROOT / "docs/guides/first-steps").glob("*.md"))
PORTS = {"8000": "UAVSIM_API_PORT", "5210": "UAVSIM_OPERATOR_PORT", "9000": "UAVSIM_TWIN_PORT"}
GREETING = r"Point a browser|is ready|listens on"


def free_ports():
    with contextlib.ExitStack() as held:
        servers = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in PORTS]
        return {usual: str(one.getsockname()[1]) for usual, one in zip(PORTS, servers, strict=True)}


@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.stem)
def test_a_guide_can_be_followed(guide, tmp_path):
    blocks = re.findall(r"^```(\w*) ?(\S*)\n(.*?)^```", guide.read_text("utf-8"), re.S | re.M)
    blocks = [one for one in blocks if one[0] in ("sh", "python") and one[1] != "by-hand"]
    assert len(blocks) >= 2
    if any("ros2 " in code for _, _, code in blocks):
        require_ros()
    for name in ("examples", "config"):
        (tmp_path / name).symlink_to(ROOT / name)
    ports = free_ports()
    environment = {PORTS[usual]: port for usual, port in ports.items()} | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "RUSIM_HOME": str(tmp_path / "home"),
        "ROS_DOMAIN_ID": "6",
    }
    with contextlib.ExitStack() as servers:
        for language, mark, written in blocks:
            code = re.sub(rf"(?<=[:= ])({'|'.join(PORTS)})\b", lambda port: ports[port[0]], written)
            command = ["bash", "-eo", "pipefail"] if language == "sh" else [sys.executable]
            if mark == "server":
                server = Process([*command, "-c", code], cwd=tmp_path, **environment)
                servers.enter_context(server).expect(GREETING)
                continue
            assert not mark, "a block is marked server or by-hand, or not at all"
            ended = subprocess.run(
                [*command, "-c", code],
                cwd=tmp_path,
                env=os.environ | environment,
                capture_output=True,
                text=True,
                timeout=300,
            )
            assert ended.returncode == 0, f"{written}\n{ended.stdout}\n{ended.stderr}"
