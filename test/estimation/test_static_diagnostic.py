import pytest

from uavsim.control.messages import DetourReading
from uavsim.estimation.static_diagnostic import COLUMNS, StaticDiagnostic
from uavsim.geometry.planar import Twist2D


def test_calls_are_told_apart_and_summed_up():
    answers = [
        DetourReading(0, 0, 179.9, 1_000_000, 2),
        DetourReading(0, 0, 179.9, 1_000_000, 2),
        DetourReading(3, 4, -180.0, 2_000_000, 3),
        "timed out",
        DetourReading(900, 0, 0, 2_000_000, 2, "Timeout"),
        DetourReading(6, 8, -179.9, 3_000_000, 2),
        DetourReading(900, 0, 0, 500_000, 2),
    ]
    diagnostic = StaticDiagnostic()
    rows = [diagnostic.add(0.0, 0.002, answer, Twist2D(0.03, 0.04)) for answer in answers]
    kinds = ["new", "repeated", "new", "failed", "invalid", "new", "backward"]
    assert [row["frame"] for row in rows] == kinds
    assert set(rows[2]) == set(COLUMNS)
    differences = [rows[2][name] for name in ("interval_s", "dx_mm", "dy_mm", "dth_deg")]
    assert differences == pytest.approx([0.1, 3, 4, 0.1])
    summary = diagnostic.summary()
    assert summary[:6] == (7, 3, 1, 1, 1, 1)
    assert summary[6:-1] == pytest.approx((10, 0.1, 0.002, 0.002, 3, 4, 0.1, 5, 0.05))
    assert summary.l_step_histogram == {2: 2, 3: 1}


def test_an_empty_record_claims_no_figures():
    assert set(StaticDiagnostic().summary()[6:-1]) == {None}


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("Timeout", "Timeout"),
        *[(f"{sign}1+1", f"'{sign}1+1") for sign in "=+-@"],
        ("\t\r =1", "'=1"),
        ("a;=1\n=2", "a =1 =2"),
    ],
)
def test_the_servers_text_stays_text_in_a_spreadsheet(text, cell):
    assert StaticDiagnostic().add(0, 0, DetourReading(0, 0, 0, 1, 0, text))["error"] == cell
    assert StaticDiagnostic().add(0, 0, text)["error"] == cell
