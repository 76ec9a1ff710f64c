"""A ROS 2 parameter file, read strictly. ROS itself skips whatever it does not recognise."""

import contextlib
import re
from pathlib import Path

import yaml

_LARGEST_BYTES, _MOST_ENTRIES, _DEEPEST = 2**18, 10_000, 20
_SECTION = "ros__parameters"
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def _value(scalar):
    """As ROS reads it. PyYAML would take 1e-3 for text, and 2030-01-01 for a date."""
    if scalar.style is None:
        for kind in (int, float, lambda text: _TRUTHS[text.lower()]):
            with contextlib.suppress(ValueError, KeyError):
                return kind(scalar.value)
    return scalar.value


def _leaves(tree, keys=()):
    if not (isinstance(tree, yaml.MappingNode) and tree.value):
        yield keys, tree
        return
    if len(keys) > _DEEPEST:
        raise RecursionError
    for key, branch in tree.value:
        yield from _leaves(branch, (*keys, key.value if isinstance(key.value, str) else "?"))


def _meant(pattern, namespace, nodes):
    """A bare name means our node in any namespace."""
    wildcards = {"**": "(/\\w+)*", "*": "/\\w+"}
    # Each run of ** counts once, or matching would take for ever.
    parts = re.sub(r"(\*\*/)+\*\*", "**", pattern).split("/")
    wanted = "".join(wildcards.get(part, "/" + re.escape(part)) for part in parts if part)
    return [n for n in nodes if re.fullmatch(wanted, f"{namespace}/{n}") or pattern == n]


def _compose(path):
    try:
        with Path(path).expanduser().open("rb") as file:
            data = file.read(_LARGEST_BYTES + 1)
        if len(data) > _LARGEST_BYTES:
            raise RuntimeError(f"{path}: a parameter file may have {_LARGEST_BYTES} bytes at most")
        return yaml.compose(data, yaml.SafeLoader)
    except OSError as error:
        raise RuntimeError(f"params_file {path}: {error.strerror}") from None
    except yaml.YAMLError as error:
        raise RuntimeError(f"{path}: {error}".replace('in "<byte string>", ', "")) from None


def _read(path, namespace, nodes, did_you_mean):
    tree, seen = _compose(path), set()
    found = {node: {} for node in nodes}
    by_wildcard = {node: {} for node in nodes}
    for count, (keys, leaf) in enumerate(_leaves(tree) if tree and tree.value else ()):
        if count >= _MOST_ENTRIES:
            raise RuntimeError(f"{path}: a file may set {_MOST_ENTRIES} parameters at most")
        place = f"{path}:{leaf.start_mark.line + 1}"
        if _SECTION not in keys[1:]:
            hint = "".join(did_you_mean(key, [_SECTION]) for key in keys if key != _SECTION)
            raise RuntimeError(f"{place}: expected a node's name, and {_SECTION} under it.{hint}")
        split = keys.index(_SECTION, 1)
        pattern = "/".join(key.strip("/") for key in keys[:split])
        name = ".".join(keys[split + 1 :])
        if not (meant := _meant(pattern, namespace, nodes)):
            hint = did_you_mean(pattern.rpartition("/")[2], nodes)
            raise RuntimeError(
                f"{place}: there is no node {pattern!r} in {namespace}."
                + (hint or f" The nodes are {', '.join(nodes)}.")
            )
        if not (name or leaf.value):
            continue
        if not (name and isinstance(leaf, yaml.ScalarNode)):
            raise RuntimeError(f"{place}: expected a parameter's name, a colon and one value")
        if (pattern, name) in seen:
            raise RuntimeError(f"{place}: {name} is given twice")
        seen.add((pattern, name))
        for node in meant:
            (by_wildcard if pattern.endswith("*") else found)[node][name] = _value(leaf)
    return {node: by_wildcard[node] | found[node] for node in nodes}


def read(path, namespace, nodes, did_you_mean):
    """Each node's parameters. Whether a node has them is for the node to say."""
    try:
        return _read(path, namespace, nodes, did_you_mean)
    except RecursionError:
        raise RuntimeError(f"{path}: it is nested more than {_DEEPEST} deep") from None
