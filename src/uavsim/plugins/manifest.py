"""`manifest.json`: its keys. `source.py` checks `compatibleRuntime` against this runtime."""

import re
import unicodedata
from typing import Annotated, Any, Self

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from pydantic import AfterValidator, AliasChoices, BeforeValidator, Field, model_validator

from uavsim.errors import InputError, quoted
from uavsim.files.document import Section

FORMAT_VERSION = 1
KINDS = ("vehicle", "track", "behavior")

_ID = re.compile(rf"({'|'.join(KINDS)})\.[a-z0-9][a-z0-9_.-]{{0,79}}\.v([1-9][0-9]{{0,3}})")
_VERSION = re.compile(r"v?([0-9]{1,4})(?:\.([0-9]{1,6}))?(?:\.([0-9]{1,6}))?")


def check_id(plugin_id: str) -> str:
    if not _ID.fullmatch(plugin_id):
        raise InputError(
            f"{quoted(plugin_id)} should look like vehicle.my-robot.v1: vehicle, track or "
            "behavior, then a name in lower case, then the major version"
        )
    return plugin_id


def kind_and_major(plugin_id: str) -> tuple[str, int]:
    return check_id(plugin_id).partition(".")[0], int(plugin_id.rpartition(".v")[2])


def _version(value: Any) -> str:
    if isinstance(value, dict):
        parts = ("major", "minor", "patch")
        if "major" not in value or value.keys() - parts:
            raise ValueError(f"{quoted(value)} should have the keys major, minor and patch")
        value = ".".join(str(value.get(part, 0)) for part in parts)
    if not (match := _VERSION.fullmatch(str(value).strip())):
        raise ValueError(f"{quoted(value)} should be three numbers, such as 1.0.0")
    return ".".join(str(int(part)) for part in match.groups("0"))


def runtimes(text: str) -> SpecifierSet:
    """A bare version means that one and the later ones of its major number."""
    if match := _VERSION.fullmatch(text.removeprefix("^").removesuffix(".x")):
        return SpecifierSet(f">={'.'.join(match.groups('0'))},=={match[1]}.*")
    try:
        return SpecifierSet(re.sub(r"(?<=[0-9*]) +(?=[<>=!~])", ",", text))
    except InvalidSpecifier:
        raise ValueError(
            f"{quoted(text)} should be a major number such as 1, or a range such as >=1.0,<3"
        ) from None


def _range(text: str) -> str:
    if not runtimes(text):
        raise ValueError("is empty")
    return text


def is_one_line(text: str) -> bool:
    """`isprintable` alone refuses other spaces, and the joiners of emoji and Persian."""
    return all(
        letter.isprintable() or letter in "\u200c\u200d" or unicodedata.category(letter) == "Zs"
        for letter in text
    )


def _one_line(text: str) -> str:
    if not is_one_line(text):
        raise ValueError(f"{quoted(text)} should be one line of printable text")
    return text


def _known_format(number: int) -> int:
    if number != FORMAT_VERSION:
        raise ValueError(f"is {number}, and this uavsim reads only {FORMAT_VERSION}")
    return number


def _prose(text: str) -> str:
    return _one_line(" ".join(text.split()))


PluginId = Annotated[str, AfterValidator(check_id)]
Line = Annotated[str, Field(max_length=200), AfterValidator(_one_line)]
FormatVersion = Annotated[int, AfterValidator(_known_format)]


class Manifest(Section):
    schema_version: FormatVersion = FORMAT_VERSION
    id: PluginId = Field(validation_alias=AliasChoices("id", "pluginId"))
    type: Line = ""
    display_name: Line = ""
    description: Annotated[str, Field(max_length=4000), AfterValidator(_prose)] = ""
    author: Line = ""
    version: Annotated[str, BeforeValidator(_version)]
    compatible_runtime: Annotated[Line, AfterValidator(_range)]
    behavior: list[str] = Field(default=[])  # Python files with services or attack stages

    @property
    def kind(self) -> str:
        return kind_and_major(self.id)[0]

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> Self:
        kind, major = kind_and_major(self.id)
        other = str((self.model_extra or {}).pop("pluginId", self.id)).strip()
        if other != self.id:
            raise ValueError(f"id is {self.id} but pluginId is {quoted(other)}; keep one")
        if self.type.lower() not in ("", kind):
            raise ValueError(f"type is {quoted(self.type)}, but the id says {kind}")
        # Versions 0.x are on their way to 1.
        if (own := max(int(self.version.partition(".")[0]), 1)) != major:
            raise ValueError(f"version is {self.version}, so the id should end with .v{own}")
        if kind == "behavior" and not self.behavior:
            raise ValueError("behavior should list the plugin's Python files")
        return self
