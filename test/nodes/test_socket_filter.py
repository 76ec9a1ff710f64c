"""The filter on plain sockets, between two network namespaces."""

import sys

import pytest

from support.hosts import two_hosts

LISTEN = """
import ipaddress, socket, sys
from uavsim.nodes.socket_filter import filtering_new_sockets

with filtering_new_sockets([ipaddress.ip_address(peer) for peer in sys.argv[1:]]):
    sock = socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)
    sock.bind(("::", 7400))
print("listening")
while True:
    print("heard", sock.recv(100).decode())
"""
SEND = """
import socket, sys

for source in sys.argv[1:]:
    family, to = (socket.AF_INET6, "fd00::1") if ":" in source else (socket.AF_INET, "192.0.2.1")
    with socket.socket(family, socket.SOCK_DGRAM) as sock:
        sock.bind((source, 0))
        sock.sendto(source.encode(), (to, 7400))
print("sent")
"""
FAR = ("192.0.2.3", "fd00::3", "fd00:0:1::2", "192.0.2.2", "fd00::2")


@pytest.mark.parametrize("peers", [(), ("192.0.2.9", "192.0.2.2", "fd00::2")])
def test_only_this_computer_and_its_peers_are_heard(peers):
    with two_hosts() as (near, far):
        near.ip("address add fd00::1/32 dev cable nodad")
        far.ip("address add 192.0.2.3/24 dev cable")
        for address in ("fd00::2", "fd00::3", "fd00:0:1::2"):
            far.ip(f"address add {address}/32 dev cable nodad")
        with near.start(sys.executable, "-c", LISTEN, *peers) as listener:
            listener.expect("listening")
            for host, sources in ((far, FAR), (near, ("192.0.2.1", "127.0.0.1", "fd00::1"))):
                with host.start(sys.executable, "-c", SEND, *sources) as sender:
                    sender.expect("sent")
            expected = {"192.0.2.1", "127.0.0.1", "fd00::1", *peers[1:]}
            for source in expected:
                listener.expect(f"heard {source}\n")
            assert set(listener.output.split()) - {"listening", "heard"} == expected
