import csv
import json
from collections import Counter

import pytest
from PIL import Image

from support.participants import behavior_of
from support.processes import rusim
from support.traffic import junction, run_for
from uavsim.errors import InputError
from uavsim.recording import traffic_plots, traffic_report
from uavsim.recording.report import Report
from uavsim.recording.tables import write_table
from uavsim.recording.trails import Trails

# Its name is a formula to a spreadsheet, and bad mathematics to matplotlib.
ATTACK = r"""
attack:
  name: '=$\nothing$'
  start_trigger: {source: {kind: time}, verb: gte, value: 9}
  targets:
    kind: service_state_field
    source: {kind: snapshot, node_type: rsu, service_type: aim_server, field: owner_id}
    resolve_to: {node_type: rsu, service_type: aim_server}
  stages:
    - {id: listen, type: sniffer, capabilities: [request.observe]}
    - {id: jam, type: dropper, capabilities: [response.submit]}
"""


def table(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def attacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    (attack := folder / "attack.yaml").write_text(ATTACK)
    settings = ("--set", "sim.duration_s=35", "--set", "radio.loss=0.1", "--seed", 0, "--no-json")
    ended = rusim("run", "intersection-aim", *settings, "--attack", attack, "--report", folder)
    assert (ended.returncode, ended.stderr) == (0, "")
    return folder, json.loads((folder / "metrics.json").read_text()), ended.stdout


def test_the_comparison_is_with_the_same_seed_unattacked(attacked):
    _, results, printed = attacked
    calm = run_for(junction(seed=0, radio__loss=0.1), 35)
    pair = results["comparison"]["mean_delay_s"]
    assert pair == {"attacked": results["mean_delay_s"], "unattacked": calm["mean_delay_s"]}
    assert pair["attacked"] > pair["unattacked"] + 1
    lines = [line.split() for line in printed.splitlines()]
    assert ["mean_delay_s", str(pair["attacked"]), str(pair["unattacked"])] in lines


def test_what_services_counted_is_compared_too(attacked):
    results = attacked[1]
    pairs = traffic_report.comparison({**results, "counts": {"lies": 3}}, {**results, "counts": {}})
    assert pairs["counts.lies"] == {"attacked": 3, "unattacked": 0}


def test_an_attack_that_outlasts_the_run_gets_its_final_status(attacked):
    _, results, printed = attacked
    assert results["attacks"][0]["status"] == "success"
    assert "success: the run ended" in printed


def test_the_tables_add_up_to_the_metrics(attacked):
    folder, results, _ = attacked
    fates = Counter(row["fate"] for row in table(folder / "messages.csv"))
    assert fates["lost"] > 0
    assert +Counter({**results["messages"], "sent": 0}) == fates
    delays_s = [float(row["delay_s"]) for row in table(folder / "vehicles.csv")]
    assert sum(delays_s) / len(delays_s) == pytest.approx(results["mean_delay_s"], abs=1e-3)
    sniffed = table(folder / "sniffed.csv")
    assert len(sniffed) == results["attacks"][0]["effect"]["sniffed"] > 0
    assert sniffed[0]["attack_name"] == r"'=$\nothing$"
    assert all(row["payload.vehicle_id"] == row["src_owner_id"] for row in sniffed)


@pytest.mark.parametrize("name", ["paths", "arms", "comparison"])
def test_each_plot_is_drawn(attacked, name):
    with Image.open(attacked[0] / f"{name}.png") as picture:
        assert len(picture.getcolors(1_000_000)) > 100


def test_a_full_table_says_what_it_leaves_out_and_is_never_overwritten(tmp_path, monkeypatch):
    monkeypatch.setattr(traffic_report, "MOST_ROWS", 50)
    runtime = junction(seed=0)
    report = Report(runtime.scene, tmp_path)
    results = report.write(run_for(runtime, 12))
    assert len(table(tmp_path / "messages.csv")) == 50
    assert results["rows_left_out"] == {"messages.csv": results["messages"]["delivered"] - 50}
    assert "comparison" not in results
    with pytest.raises(InputError, match="already holds"):
        Report(junction().scene, tmp_path)


def test_a_run_that_is_cut_short_leaves_the_folder_free(tmp_path):
    Report(junction().scene, tmp_path).close()
    assert not list(tmp_path.iterdir())


def test_trails_mark_the_cars_that_collided():
    runtime = junction("intersection-signal", intersection__control="none", traffic__rate_vph=4000)
    behavior, trails = behavior_of(runtime.scene), Trails(runtime.scene.simulation.state.bodies)
    behavior.watchers.append(trails.watch)
    run_for(runtime, 25)
    collided = {row["node_id"] for row in behavior.score.rows() if row["collisions"]}
    assert collided
    assert {trail.first.node_id for trail in trails.by_track.values() if trail.hits} == collided


def test_a_car_waits_at_the_line_on_the_plot():
    runtime = junction("intersection-signal", seed=0, intersection__cycle_s=30)
    trails = Trails(runtime.scene.simulation.state.bodies)
    behavior_of(runtime.scene).watchers.append(trails.watch)
    run_for(runtime, 29)
    (own,) = runtime.scene.simulation.specs[0].layout.junctions
    first = next(one for one in trails.by_track.values() if own.lanes[one.first.lane].entry == 0)
    assert own.signals[0].state(2900) == "red"
    assert -2 < traffic_plots._past_line(first, own.lanes[first.first.lane])[2][-1, 1] <= 0


def test_text_stays_text_in_a_table(tmp_path):
    write_table(tmp_path / "t.csv", [{"=a": "\t=1", "b": -1.5, "c": 'x,"\ny'}])
    assert table(tmp_path / "t.csv") == [{"'=a": "'\t=1", "b": "-1.5", "c": 'x,"\ny'}]
