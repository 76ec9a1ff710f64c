"""Small ONNX models whose outputs are known."""

import json

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from uavsim.autopilot.metadata import Metadata
from uavsim.autopilot.registry import Registry

USUAL = {"image": [1, 84, 84, 3], "ultrasonic": [1, 1]}
FORWARD = (0, 1, 0, 0, 0)


def tensor(name, values, dtype=np.float32):
    return numpy_helper.from_array(np.array(values, dtype), name)


def build(nodes, inputs, outputs, constants=(), metadata=None, types=None):
    def ports(shapes):
        return [
            helper.make_tensor_value_info(name, (types or {}).get(name, TensorProto.FLOAT), shape)
            for name, shape in shapes.items()
        ]

    graph = helper.make_graph(nodes, "test", ports(inputs), ports(outputs), list(constants))
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    if metadata is not None:
        helper.set_model_props(model, {"uavsim": json.dumps(metadata)})
    return model


def constant(values=FORWARD, inputs=USUAL, output="action_logits", **options):
    """Gives `values` whatever it sees."""
    node = helper.make_node("Identity", ["values"], [output])
    return build(
        [node], inputs, {output: [1, len(values)]}, [tensor("values", [values])], **options
    )


def probe(inputs, watched, indices, **options):
    """Its five logits are the values at these flat `indices` of the input `watched`."""
    nodes = [
        helper.make_node("Cast", [watched], ["floats"], to=TensorProto.FLOAT),
        helper.make_node("Reshape", ["floats", "row"], ["flat"]),
        helper.make_node("Gather", ["flat", "indices"], ["action_logits"], axis=1),
    ]
    constants = [tensor("row", [1, -1], np.int64), tensor("indices", indices, np.int64)]
    return build(nodes, inputs, {"action_logits": [1, 5]}, constants, **options)


def attentive(env, seed=0):
    """A linear policy for an environment, whose action depends on every observed value."""
    random, nodes, constants = np.random.default_rng(seed), [], [tensor("row", [1, -1], np.int64)]
    spaces, actions = env.observation_space.spaces, env.action_space
    size = actions.shape[0] if actions.shape else 5
    for name, box in spaces.items():
        count = int(np.prod(box.shape))
        weights = random.normal(size=(count, size)) * 30 / np.sqrt(count) / min(box.high.max(), 30)
        constants.append(tensor(f"{name}_weights", weights))
        nodes += [
            helper.make_node("Cast", [name], [f"{name}_floats"], to=TensorProto.FLOAT),
            helper.make_node("Reshape", [f"{name}_floats", "row"], [f"{name}_row"]),
            helper.make_node("MatMul", [f"{name}_row", f"{name}_weights"], [f"{name}_share"]),
        ]
    nodes.append(helper.make_node("Sum", [f"{name}_share" for name in spaces], ["sum"]))
    nodes.append(helper.make_node("Sin", ["sum"], ["actions"]))
    types = {name: helper.np_dtype_to_tensor_dtype(box.dtype) for name, box in spaces.items()}
    inputs = {name: [1, *box.shape] for name, box in spaces.items()}
    metadata = env.unwrapped.model_metadata()
    return build(nodes, inputs, {"actions": [1, size]}, constants, metadata, types)


def save(model, path):
    path.write_bytes(model.SerializeToString())
    return path


def register(model, name, version="1", **metadata):
    """In the registry of `RUSIM_HOME`, without the trial of an upload."""
    registry = Registry()
    with registry.incoming() as path:
        checked = Metadata.read(metadata)
        return registry.add(
            save(model, path), checked, "", name=name, version=version, metadata=metadata
        )


def endless():
    """Its loop never ends."""
    body = helper.make_graph(
        [
            helper.make_node("Identity", ["going"], ["still_going"]),
            helper.make_node("Neg", ["before"], ["after"]),
        ],
        "body",
        [
            helper.make_tensor_value_info("count", TensorProto.INT64, []),
            helper.make_tensor_value_info("going", TensorProto.BOOL, []),
            helper.make_tensor_value_info("before", TensorProto.FLOAT, [1, 5]),
        ],
        [
            helper.make_tensor_value_info("still_going", TensorProto.BOOL, []),
            helper.make_tensor_value_info("after", TensorProto.FLOAT, [1, 5]),
        ],
    )
    loop = helper.make_node("Loop", ["turns", "yes", "obs"], ["action_logits"], body=body)
    constants = [tensor("turns", 2**62, np.int64), tensor("yes", True, bool)]
    return build([loop], {"obs": [1, 5]}, {"action_logits": [1, 5]}, constants)


def external(name="values"):
    """A tensor of five floats that are kept in `weights.bin`."""
    weights = TensorProto(name=name, data_type=TensorProto.FLOAT, dims=[1, 5])
    weights.data_location = TensorProto.EXTERNAL
    weights.external_data.add(key="location", value="weights.bin")
    return weights
