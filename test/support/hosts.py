"""Two computers on one cable: network namespaces that share nothing with the machine's own."""

import contextlib
import shutil
import subprocess
from typing import NamedTuple

import pytest

from support.processes import Process, wait_for

_UNSHARE = ["unshare", "--user", "--map-root-user", "--net", "--mount"]
# Fast DDS 3 would take two hosts with one id for one, and talk through their shared memory.
_OWN_MACHINE = """
mount -t tmpfs shm /dev/shm
tr -d - </proc/sys/kernel/random/uuid >/dev/shm/machine-id
if [ -e /etc/machine-id ]; then mount --bind /dev/shm/machine-id /etc/machine-id; fi
echo ready
exec sleep infinity
"""
_HOLD = ["setpriv", "--pdeathsig", "TERM", "sh", "-ec", _OWN_MACHINE]
_ADDRESSES = ("192.0.2.1", "192.0.2.2")
_CABLE = "cable"


def _enter(pid):
    kinds = ["--user", "--net", "--mount", "--wd", "--preserve-credentials"]
    return ["nsenter", "--target", str(pid), *kinds]


class Host(NamedTuple):
    pid: int
    peer: str

    def start(self, *command, **environment):
        """As from a shell that has only sourced ROS 2. The other tests' DDS is tied to loopback."""
        stock = {"CYCLONEDDS_URI": "", "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}
        return Process([*_enter(self.pid), *command], **(stock | environment))

    def join(self, *command, **environment):
        """With what docs/guides/ros/hosts.md sets."""
        return self.start(*command, ROS_STATIC_PEERS=self.peer, **environment)

    def ip(self, words):
        command = [*_enter(self.pid), "ip", *words.split()]
        return subprocess.check_output(command, text=True, timeout=30)

    def is_plugged_in(self):
        return "state UP" in self.ip(f"link show {_CABLE}")

    def plug(self, is_in):
        self.ip(f"link set {_CABLE} {'up' if is_in else 'down'}")


def _require_namespaces():
    if missing := [tool for tool in ("unshare", "nsenter", "ip") if not shutil.which(tool)]:
        pytest.skip(f"two hosts are not tested, since {missing[0]} is not installed")
    pair = ["ip", "link", "add", "name", "one", "type", "veth", "peer", "name", "two"]
    tried = subprocess.run([*_UNSHARE, *pair], capture_output=True, text=True, timeout=30)
    if tried.returncode:
        reason = tried.stderr.strip()
        pytest.skip(f"two hosts are not tested, since network namespaces are not allowed: {reason}")


@contextlib.contextmanager
def two_hosts(*, multicast=False):
    _require_namespaces()
    with Process([*_UNSHARE, *_HOLD]) as first:
        first.expect("ready")
        with Process([*_enter(first.popen.pid), "unshare", "--net", "--mount", *_HOLD]) as second:
            second.expect("ready")
            hosts = Host(first.popen.pid, _ADDRESSES[1]), Host(second.popen.pid, _ADDRESSES[0])
            hosts[0].ip(f"link add name {_CABLE} type veth peer name {_CABLE} netns {hosts[1].pid}")
            for host, address in zip(hosts, _ADDRESSES, strict=True):
                host.ip("link set lo up")
                host.ip(f"address add {address}/24 dev {_CABLE}")
                host.ip(f"link set {_CABLE} multicast {'on' if multicast else 'off'} up")
            # That takes up to a second, and Fast DDS never uses an interface that comes later.
            wait_for(lambda: all(host.is_plugged_in() for host in hosts), "the cable")
            yield hosts
