"""The grid and its checks, the journal, the intervals and the files that a sweep writes."""

import contextlib
import csv
import json
import math
import random
import shutil
import socket
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from uavsim.errors import InputError, UnavailableError
from uavsim.scenario.runtime.subsystem import config_from_json
from uavsim.sweep.cluster import check_address
from uavsim.sweep.grid import parse_grid, parse_seeds
from uavsim.sweep.intervals import of_mean, of_rate, t_quantile
from uavsim.sweep.journal import open_journal
from uavsim.sweep.kit import pack
from uavsim.sweep.outcome import Outcome, columns_of
from uavsim.sweep.plan import Request, make_plan
from uavsim.sweep.report import write_report
from uavsim.sweep.results import Results

SAMPLE = Path(__file__).parents[1] / "data/sweep-v1"
SAMPLE_FINGERPRINT = {"grid": "a", "scenario": "b"}


def scenes(scenario, *grid):
    stored = [json.loads(point.scene) for point in make_plan(Request(scenario, "1", grid)).points]
    return [(config_from_json(config), overrides) for config, overrides in stored]


def test_seeds_are_ranges_and_lists():
    assert parse_seeds(" 9, 1 - 3,-2--1,5..6") == [-2, -1, 1, 2, 3, 5, 6, 9]


@pytest.mark.parametrize("text", ["3-1", "1-3,2", "1,,2", "1.5", "1 2", "0-999999999999", "9" * 19])
def test_bad_seeds_are_refused(text):
    with pytest.raises(InputError, match="--seeds"):
        parse_seeds(text)


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("0:0.3:0.1", ["0", "0.1", "0.2", "0.3"]),
        ("1e-3 : 3E-3 : .001", ["0.001", "0.002", "0.003"]),
        ("'#ff0000',a#b,Привет,你好", ["#ff0000", "a#b", "Привет", "你好"]),
        ("100:250:100", ["100", "200"]),
        ("no, 010,'1,2'", ["no", "010", "1,2"]),
        ("[],[a,b],{x: 1}", ["[]", "[a, b]", "{x: 1}"]),
    ],
)
def test_values_of_a_key(text, labels):
    assert list(parse_grid([f"key={text}"])[0].values) == labels


@given(st.text("01-.,:[]{}'\"&*#= a\n", max_size=16))
def test_any_text_parses_or_is_refused(text):
    with contextlib.suppress(InputError):
        assert parse_seeds(text)
    with contextlib.suppress(InputError):
        assert parse_grid([f"key={text}"])[0].values


def test_a_path_in_the_file_and_a_parameter_both_reach_the_scene():
    found = scenes("maze", "runtime.timeScale=2,3", "maze.seed=4", "world.params.maze.seed=5")
    assert [config.time_scale for config, _ in found] == [2, 3]
    assert (found[0][0].track_params["maze.seed"], found[0][1]) == ("5", {"maze.seed": "4"})


def test_attacks_and_the_services_of_a_list_can_vary():
    plain, attacked = scenes(
        "intersection-aim",
        "attacks=none,aim_server_response_jamming",
        "scenario.rsu_list[0].id=7",
        "services.aim_server.defences=off",
    )
    assert [len(config.sections["behavior"].attacks) for config, _ in (plain, attacked)] == [0, 1]
    assert plain[0].sections["behavior"].rsus[0].node_id == "rsu-7"
    assert plain[1] == {"services.aim_server.defences": "off"}


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        (["sim.duration_s=1,-5"], "at sim.duration_s=-5: "),
        (["sim.durations_s=1"], "Did you mean 'sim.duration_s'"),
        (["world.trakId=a"], "Did you mean 'trackId'"),
        (["world.nonsense=a"], "unknown key"),
        (["world.params.nonsense=1"], "unknown key"),
        (["world.trackId=nowhere"], "nowhere"),
        (["agents.vehicles.3.agentId=a"], "no list"),
        (["radio.loss=0,1"], "no behavior services"),
        (["description=a] # b,c"], "in quotes"),
        (["seed=1,2"], "--seeds"),
        (["maze.seed=1,1"], "twice"),
        (["maze.seed=1", "maze.seed=2"], "twice"),
        (["maze.seed=1:99:1", "sim.duration_s=1:99:1"], "limit of 2,000"),
    ],
)
def test_a_bad_grid_is_refused_before_anything_runs(grid, message):
    with pytest.raises(InputError, match=message):
        scenes("maze", *grid)


def test_the_fingerprint_follows_what_a_scenario_includes_and_not_its_seeds(tmp_path):
    (tmp_path / "top.yaml").write_text("include: base.yaml")

    def fingerprint(base, seeds="1", grid="maze.seed=1"):
        (tmp_path / "base.yaml").write_text(f"include: maze\n{base}")
        return make_plan(Request(str(tmp_path / "top.yaml"), seeds, [grid])).fingerprint

    first = fingerprint("")
    assert fingerprint("# a remark", seeds="5-9") == first
    assert fingerprint("flags: {sim.duration_s: 2}")["scenario"] != first["scenario"]
    assert fingerprint("", grid="maze.seed=1,2")["grid"] != first["grid"]


def test_large_scenes_over_many_points_are_refused(monkeypatch):
    one = len(make_plan(Request("maze")).points[0].scene)
    monkeypatch.setattr("uavsim.sweep.plan.MOST_SCENE_BYTES", 2 * one)
    with pytest.raises(InputError, match="split the sweep"):
        scenes("maze", "maze.seed=1:999:1")


def test_links_that_lead_in_a_circle_add_no_files(tmp_path):
    (tmp_path / "my data").mkdir()
    (tmp_path / "my data/表.txt").touch()
    for name, target in (("self", "."), ("up", "..")):
        (tmp_path / "my data" / name).symlink_to(target)
    files = pack((), (), [tmp_path / "my data"], (), ()).files
    assert [Path(name).name for name in files if name.startswith("disk")] == ["表.txt"]


def test_a_journal_of_version_1_opens_wherever_a_kill_cut_it(tmp_path):
    whole = (SAMPLE / "journal.jsonl").read_bytes()
    for length in range(0, len(whole), 7):
        (tmp_path / "journal.jsonl").write_bytes(whole[:length])
        with open_journal(tmp_path, SAMPLE_FINGERPRINT) as journal:
            journal.add((5, 5), Outcome({}))
        with open_journal(tmp_path, SAMPLE_FINGERPRINT) as journal:
            assert len(journal.outcomes) == max(1, whole[:length].count(b"\n"))
    (tmp_path / "journal.jsonl").write_bytes(whole)
    with open_journal(tmp_path, SAMPLE_FINGERPRINT) as journal:
        assert journal.outcomes[0, 1].metrics["completed"] is True
        assert journal.outcomes[0, 2].error.startswith("hung")


def test_a_folder_that_is_not_this_sweeps_is_left_alone(tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "old")
    with pytest.raises(InputError, match="change to the scenario"):
        open_journal(folder, SAMPLE_FINGERPRINT | {"scenario": "c"}).__enter__()
    with pytest.raises(InputError, match="other files"):
        open_journal(tmp_path, {}).__enter__()
    with open_journal(folder, {}), pytest.raises(UnavailableError, match="another sweep"):
        open_journal(folder, {}).__enter__()
    assert (folder / "journal.jsonl").read_bytes() == (SAMPLE / "journal.jsonl").read_bytes()


def test_t_matches_its_closed_forms():
    assert t_quantile(1) == pytest.approx(math.tan(0.475 * math.pi), rel=1e-12)
    assert t_quantile(2) == pytest.approx(0.95 * math.sqrt(2 / (1 - 0.95**2)), rel=1e-12)
    assert of_mean([3.0]) == (1, 3.0, None, None)


@pytest.mark.parametrize("n", [2, 3, 4, 5, 6, 20, 101, 5000])
def test_intervals_match_scipy(n, seed):
    stats = pytest.importorskip("scipy.stats")
    draws = random.Random(seed)
    values = [draws.gauss(5, 2) for _ in range(n)]
    wanted = stats.ttest_1samp(values, 0).confidence_interval()
    assert of_mean(values)[2:] == pytest.approx(tuple(wanted), rel=1e-9)
    for hits in (0, draws.randrange(n), n):
        wanted = stats.binomtest(hits, n).proportion_ci(method="wilson")
        assert of_rate(hits, n)[2:] == pytest.approx(tuple(wanted), abs=1e-12)


def test_users_text_stays_text_and_absent_counts_are_zero(tmp_path):
    text = "=1+1<script>$\\frac$</script>"
    plan = make_plan(Request("maze", "1-3", [f"description='{text}',b", "maze.seed=-1"]))
    outcomes = {
        (0, 3): Outcome({}, text),
        (0, 2): Outcome({"completed": False, f"counts.{text}": 4}),
        (0, 1): Outcome({"completed": True}),
    }
    results = Results(plan, outcomes)
    results.write_tables(tmp_path)
    write_report(results, tmp_path / "report.html")
    runs, summary = (
        list(csv.reader((tmp_path / name).read_text().splitlines()))[1:]
        for name in ("runs.csv", "summary.csv")
    )
    assert runs[0] == [f"'{text}", "-1", "1", "ok", "", "True", "0"]
    assert runs[2] == [f"'{text}", "-1", "3", "failed", f"'{text}", "", ""]
    assert [(row[3], row[4], row[7]) for row in summary] == [
        ("2", "0.5", "wilson"),
        ("2", "2.0", "t"),
    ]
    tags, words, page = [], [], HTMLParser()
    page.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    page.handle_data = words.append
    page.feed((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert text in words
    assert any("3 of 6 runs are still to do" in one for one in words)
    assert "script" not in dict(tags)
    assert [one["src"][:5] for _, one in tags if "src" in one] == ["data:"] * 2


def test_a_score_is_averaged_where_it_is_defined_and_absent_verdicts_are_zero(tmp_path):
    scores = [{"recall": 0.5, "true_positives": 3}, {"recall": 1.0, "true_positives": 6}]
    found = [{"own.odd": one} for one in (*scores, {"recall": None, "true_positives": 0})] + [{}]
    outcomes = {(0, n): Outcome(columns_of({"detection": one})) for n, one in enumerate(found)}
    results = Results(make_plan(Request("maze", "0-3")), outcomes)
    assert results.estimates["detection.own.odd.recall"][0][:2] == (2, 0.75)
    assert results.estimates["detection.own.odd.true_positives"][0][:2] == (4, 2.25)
    write_report(results, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert '<td>own.odd</td><td class="n">&ndash;</td><td class="n">0.75<' in page


def test_ray_needs_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(UnavailableError, match=r"uavsim\[ray\]"):
        check_address("127.0.0.1:1")


def test_ray_needs_a_cluster_that_answers():
    pytest.importorskip("ray")
    with pytest.raises(InputError, match="HOST:PORT"):
        check_address("local")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(UnavailableError, match="no Ray cluster answers"):
            check_address(f"127.0.0.1:{deaf.getsockname()[1]}")
