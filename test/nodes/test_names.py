import re

from hypothesis import given
from hypothesis import strategies as st

from uavsim.scenario.ros_names import ros_names


def test_the_documented_rule():
    ids = ["agent-2", "agent_2", "100", "ego", "робот", "a.b"]
    assert ros_names(ids) == ["agent_2_2", "agent_2", "agent_100", "ego", "agent", "a_b"]


@given(st.lists(st.text("a2_-é ", min_size=1, max_size=4), unique=True))
def test_names_are_legal_and_distinct(ids):
    names = ros_names(ids)
    assert len(set(names)) == len(ids)
    assert all(re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", name) for name in names)
