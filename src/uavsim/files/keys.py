"""Keys of a mapping, in any letter case and with any punctuation."""

from collections.abc import Callable, Iterable

from pydantic import BaseModel

from uavsim.errors import quoted
from uavsim.files.document import Node
from uavsim.files.units import plain
from uavsim.params import closest, did_you_mean


def with_keys(node: Node, known: Iterable[str], warn: Callable[[str], None] | None = None) -> Node:
    """The same mapping, with each key spelled as in `known`.

    Any other key is an error. With `warn` it is left out instead, unless it looks like a slip.
    """
    spelled, members = {plain(key): key for key in known}, {}
    if not isinstance(node.value, dict):
        raise node.error(f"should be a mapping with the keys {', '.join(spelled.values())}")
    for written, child in node.value.items():
        if (key := spelled.get(plain(written))) in members:
            raise child.error(f"{key}: is given twice")
        if key is not None:
            members[key] = child
        elif warn is None or closest(written, spelled.values()):
            hint = did_you_mean(written, spelled.values())
            raise child.error(f"{quoted(written)} is not known here.{hint}")
        else:
            warn(f"{node.file}:{child.line}: {quoted(written)} is not known, and is left out")
    return Node(members, node.file, node.line)


def spelled_as(
    node: Node, model: type[BaseModel], warn: Callable[[str], None] | None = None
) -> Node:
    """`with_keys` for the fields of a model, and of the models in it."""
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    members = with_keys(node, fields, warn).value
    assert isinstance(members, dict)
    for key, child in members.items():
        inner = fields[key].annotation
        if child.value is None:
            if key == "color" and node.file.suffix.lower() != ".json":
                raise child.error('color: # starts a comment here, so write "#C8372D" in quotes')
        elif isinstance(inner, type) and issubclass(inner, BaseModel):
            if not isinstance(child.value, dict):
                example = next(iter(inner.model_fields.values())).alias
                raise child.error(f"{key}: should be a mapping such as {{{example}: …}}")
            members[key] = spelled_as(child, inner, warn)
    return Node(members, node.file, node.line)
