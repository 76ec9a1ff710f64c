"""A plugin's files, read and checked as data. Nothing here runs its code."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from uavsim.contract import CONTRACT_VERSION
from uavsim.errors import InputError, quoted
from uavsim.files.document import (
    LARGEST_FILE_BYTES,
    MOST_UNKNOWN_KEYS,
    Model,
    Node,
    parse_document,
    read_capped,
    unknown_keys,
    validated,
)
from uavsim.params import did_you_mean, dotted
from uavsim.plugins.manifest import Manifest, kind_and_major, runtimes
from uavsim.plugins.schema import Descriptor, DeviceContract, TrackFile, VehicleFile

MANIFEST, DESCRIPTOR, CONTRACT = "manifest.json", "descriptor.json", "device-contract.json"

Base = TypeVar("Base")

LARGEST_SCHEMA_BYTES = 2**16  # checking one is slow, and every runtime does so when it starts

_CODE_SUFFIXES = (".py", ".pyc", ".pyd", ".so", ".dll", ".dylib")
# Other tools repeat these in every file. The manifest's count.
_REPEATED = ("$schema", "id", "pluginId", "deviceId", "displayName", "description", "version")


@dataclass
class PluginSource:
    """`place` is a folder or an archive, `names` its files, and `read` gives one's bytes."""

    place: Path
    names: Collection[str]
    read: Callable[[str], bytes]
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.nodes: dict[str, Node] = {}
        self.manifest = self._parsed(MANIFEST, Manifest)
        self.descriptor: Descriptor = Descriptor()
        self.contract = DeviceContract()
        if self.manifest.kind == "vehicle":
            self.descriptor = self._parsed(DESCRIPTOR, VehicleFile)
            self.contract = self._parsed(CONTRACT, DeviceContract)
        elif self.manifest.kind == "track":
            self.descriptor = self._parsed(DESCRIPTOR, TrackFile)
        self.observation_schema = self._schema("observationSchemaJson")
        self.action_schema = self._schema("actionSchemaJson")
        self._check_references()

    @classmethod
    def of_folder(cls, folder: Path) -> "PluginSource":
        names = [path.relative_to(folder).as_posix() for path in folder.rglob("*")]
        return cls(folder, names, lambda name: read_capped(folder / name, LARGEST_FILE_BYTES))

    @property
    def code_files(self) -> list[str]:
        return sorted(name for name in self.names if name.lower().endswith(_CODE_SUFFIXES))

    def check_runtime(self) -> None:
        wanted = self.manifest.compatible_runtime
        if CONTRACT_VERSION not in runtimes(wanted):
            problem = f"is {wanted}, and this runtime's contract is {CONTRACT_VERSION}"
            raise self.error(MANIFEST, ["compatibleRuntime"], problem)

    def rename(self, new_id: str) -> None:
        kind, major = kind_and_major(self.manifest.id)
        if kind_and_major(new_id) != (kind, major):
            raise InputError(f"The new id should be {kind}.NAME.v{major}, not {new_id}.")
        self.manifest.id = new_id

    def base_among(self, bases: Mapping[str, Base], usual_id: str) -> Base:
        """The built-in vehicle or track that its descriptor builds on."""
        if (name := self.descriptor.base or usual_id) not in bases:
            hint = did_you_mean(name, bases) or f" There are {', '.join(bases)}."
            raise self.error(DESCRIPTOR, ["base"], f"cannot be {quoted(name)}.{hint}")
        return bases[name]

    def error(self, name: str, path: Sequence[str | int], problem: str) -> InputError:
        return self.nodes[name].at(path).error(f"{dotted(path)}: {problem}")

    def _parsed(self, name: str, model: type[Model]) -> Model:
        if name not in self.names:
            raise InputError(f"{self.place}: has no {name}")
        self.nodes[name] = parse_document(self.read(name), self.place / name)
        if not isinstance(self.nodes[name].value, dict):
            raise self.nodes[name].error("should be a JSON object")
        parsed = validated(model, self.nodes[name])
        for path, known in unknown_keys(parsed):
            if len(path) == 1 and path[0] in _REPEATED:
                continue
            if len(self.warnings) >= MOST_UNKNOWN_KEYS:
                raise self.error(name, path, f"is one of over {MOST_UNKNOWN_KEYS} unknown keys")
            if hint := did_you_mean(str(path[-1]), known):
                raise self.error(name, path, f"is unknown.{hint}")
            self.warnings.append(str(self.error(name, path, "is ignored")))
        return parsed

    def _schema(self, key: str) -> str:
        """As JSON text. It may be written as such, or as an object."""
        if not (written := self.contract.model_dump(by_alias=True)[key]):
            return ""
        if len(str(written).encode()) > LARGEST_SCHEMA_BYTES:
            limit = f"the limit of {LARGEST_SCHEMA_BYTES // 2**10} KiB"
            raise self.error(CONTRACT, [key], f"is larger than {limit}")
        import jsonschema

        try:
            # Read again, since a document keeps numbers as text.
            schema = {k.strip(): v for k, v in json.loads(self.read(CONTRACT)).items()}[key]
            schema = json.loads(schema) if isinstance(schema, str) else schema
            jsonschema.Draft202012Validator.check_schema(schema)
            return json.dumps(schema, allow_nan=False) if schema else ""
        except (ValueError, RecursionError, jsonschema.SchemaError) as error:
            problem = f"is not a JSON Schema: {str(error).splitlines()[0][:200]}"
            raise self.error(CONTRACT, [key], problem) from None

    def _check_references(self) -> None:
        for index, name in enumerate(self.manifest.behavior):
            self._check_module(name, MANIFEST, ["behavior", index])
        descriptor = self.descriptor
        for key, text in (
            ("class", descriptor.class_name),
            ("paramsClass", descriptor.params_class),
        ):
            if text:
                name, _, attribute = text.partition(":")
                if not attribute.isidentifier():
                    raise self.error(DESCRIPTOR, [key], f"{quoted(text)} should be FILE.py:CLASS")
                self._check_module(name, DESCRIPTOR, [key])

    def _check_module(self, name: str, file: str, path: list[str | int]) -> None:
        if not (name.endswith(".py") and name in self.names):
            raise self.error(file, path, f"the plugin has no Python file {quoted(name)}")
        if name.count(".") > 1:
            raise self.error(
                file, path, f"Python cannot import {quoted(name)}: it has a second dot"
            )
