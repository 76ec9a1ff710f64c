import socket
from ipaddress import ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from uavsim.errors import InputError
from uavsim.nodes.static_peers import static_peers


def peers_of(text):
    """No name is looked up beyond this computer."""
    look_up = socket.getaddrinfo

    def locally(name, port):
        return look_up({"robot-2.lan": "192.0.2.7"}.get(name, name), port, 0, 0, 0, numeric)

    numeric = socket.AI_NUMERICHOST
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROS_STATIC_PEERS", text)
        patch.setattr(socket, "getaddrinfo", locally)
        return set(map(str, static_peers()))


def test_addresses_and_names():
    assert peers_of("") == set()
    assert peers_of("192.0.2.1;robot-2.lan;2001:db8::1;") == {
        "192.0.2.1",
        "192.0.2.7",
        "2001:db8::1",
    }


@pytest.mark.parametrize(
    "text",
    [
        *("192.0.21", "192.0.2.010", "0xc0000201", "3221225985", "192.0.2.256"),
        *("192.0.2.1 ", "192.0.2.1; 192.0.2.2", "192.0.2.1,192.0.2.2"),
        *("192.0.2.1:7400", "192.0.2.0/24"),
    ],
)
def test_a_slip_is_refused_with_the_right_form(text):
    with pytest.raises(InputError, match="split by ';'"):
        peers_of(text)


def test_an_unknown_name_and_too_many_peers():
    with pytest.raises(InputError, match="no computer is called 'robto'"):
        peers_of("robto")
    with pytest.raises(InputError, match="more than 64"):
        peers_of(";".join(f"192.0.2.{number}" for number in range(65)))


@given(st.text("0123456789abxX.:; ", max_size=16))
def test_no_address_is_let_in_that_was_not_written_out(text):
    try:
        peers = peers_of(text)
    except InputError:
        return
    assert peers == {str(ip_address(part)) for part in text.split(";") if part}
