import json
import sys

import numpy as np
import onnx
import pytest
from typer.testing import CliRunner

from uavsim.autopilot.actions import ACTION_NAMES
from uavsim.autopilot.images import squash
from uavsim.autopilot.policy import Policy
from uavsim.cli.main import app
from uavsim.errors import InputError, UavsimError
from uavsim.training.expert import LEFT, RIGHT
from uavsim.training.practice_scenes import FRAME_STACK, Practice, seen_channels, shrunk


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The file of a short `rusim train`, the network behind it, and what the command printed."""
    pytest.importorskip("torch")
    from uavsim.training import network

    path, kept, export = tmp_path_factory.mktemp("train") / "tiny.onnx", [], network.export
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(network, "export", lambda *given: kept.append(given[0]) or export(*given))
        arguments = ["train", "--frames", "3000", "--out", str(path)]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    return path, kept[0], result.output


def test_the_file_says_how_it_is_fed_and_how_it_was_made(trained):
    path, _, output = trained
    (entry,) = onnx.load(path).metadata_props
    assert json.loads(entry.value)["training"]["command"].startswith("rusim train --frames 3000")
    assert Policy.load(path).assumptions == ()
    assert path.stat().st_size < 1_000_000
    assert "3,000 of 3,000 frames" in output


def test_a_short_run_learns_which_way_to_turn(trained):
    practice = Practice(200, np.random.default_rng(99))
    logits, bearings_rad = trained[1].logits(*practice.look()), practice.advice().bearing_rad
    right = (logits[:, LEFT] > logits[:, RIGHT]) == (bearings_rad > 0)
    assert right[abs(bearings_rad) > 0.3].mean() > 0.75


def test_stored_observations_give_the_same_actions_in_training_and_the_autopilot(
    trained, clip, replay
):
    path, network, _ = trained
    frames = shrunk(np.array([squash(rgb, 84, 84) for rgb in clip["frames"]]))
    steps = (np.arange(len(frames)) + np.arange(1 - FRAME_STACK, 1)[:, None]).clip(0)
    ranges = (clip["ranges_m"][:, None] / 5).astype(np.float32)
    logits = network.logits(seen_channels(frames[steps]), ranges)
    expected = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)

    decisions, probabilities = zip(*replay(Policy.load(path)), strict=True)
    # Training rounds the halved picture to bytes, and the graph does not.
    assert np.array(probabilities) == pytest.approx(expected, abs=0.02)
    second, best = np.sort(expected)[:, -2:].T
    clear = np.flatnonzero(best - second > 0.04)
    assert len(clear) > 0.8 * len(frames)
    assert [decisions[at].name for at in clear] == [
        ACTION_NAMES[logits[at].argmax()] for at in clear
    ]


def test_a_seed_gives_the_same_file():
    pytest.importorskip("torch")
    from uavsim.training import dagger, network

    first, again = (network.export(dagger.train(200, 5, 1, lambda *_: None), {}) for _ in "12")
    assert first == again


@pytest.mark.parametrize(
    ("name", "problem"),
    [("old.onnx", "exists"), ("no/new.onnx", "folder"), ("new", "end in .onnx")],
)
def test_a_file_that_cannot_be_written_is_refused_before_training(tmp_path, name, problem):
    (tmp_path / "old.onnx").write_text("precious")
    with pytest.raises(InputError, match=problem):
        CliRunner().invoke(app, ["train", "--out", str(tmp_path / name)], catch_exceptions=False)
    assert (tmp_path / "old.onnx").read_text() == "precious"


def test_without_torch_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "uavsim.training.network", raising=False)
    with pytest.raises(UavsimError, match=r"pip install 'uavsim\[train\]'"):
        __import__("uavsim.training.network")
