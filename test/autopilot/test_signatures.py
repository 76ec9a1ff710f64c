"""The signatures that other exporters write."""

import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from support.onnx_models import build, constant, external, probe, register, save, tensor
from support.processes import rusim
from uavsim.autopilot.models import open_policy
from uavsim.autopilot.params import AutopilotParams
from uavsim.autopilot.pilot import Pilot
from uavsim.autopilot.policy import Policy, PolicyError
from uavsim.errors import InputError
from uavsim.files.object_state import load_state, save_state

WHITE = np.full((9, 9, 3), 255, np.uint8)
UNFILTERED = AutopilotParams.parse({"autopilot.safety": "false"})


def giving(inputs, **outputs):
    arrays = {name: np.asarray(values) for name, values in outputs.items()}
    types = {name: TensorProto.INT64 for name, one in arrays.items() if one.dtype.kind == "i"}
    return build(
        [helper.make_node("Identity", [f"{name}_values"], [name]) for name in arrays],
        inputs,
        {name: one.shape for name, one in arrays.items()},
        [tensor(f"{k}_values", v, "i8" if k in types else "f4") for k, v in arrays.items()],
        types=types,
    )


def test_an_index_beside_a_value_and_a_log_probability_is_the_action(load):
    def pilot(index, params=UNFILTERED):
        model = giving({"input": [1, 3, 8, 8]}, actions=[index], values=[[7.0]], log_prob=[-1.0])
        return Pilot(load(model), params)

    names = [pilot(index).step(0, WHITE, {}).name for index in range(5)]
    assert names == ["DirStop", "DirForward", "DirBack", "DirLeft", "DirRight"]
    assert pilot(2, AutopilotParams()).step(0, WHITE, {}).name == "DirStop"
    (beyond := pilot(5)).step(0, WHITE, {})
    assert "from 0 to 4, not 5" in beyond.status.last_error


@pytest.mark.parametrize(
    ("inputs", "outputs"),
    [
        ({"in0": [1, 8, 8, 3]}, {"out0": [[0.5, 0.0]]}),
        ({"data_in": [1, 8, 8, 3]}, {"data_out": [[0.5, 0.0]], "value": [[1.0]]}),
        ({"image": [1, 8, 8, 3]}, {"mode": [2], "controls": [[0.5, 0.0]]}),
        ({"image": [1, 8, 8, 3]}, {"logits": [[0.0, 1, 0, 0, 0]], "actions": [2.0]}),
        ({"image": [1, 8, 8, 3]}, {"spread": [[-1.0, 0.0]], "action": [1]}),
    ],
)
def test_other_outputs_are_taken_for_neither_a_state_nor_the_action(load, inputs, outputs):
    assert (
        Pilot(load(giving(inputs, **outputs)), UNFILTERED).step(0, WHITE, {}).name == "DirForward"
    )


def test_donkeycar_gives_steering_then_throttle_for_pixels_up_to_one(load):
    nodes = [
        helper.make_node("ReduceMean", ["img_in"], ["n_outputs1"]),
        helper.make_node("Identity", ["right"], ["n_outputs0"]),
    ]
    outputs = {"n_outputs1": None, "n_outputs0": None}
    model = build(nodes, {"img_in": [1, 120, 160, 3]}, outputs, [tensor("right", [[0.25]])])
    decision = Pilot(load(model), UNFILTERED).step(0, WHITE // 5, {})
    assert (decision.throttle, decision.steer) == pytest.approx((0.2, 0.25), abs=1e-3)


def counter(state, output):
    """Its throttle rises by 0.1 a step."""
    nodes = [
        helper.make_node("Add", [state, "rise"], [output]),
        helper.make_node("Reshape", [output, "row"], ["action"]),
    ]
    constants = [tensor("rise", [[[0.1, 0]]]), tensor("row", [1, 2], np.int64)]
    inputs = {"ultrasonic": [1, 1], state: [1, "batch", 2]}
    return build(nodes, inputs, {output: None, "action": None}, constants)


@pytest.mark.parametrize(
    ("state", "output", "metadata"),
    [
        *(("h", "h_out", {}), ("h0", "hn", {}), ("recurrent_in", "recurrent_out", {})),
        *(("state_in_0", "state_out_0", {}), ("hidden", "next_hidden", {})),
        ("a", "b", {"stateOutputs": {"a": "b"}}),
    ],
)
def test_a_recurrent_state_goes_round_and_is_saved(load, state, output, metadata):
    policy = load(counter(state, output), metadata)
    pilot, heir = Pilot(policy, UNFILTERED), Pilot(policy, UNFILTERED)
    assert [pilot.step(n, None, {}).throttle for n in range(2)] == pytest.approx([0.1, 0.2])
    allowed = ("uavsim.autopilot",)
    load_state(heir, json.loads(json.dumps(save_state(pilot, allowed=allowed))), allowed=allowed)
    assert heir.step(2, None, {}).throttle == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("name", "metadata"),
    [("obs_lidar", {}), ("LIDAR", {}), ("input", {"inputSources": {"input": "lidar"}})],
)
@pytest.mark.parametrize("shape", [[1, 5], ["batch", "beams"], [5], [1, 1, 5]])
def test_an_input_takes_the_observation_that_it_is_named_for(load, name, metadata, shape):
    policy = load(probe({name: shape}, name, range(5)), metadata)
    seen = policy.observe(None, {}, {"lidar": np.arange(5.0), "imu": np.ones(5)})
    assert policy.infer([seen]).logits == (0, 1, 2, 3, 4)
    with pytest.raises(PolicyError, match="takes lidar, which is not given"):
        policy.observe(None, {})


def test_a_flat_input_takes_several_observations_end_to_end(load):
    policy = load(probe({"x": [1, 5]}, "x", range(5)), {"inputSources": {"x": ["goal", "line"]}})
    seen = policy.observe(None, {}, {"line": np.array([4, 5]), "goal": np.array([1, 2, 3])})
    assert policy.infer([seen]).logits == (1, 2, 3, 4, 5)


@pytest.mark.parametrize(
    ("inputs", "field"), [({"x": [1, 12]}, "vector"), ({"x": [1, 8, 8, 3], "y": [1, 1]}, "ranges")]
)
def test_a_model_of_the_registrys_version_1_is_fed_as_it_was_accepted(inputs, field):
    record = register(constant(inputs=inputs), field).artifact_path.with_name("model.json")
    with pytest.raises(InputError, match="no observation has that name"):
        open_policy(field)
    record.write_text(json.dumps(json.loads(record.read_text()) | {"formatVersion": 1}))
    assert getattr(open_policy(field)[0].inputs, field).name == list(inputs)[-1]


def test_external_data_is_installed_with_its_model(tmp_path):
    path = tmp_path / "split.onnx"
    onnx.save(constant(), path, save_as_external_data=True, location="split.data", size_threshold=0)
    assert Pilot(Policy.load(path), UNFILTERED).step(0, WHITE, {}).name == "DirForward"
    rusim("model", "install", path, "--name", "split", "--version", "1").check_returncode()
    (tmp_path / "split.data").unlink()
    assert Pilot(open_policy("split")[0], UNFILTERED).step(0, WHITE, {}).name == "DirForward"
    with pytest.raises(InputError, match=r"external data 'split\.data'"):
        Policy.load(path)


@pytest.mark.parametrize("way", ["up", "absolute", "link", "short"])
def test_external_data_stays_in_its_folder_and_is_whole(tmp_path, way):
    (folder := tmp_path / "model").mkdir()
    (secret := tmp_path / "secret").write_bytes(bytes(20))
    (folder / "link").symlink_to(secret)
    (folder / "short").write_bytes(bytes(3))
    weights, model = external(), constant()
    weights.external_data[0].value = {"up": "../secret", "absolute": str(secret)}.get(way, way)
    weights.external_data.add(key="length", value="20")
    model.graph.initializer[0].CopyFrom(weights)
    with pytest.raises(InputError, match="external data"):
        Policy.load(save(model, folder / "model.onnx"))
