import contextlib
from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from uavsim.errors import InputError
from uavsim.operator.addresses import base_url, split_address


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" ", ("", None)),
        ("Robot.Local ", ("robot.local", None)),
        ("192.0.2.7:5051", ("192.0.2.7", 5051)),
        ("HTTP://sim_1:8001/", ("sim_1", 8001)),
        ("::1", ("::1", None)),
        ("[::1]:80", ("::1", 80)),
    ],
)
def test_an_address_as_people_type_it(text, expected):
    assert split_address(text) == expected


@pytest.mark.parametrize(
    "text", ["a:0", "a:65536", "a:1", "u@a", "a/b", "a..b", "[:::]", "a" * 4000]
)
def test_what_is_no_address_or_names_another_port_is_refused(text):
    with pytest.raises(InputError, match="host"):
        split_address(text, 2 if text == "a:1" else None)


@given(st.text("a1.:/[]@%#?\\ \n", min_size=1, max_size=12))
def test_an_accepted_host_is_the_host_of_its_url(text):
    with contextlib.suppress(InputError):
        host, _ = split_address(text)
        assert (urlsplit(base_url(host, 7)).hostname or "") == host
