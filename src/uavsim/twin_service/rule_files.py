"""The file that holds the rules of a lesson."""

from pathlib import Path

from uavsim.files.document import read_document, validated
from uavsim.files.keys import spelled_as
from uavsim.paths import config_dir, home_dir
from uavsim.twin.lesson.rules import Rules

SHIPPED_RULES = config_dir() / "twin" / "rules.yaml"


def usual_rules_file() -> Path:
    return home_dir() / "twin" / "rules.yaml"


def load_rules(file: Path | None = None, language: str | None = None) -> Rules:
    """Those of `file`, or else of the user's usual file, or else the defaults."""
    rules = Rules()
    if file or usual_rules_file().exists():
        root = read_document((file or usual_rules_file()).expanduser())
        rules = validated(Rules, spelled_as(root, Rules))
    return rules.model_copy(update={"language": str(language or rules.language)})
