import pytest

from estimation.plant import Plant
from uavsim.control.messages import DetourReading
from uavsim.estimation.params import EstimationParams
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
    assert summary[6:15] == pytest.approx((10, 0.1, 0.002, 0.002, 3, 4, 0.1, 5, 0.05))
    assert summary.l_step_histogram == {2: 2, 3: 1}


def test_an_empty_record_claims_no_figures():
    assert set(StaticDiagnostic().summary()[6:15]) == {None}
    assert StaticDiagnostic().summary()[-2:] == (None, {})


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


@pytest.mark.parametrize("correlation_s", [0, 1, 5])
def test_the_correlation_time_and_the_settings_follow_from_the_noise(correlation_s, seed):
    plant, diagnostic = Plant(seed, noise=2, correlation_s=correlation_s), StaticDiagnostic()
    for _ in range(6000):
        plant.steps += plant.frame_steps
        diagnostic.add(0.0, 0.0, plant.frame())
    summary = diagnostic.summary()
    assert summary.noise_correlation_s == pytest.approx(correlation_s, rel=0.35)
    params = EstimationParams.parse({key: str(one) for key, one in summary.settings.items()})
    assert params.detour_correlation_s == pytest.approx(summary.noise_correlation_s, rel=0.05)
    assert (params.detour_noise_m, params.detour_noise_deg) == pytest.approx((0.01, 0.2), rel=0.2)
    assert params.position_innovation_m == pytest.approx(0.05, rel=0.2)


def test_a_detour_without_noise_still_gets_settings_that_are_allowed():
    diagnostic = StaticDiagnostic()
    for tick in range(40):
        diagnostic.add(0.0, 0.0, DetourReading(1234.5, 0, 90, 1_000_000 * tick))
    EstimationParams.parse({key: str(one) for key, one in diagnostic.summary().settings.items()})
    assert diagnostic.summary().noise_correlation_s == 0
