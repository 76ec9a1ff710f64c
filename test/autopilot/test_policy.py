import contextlib
import subprocess
import sys

import cv2
import numpy as np
import pytest
from onnx import TensorProto, helper

from support.onnx_models import USUAL, build, constant, external, probe, tensor
from uavsim.autopilot.actions import Decision
from uavsim.autopilot.images import luma, squash
from uavsim.autopilot.metadata import Metadata, json_object
from uavsim.autopilot.policy import SPEED_KEY, Policy, PolicyError
from uavsim.errors import InputError
from uavsim.sim.descriptors import LINE_KEYS, RANGE_KEY

FRAMES = np.random.default_rng(1).integers(0, 256, (4, 60, 80, 3), np.uint8)


def wish(policy, frames=FRAMES[:1], telemetry=None):
    return policy.infer([policy.observe(frame, telemetry or {}) for frame in frames])


def test_squashing_keeps_the_whole_frame_and_agrees_with_opencv():
    rows, columns = np.mgrid[:240, :320]
    ramp = np.stack([rows, columns * 0.75, 0 * rows + 9], 2).astype(np.uint8)
    assert np.abs(squash(ramp, 84, 48) - cv2.resize(ramp, (84, 48)).astype(int)).max() <= 2
    grey = cv2.cvtColor(FRAMES[0], cv2.COLOR_RGB2GRAY).astype(int)
    assert np.abs(luma(FRAMES[0])[..., 0] - grey).max() <= 1


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
@pytest.mark.parametrize("scale", ["0-255", "0-1"])
@pytest.mark.parametrize(("grey", "count"), [(False, 1), (True, 1), (False, 4), (True, 4)])
def test_every_pixel_lands_where_the_signature_wants_it(load, layout, scale, grey, count):
    frames = FRAMES[:count]
    stack = np.concatenate([luma(frame) if grey else frame for frame in frames], 2)[None]
    stack = stack.transpose(0, 3, 1, 2) if layout == "NCHW" else stack
    indices = [*np.random.default_rng(2).integers(0, stack.size, 4), stack.size - 1]
    policy = load(probe({"image": list(stack.shape)}, "image", indices), {"inputScale": scale})
    expected = stack.ravel()[indices] / (255 if scale == "0-1" else 1)
    assert wish(policy, frames).logits == pytest.approx(expected)
    assert (policy.image_size, policy.frame_stack) == ((80, 60), count)


@pytest.mark.parametrize(
    ("inputs", "metadata", "expected", "note"),
    [
        (USUAL, {}, (84, 84, 1, False, False), "0 to 255"),
        (USUAL, {"imageSize": 96}, (84, 84, 1, False, False), "imageSize is ignored"),
        (USUAL, {"frameStack": 4}, (84, 84, 1, False, False), "frameStack is ignored"),
        (USUAL, {"frameStack": 3}, (84, 84, 1, False, False), "frameStack is ignored"),
        (USUAL, {"layout": "nchw"}, (84, 84, 1, False, False), "layout is ignored"),
        ({"x": ["B", "H", "W", 3]}, {}, (84, 84, 1, False, False), "no imageSize"),
        ({"x": ["B", 3, "H", "W"]}, {"imageSize": [48, 64]}, (64, 48, 1, False, True), ""),
        ({"x": [None] * 4}, {"frame_stack": 4, "ImageSize": 96}, (96, 96, 4, False, False), "NHWC"),
        ({"x": [None] * 4}, {"layout": "NCHW"}, (84, 84, 1, False, True), "RGB"),
        ({"x": [1, 3, 32, 32]}, {}, (32, 32, 1, False, True), ""),
        ({"x": [1, 84, 84, 3]}, {"frameStack": 3}, (84, 84, 3, True, False), ""),
        ({"x": [1, 84, 84, 6]}, {}, (84, 84, 2, False, False), "oldest first"),
        ({"x": [1, 84, 84, 6], "ultrasonic": [1, 6]}, {}, (84, 84, 6, True, False), "grey"),
    ],
)
def test_signature_metadata_and_convention_decide_in_that_order(
    load, inputs, metadata, expected, note
):
    policy = load(constant(inputs=inputs), metadata)
    assert policy.inputs.image[2:7] == expected
    assert note in " ".join(policy.assumptions)
    assert wish(policy).decision().name == "DirForward"


def test_a_fully_described_model_needs_no_assumption_and_the_registry_has_the_last_word(load):
    actions = ["DirStop", "DirForward", "DirBack", "DirLeft", "DirRight"]
    own = {"inputScale": "0-1", "actionSchema": {"actions": actions}, "learningRate": 1e-3}
    model = probe(USUAL, "image", range(5), metadata=own)
    assert load(model).assumptions == ()
    white = [np.full((9, 9, 3), 255, np.uint8)]
    assert wish(load(model), white).logits[0] == 1
    assert wish(load(model, {"input_scale": "0-255"}), white).logits[0] == 255


def test_bytes_are_fed_as_they_are(load):
    model = probe({"image": [1, 60, 80, 3]}, "image", range(5), types={"image": TensorProto.UINT8})
    assert wish(load(model, {"inputScale": "0-1"})).logits == tuple(FRAMES[0].ravel()[:5])


def test_ranges_are_fifths_oldest_first_and_an_unknown_one_is_no_echo(load):
    policy = load(probe({"ultrasonic": ["B", 5]}, "ultrasonic", range(5)))
    history = [policy.observe(None, {RANGE_KEY: value}) for value in (1.0, "2", 18.0, 0.0)]
    assert policy.infer(history).logits == pytest.approx([0.2, 0.2, 0.4, 1.0, 0.7])


@pytest.mark.parametrize(
    ("size", "indices", "expected"),
    [
        (6, [0, 1, 2, 3, 4], [0.1, 0.3, 0.5, 1.0, 0.25]),
        (8, [3, 4, 5, 6, 7], [1.0, 0.25, 1.0, 0.0, 0.0]),
        (2, [0, 1, 0, 1, -1], [0.1, 0.3, 0.1, 0.3, 0.3]),
    ],
)
def test_the_vector_is_padded_or_cut(load, size, indices, expected):
    policy = load(probe({"obs": [1, size]}, "obs", indices))
    telemetry = dict(zip(LINE_KEYS, [0.1, 0.2, 0.3, 0.4, 0.5], strict=True))
    telemetry |= {RANGE_KEY: 2.0, SPEED_KEY: 0.5}
    assert wish(policy, [None], telemetry).logits == pytest.approx(expected)


def test_action_three_turns_left_unless_the_metadata_orders_them_otherwise(load):
    model = constant([0, 0, 0, 1, 0])
    assert wish(load(model)).decision() == Decision("DirLeft", 0.5, -1.0)
    older = {"actionSchema": {"actions": ["stop", "forward", "back", "DIRRIGHT", "DirLeft"]}}
    swapped = wish(load(model, older))
    assert swapped.decision() == Decision("DirRight", 0.5, 1.0)
    assert swapped.probabilities == pytest.approx(np.array([1, 1, 1, 1, np.e]) / (4 + np.e))
    fewer = {"actionSchema": {"actions": ["left", "forward", "right"]}}
    assert wish(load(constant([9, 0, 0]), fewer)).decision().name == "DirLeft"


@pytest.mark.parametrize(
    ("throttle", "steer", "name"),
    [
        (-0.26, 1, "DirBack"),
        (-0.2, 0, "DirStop"),
        (0.14, 0.5, "DirStop"),
        (0.14, 0.56, "DirRight"),
        (0.16, 0.44, "DirForward"),
        (0.16, 0.46, "DirRight"),
        (3, -3, "DirLeft"),
    ],
)
def test_continuous_outputs_become_commands(load, throttle, steer, name):
    decision = wish(load(constant([throttle, steer], output="action"))).decision()
    assert decision.name == name
    assert decision[1:] == pytest.approx(np.clip([throttle, steer], -1, 1))
    order = {"actionSchema": {"type": "continuous", "actions": ["steer", "throttle"]}}
    assert wish(load(constant([steer, throttle], output="action"), order)).decision() == decision


@pytest.mark.parametrize(
    ("model", "metadata", "reason"),
    [
        (constant(inputs={}), {}, "no input"),
        (constant(inputs={**USUAL, "memory": [1, 64]}), {}, "'memory'"),
        (constant(inputs={"image": [1, 84, 84, 3], "sonar": [1, 1]}), {}, "'sonar'"),
        (constant(inputs={"input": [1, 6]}), {}, "'input' .* no observation has that name"),
        (constant(inputs={"obs": [1, 36]}), {}, "'obs' .*inputSources"),
        (constant(), {"inputSources": {"input": "lidar"}}, "'input' is not one of"),
        (constant(), {"inputSources": {"image": "radar"}}, "'radar' is not one of"),
        (constant(), {"stateOutputs": {"image": "next"}}, "'next' is not one of"),
        (constant(inputs={"lidar": [1, 10**9]}), {}, "should have 1 to"),
        (constant(inputs={"image": [8, 84, 84, 3]}), {}, "batch size"),
        (constant(inputs={"image": [1, 84, 84]}), {}, "four dimensions"),
        (constant(inputs={"image": [1, 84, 84, 84]}), {}, "16 frames"),
        (constant(inputs={"image": [1, 84, 84, 17]}), {}, "16 frames"),
        (constant(inputs={"image": [1, 10**6, 10**6, 3]}), {}, "2048 pixels"),
        (constant(inputs={"obs": [1, 10**9]}), {"inputSources": {"obs": "obs"}}, "4096 values"),
        (constant(types={"image": TensorProto.STRING}), {}, "string"),
        (constant([1, 2]), {}, r"shape \[1,5\]"),
        (constant([1, 2, 3], output="y"), {}, r"'y' float32 \[1, 3\]"),
        (constant([1, 2], output="y"), {"actionSchema": {"type": "discrete-categorical"}}, "1,5"),
        (probe(USUAL, "ultrasonic", range(5)), {}, "trial input"),
        (constant(), {"inputScale": "imagenet"}, "inputScale"),
        (constant(), {"frameStack": 0}, "frameStack"),
        (constant(), {"actionSchema": {"actions": ["left"] * 5}}, "once each"),
        (constant(metadata=[1]), {}, "JSON object"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_fed_is_refused_with_the_reason(load, model, metadata, reason):
    with pytest.raises(InputError, match=reason):
        load(model, metadata)


@pytest.mark.parametrize("place", ["initializer", "attribute", "subgraph", "function", "sparse"])
def test_external_data_is_sought_only_beside_the_model(load, tmp_path, monkeypatch, place):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/weights.bin").write_bytes(bytes(20))
    monkeypatch.chdir(tmp_path / "elsewhere")
    model, node = constant(), helper.make_node("Constant", [], ["held"], value=external("held"))
    if place == "initializer":
        model.graph.initializer[0].CopyFrom(external())
    elif place == "attribute":
        model.graph.node.append(node)
    elif place == "subgraph":
        branch = build([node], {}, {"held": [1, 5]}).graph
        model.graph.initializer.append(tensor("yes", True, bool))
        model.graph.node.append(
            helper.make_node("If", ["yes"], ["z"], then_branch=branch, else_branch=branch)
        )
    elif place == "function":
        model.functions.append(helper.make_function("own", "F", [], ["held"], [node], []))
    else:
        model.graph.sparse_initializer.add().values.CopyFrom(external("held"))
    with pytest.raises(InputError, match="external data"):
        load(model)


def test_damaged_files_load_or_are_refused(tmp_path, seed):
    path, random = tmp_path / "model.onnx", np.random.default_rng(seed)
    with pytest.raises(InputError, match="cannot be read"):
        Policy.load(path)
    whole = probe(USUAL, "image", range(5), metadata={"frameStack": 1}).SerializeToString()
    for content in (b"", b"PK\3\4 a checkpoint", whole[:-30]):
        path.write_bytes(content)
        with pytest.raises(InputError, match="not an ONNX model"):
            Policy.load(path)
    for _ in range(150):
        content = bytearray(whole)
        content[random.integers(len(whole))] = random.integers(256)
        path.write_bytes(content)
        with contextlib.suppress(InputError, PolicyError):
            assert -1 <= wish(Policy.load(path)).decision().steer <= 1


def test_metadata_reads_the_same_however_it_was_saved():
    clean = Metadata.read({"frameStack": 4, "imageSize": [48, 64], "version": "2"})
    saved = '\ufeff{\r\n"FrameStack": "4", "image_size": {"width": 64, "height": 48},\r\n'
    saved += '"version": 2, "layout": "", "name": null, "loss": NaN}'
    assert Metadata.read(json_object(saved, "metadata")) == clean
    assert Metadata.read({"inputScale": " 0-1 "}).input_scale == "0-1"
    with pytest.raises(InputError, match="not JSON"):
        json_object("[" * 100_000, "metadata")


def test_onnxruntime_is_loaded_only_with_a_model_and_leaves_nothing_at_home(tmp_path):
    code = (
        "import sys, uavsim.autopilot.pilot, uavsim.autopilot.models as models\n"
        "assert not {'onnx', 'onnxruntime'} & sys.modules.keys()\n"
        "models.Policy.load('model.onnx')"
    )
    (tmp_path / "model.onnx").write_bytes(constant().SerializeToString())
    environment = {"HOME": str(tmp_path), "PYTHONPATH": ":".join(sys.path)}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, check=True)
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx"]


@pytest.mark.parametrize(
    "text",
    [
        '{"inputScale": "0-1", "inputScale": "0-255"}',
        '{"inputScale": "0-1", "input_scale": "0-255"}',
        '{"actionSchema": {"type": "continuous", "Type": "discrete"}}',
    ],
)
def test_metadata_that_says_a_thing_twice_is_refused(text):
    with pytest.raises(InputError, match=r"metadata.* has the key '\w+' twice"):
        Metadata.read(json_object(text, "metadata"))


def test_metadata_is_read_as_it_is_typed():
    text = '{"version": 1.10, "input-scale": "0-1", "imageSize": {"Width": 3, "Height": 4e0}}'
    read = Metadata.read({"input_scale": "0-255", "name": "迷宫"}, json_object(text, "metadata"))
    assert (read.name, read.version) == ("迷宫", "1.10")
    assert (read.input_scale, read.image_size) == ("0-1", (4, 3))
