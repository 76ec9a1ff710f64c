"""Between braces, YAML reads `value: 0,25` as `value: 0` and an empty key `25`."""

import itertools

from uavsim.scenario.document import Node


def refuse_decimal_commas(node: Node) -> None:
    if isinstance(node.value, dict):
        for (key, whole), (digits, rest) in itertools.pairwise(node.value.items()):
            is_number = isinstance(whole.value, str) and whole.value[-1:].isdecimal()
            if is_number and digits[:1].isdecimal() and rest.value is None:
                raise whole.error(f"{key}: write a decimal point, as in {whole.value}.{digits}")
    if isinstance(node.value, dict | list):
        for child in node.value.values() if isinstance(node.value, dict) else node.value:
            refuse_decimal_commas(child)
