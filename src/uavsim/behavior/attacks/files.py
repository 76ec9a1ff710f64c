"""Attack files, and the attacks that a scenario names or holds."""

from pathlib import Path

from uavsim.behavior.attacks.opencda import ATTACK_NAMES
from uavsim.behavior.attacks.schema import AttackFile
from uavsim.behavior.config import AttackConfig, tree
from uavsim.errors import InputError, quoted
from uavsim.files.confinement import check_reach
from uavsim.files.document import Node, read_document, validated
from uavsim.params import did_you_mean
from uavsim.paths import config_dir

_ATTACK_FILE = "config.yaml"


def shipped_attacks() -> dict[str, Path]:
    return {
        path.parent.name: path for path in sorted(config_dir().glob(f"attacks/*/{_ATTACK_FILE}"))
    }


def load_attack(name: str, folder: Path = Path()) -> AttackConfig:
    """A file, a folder with config.yaml, such a folder under `attacks/`, or a shipped name."""
    path, shipped = folder / name.strip().replace("\\", "/"), shipped_attacks()
    beside = folder / "attacks" / name / _ATTACK_FILE
    places = (path, path / _ATTACK_FILE, beside, shipped.get(ATTACK_NAMES.get(name, name)))
    for place in filter(None, places):
        check_reach(place, name)
    try:
        file = next((place for place in places if place and place.is_file()), None)
    except OSError as error:
        raise InputError(f"{quoted(name)}: {error.strerror}") from None
    if file is None:
        hint = did_you_mean(name, shipped) or f" Shipped are {', '.join(shipped)}."
        raise InputError(f"no attack or file is called {quoted(name)}.{hint}")
    return _checked(read_document(file))


def read_attack(entry: Node) -> AttackConfig:
    """One entry of a scenario's `attacks`."""
    if isinstance(entry.value, dict):
        attack = entry.value.get("attack", entry)
        if isinstance(attack.value, dict):  # OpenCDA has its attacks only in files of their own
            own = {"convention": Node("uavsim", attack.file, attack.line), **attack.value}
            attack = Node(own, attack.file, attack.line)
        beside = entry.value if "attack" in entry.value else {}
        return _checked(Node({**beside, "attack": attack}, entry.file, entry.line))
    if not isinstance(entry.value, str):
        raise entry.error("attacks: each should be a name, a path or an attack")
    try:
        return load_attack(entry.value, entry.file.parent)
    except InputError as error:
        raise entry.error(f"attacks: {error}") from None


def _checked(root: Node) -> AttackConfig:
    if not isinstance(root.value, dict) or "attack" not in root.value:
        raise root.error("an attack file should start with `attack:`")
    validated(AttackFile, root)
    return AttackConfig(tree(root.at(["attack"]).plain()))
