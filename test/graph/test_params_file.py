import runpy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.processes import ROOT, require_ros

require_ros()

READ = runpy.run_path(str(ROOT / "launch/params_file.py"))["read"]
HINT = runpy.run_path(str(ROOT / "launch/shared.py"))["did_you_mean"]
NODES = ["sim_runtime", "twin_link"]


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "p.yaml").write_text(text, encoding=encoding)
        return READ(str(tmp_path / "p.yaml"), "/lab/a", NODES, HINT)

    return read


@pytest.mark.parametrize(
    "name", ["sim_runtime", "/lab/a/sim_runtime", "/**/sim_runtime", "/*/a/sim_runtime"]
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_way_to_name_a_node(read, name, encoding):
    found = read(f"{name}:\r\n  ros__parameters:\r\n    seed: 3\r\n", encoding)
    assert found == {"sim_runtime": {"seed": 3}, "twin_link": {}}


def test_names_nest_and_a_node_s_own_entry_beats_a_wildcard(read):
    text = "lab: {a: {twin_link: {ros__parameters: {x: {y: 1}}}}}\n/**: {ros__parameters: {x.y: 2}}"
    assert read(text) == {"sim_runtime": {"x.y": 2}, "twin_link": {"x.y": 1}}


def test_values_have_the_types_that_ros_gives_them(tmp_path, read):
    import rclpy

    values = "{a: 1e-3, b: 2030-01-01, c: '7', d: True, e: off, f: -4, g: 127.0.0.1, h: 1:30}"
    ours = read(f"/lab/a/sim_runtime: {{ros__parameters: {values}}}")["sim_runtime"]
    context = rclpy.Context()
    rclpy.init(args=["--ros-args", "--params-file", str(tmp_path / "p.yaml")], context=context)
    node = rclpy.create_node(
        "sim_runtime",
        namespace="/lab/a",
        context=context,
        automatically_declare_parameters_from_overrides=True,
    )
    theirs = {name: node.get_parameter(name).value for name in "abcdefgh"}
    node.destroy_node()
    rclpy.shutdown(context=context)
    assert repr(ours) == repr(theirs)


@pytest.mark.parametrize("text", ["", "# nothing yet", "twin_link:\n  ros__parameters:\n"])
def test_a_file_may_set_nothing(read, text):
    assert read(text) == {"sim_runtime": {}, "twin_link": {}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sim_runtim: {ros__parameters: {a: 1}}", r"p.yaml:1: .* Did you mean 'sim_runtime'"),
        ("/b/twin_link: {ros__parameters: {a: 1}}", "no node 'b/twin_link' in /lab/a"),
        ("twin_link: {ros_parameters: {a: 1}}", "Did you mean 'ros__parameters'"),
        ("seed: 3", "expected a node's name"),
        ("twin_link:\n ros__parameters:\n  a: 1\n  a: 2", "p.yaml:4: a is given twice"),
        ("twin_link: {ros__parameters: {a: [1]}}", "one value"),
        ("twin_link: {ros__parameters: {a: 1}", "line 1"),
        ("&a {a: *a}", "nested"),
        ("[" * 600, "nested"),
        ("#" * 2**19, "bytes at most"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_file_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(RuntimeError, match=cause):
        read(text)


@given(st.lists(st.sampled_from([*NODES, "ros__parameters", "/**", *"{}[]:,?-1 \n", "&a ", "*a"])))
def test_any_text_is_read_or_refused(read, pieces):
    try:
        assert set(read("".join(pieces))) == set(NODES)
    except RuntimeError as error:
        assert "p.yaml" in str(error)  # noqa: PT017
