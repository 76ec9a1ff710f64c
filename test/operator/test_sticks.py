"""Smooth controls, for a robot that knows five commands."""

from uavsim.operator.sticks import Sticks


def test_a_slight_lean_is_no_command():
    leans = [(0.2, 0), (0, -0.2), (0.25, 0), (-1, 0.4), (1, 0.5), (0, -0.25)]
    names = [Sticks(*lean).nearest_command.removeprefix("Dir") for lean in leans]
    assert names == ["Stop", "Stop", "Forward", "Back", "Right", "Left"]
