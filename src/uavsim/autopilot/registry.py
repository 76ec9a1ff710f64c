"""The user's models, which one is active, and which are bound to whom.

Each model is a folder that appears whole, by one rename, and never changes. Activation and bindings
are one file that is replaced whole. So readers take no lock.
"""

import contextlib
import secrets
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

import orjson
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from uavsim.autopilot.metadata import Compatibility, Metadata
from uavsim.errors import InputError, UavsimError, quoted
from uavsim.params import did_you_mean, dotted, explain
from uavsim.paths import home_dir
from uavsim.storage import locked, sync, write_whole

SHIPPED = "shipped"
LONGEST_LABEL = 128
MOST_MODELS = MOST_BINDINGS = 4096
_LONGEST_SOURCE = 1024
_ARTIFACT, _RECORD, _METADATA, _METRICS = (
    "model.onnx",
    "model.json",
    "metadata.json",
    "metrics.json",
)
_LOCK = ".lock"


class _Stored(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, populate_by_name=True, protected_namespaces=(), defer_build=True
    )

    def encode(self) -> bytes:
        return self.model_dump_json(by_alias=True, indent=2).encode() + b"\n"


class _Record(_Stored):
    format_version: Literal[1]
    sequence: int  # the order of arrival, whatever the clock did
    name: str
    version: str
    source: str
    created_at_utc: str
    compatibility: Compatibility


class Binding(_Stored):
    client_id: str
    runtime_mode: str
    agent_id: str  # blank: any agent that has no binding of its own
    model_id: str
    bound_at_utc: str


class _Choices(_Stored):
    format_version: Literal[1]
    active_model_id: str = ""  # blank: the first model
    bindings: list[Binding] = []


_Kind = TypeVar("_Kind", bound=_Stored)


class Model(NamedTuple):
    model_id: str
    name: str
    version: str
    source: str
    created_at_utc: str
    is_active: bool
    compatibility: Compatibility
    artifact_path: Path
    metadata_path: Path
    metrics_path: Path


def checked_label(text: str, what: str) -> str:
    """A name, version or file name, without the spaces around it."""
    text = text.strip()
    if "/" in text or "\\" in text or text in (".", "..") or not text.isprintable():
        raise InputError(
            f"{what} should hold no path separator or control character: {quoted(text)}"
        )
    if len(text) > LONGEST_LABEL:
        raise InputError(f"{what} is longer than the limit of {LONGEST_LABEL} characters.")
    return text


class Registry:
    """Keeps nothing in memory, so any number of threads and processes can share a folder."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or home_dir() / "models"
        self._choices_path = self.folder / "choices.json"

    def models(self) -> list[Model]:
        """Newest first."""
        active_id = self._choices().active_model_id  # first: its model is then sure to be listed
        records = self._records()
        active_id = active_id or next(reversed(records), "")
        return [
            Model(
                model_id,
                record.name,
                record.version,
                record.source,
                record.created_at_utc,
                model_id == active_id,
                record.compatibility,
                *(self.folder / model_id / name for name in (_ARTIFACT, _METADATA, _METRICS)),
            )
            for model_id, record in records.items()
        ]

    def catalog(self) -> list[list[Model]]:
        """The versions of each name, newest first."""
        groups: dict[str, list[Model]] = {}
        for model in self.models():
            groups.setdefault(model.name.casefold(), []).append(model)
        return list(groups.values())

    def find(self, reference: str) -> Model:
        """By id, `name:version`, or name for its newest version, in any letter case."""
        models = self.models()
        known = {model.name.casefold(): model for model in reversed(models)}
        known |= {f"{model.name}:{model.version}".casefold(): model for model in models}
        known |= {model.model_id: model for model in models}
        if model := known.get(reference.strip().casefold()):
            return model
        hint = did_you_mean(reference, known)
        raise InputError(f"No registered model has the id or name {quoted(reference)}.{hint}")

    def active(self) -> Model | None:
        return next((model for model in self.models() if model.is_active), None)

    def activate(self, reference: str) -> Model:
        model = self.find(reference)
        with self._changing() as choices:
            choices.active_model_id = model.model_id
        return model._replace(is_active=True)

    def bind(
        self, reference: str, client_id: str, runtime_mode: str, agent_id: str, now_utc: str
    ) -> tuple[Binding, Model]:
        if max(map(len, (client_id, runtime_mode, agent_id))) > _LONGEST_SOURCE:
            raise InputError(f"An id is longer than the limit of {_LONGEST_SOURCE} characters.")
        model = self.find(reference)
        binding = Binding(
            client_id=client_id,
            runtime_mode=runtime_mode,
            agent_id=agent_id,
            model_id=model.model_id,
            bound_at_utc=now_utc,
        )
        with self._changing() as choices:
            others = [other for other in choices.bindings if _key(other) != _key(binding)]
            if len(others) >= MOST_BINDINGS:
                raise InputError(f"{self._choices_path} holds the limit of {len(others)} bindings.")
            choices.bindings = [*others, binding]
        return binding, model

    def unbind(self, client_id: str, runtime_mode: str, agent_id: str) -> None:
        """Remove the binding that `binding` gives for these."""
        if bound := self.binding(client_id, runtime_mode, agent_id):
            with self._changing() as choices:
                choices.bindings = [one for one in choices.bindings if _key(one) != _key(bound[0])]

    def binding(
        self, client_id: str, runtime_mode: str, agent_id: str = ""
    ) -> tuple[Binding, Model] | None:
        """The agent's own, else the one that the client made without naming an agent."""
        bindings = {_key(binding): binding for binding in self._choices().bindings}
        models = {model.model_id: model for model in self.models()}
        for agent in (agent_id, ""):
            binding = bindings.get((client_id, runtime_mode, agent))
            if binding and binding.model_id in models:
                return binding, models[binding.model_id]
        return None

    def choose(
        self, model_id: str | None, client_id: str, runtime_mode: str, agent_id: str = ""
    ) -> str | None:
        """The id of the model to drive with: the one asked for, else bound, else active."""
        if asked := (model_id or "").strip():
            return SHIPPED if asked.lower() == SHIPPED else self.find(asked).model_id
        bound = self.binding(client_id, runtime_mode, agent_id)
        model = bound[1] if bound else self.active()
        return model.model_id if model else None

    @contextlib.contextmanager
    def incoming(self) -> Iterator[Path]:
        """Where to write a file for `add`. What is still there afterwards is removed."""
        self.clean()
        folder = self.folder / f".incoming-{secrets.token_hex(8)}"
        with contextlib.ExitStack() as stack:
            with self._locked():  # so that `clean` never sees the folder without its lock
                (folder / "model").mkdir(parents=True)
                stack.enter_context(locked(folder / _LOCK))
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            yield folder / "model" / _ARTIFACT

    def clean(self) -> None:
        """Remove what killed uploads left. Those under way hold their locks."""
        if any(self.folder.glob(".incoming-*")):
            with self._locked():
                for folder in self.folder.glob(".incoming-*"):
                    with contextlib.suppress(OSError), locked(folder / _LOCK, wait=False):
                        shutil.rmtree(folder)

    def add(
        self,
        artifact: Path,
        checked: Metadata,
        now_utc: str,
        *,
        name: str = "",
        version: str = "",
        source: str = "",
        metadata: Mapping[str, Any] | None = None,
        metrics: Mapping[str, Any] | None = None,
    ) -> Model:
        """Register the file at an `incoming` path. `checked` is the metadata of its Policy."""
        name = checked_label(name.strip() or checked.name, "name")
        version = checked_label(version.strip() or checked.version, "version")
        source = source.strip() or checked.source
        if not (name and version):
            raise InputError("A model needs a name and a version, in the form or in its metadata.")
        if name.lower() == SHIPPED or ":" in name:
            raise InputError(f"name should hold no colon, and not be {SHIPPED!r}: {quoted(name)}")
        if len(source) > _LONGEST_SOURCE:
            raise InputError(f"source is longer than the limit of {_LONGEST_SOURCE} characters.")
        for file_name, content in ((_METADATA, metadata), (_METRICS, metrics)):
            try:
                text = orjson.dumps(dict(content or {}))
            except TypeError as error:
                raise InputError(f"{file_name} cannot be written: {error}.") from None
            write_whole(artifact.with_name(file_name), text + b"\n")
        sync(artifact)
        model_id = f"model-{secrets.token_hex(6)}"
        with self._locked():
            self._choices()  # if it is damaged, fail before anything is stored
            records = self._records().values()
            if len(records) >= MOST_MODELS:
                raise InputError(f"{self.folder} holds the limit of {MOST_MODELS} models.")
            label = (name.casefold(), version.casefold())
            if any((each.name.casefold(), each.version.casefold()) == label for each in records):
                raise InputError(f"{quoted(name)} already has a version {quoted(version)}.")
            record = _Record(
                format_version=1,
                sequence=1 + max((each.sequence for each in records), default=0),
                name=name,
                version=version,
                source=source,
                created_at_utc=now_utc,
                compatibility=checked.compatibility,
            )
            write_whole(artifact.with_name(_RECORD), record.encode())
            artifact.parent.rename(self.folder / model_id)
            sync(self.folder)
        return self.find(model_id)

    def _records(self) -> dict[str, _Record]:
        paths = sorted(self.folder.glob(f"model-*/{_RECORD}"))
        records = [(path.parent.name, _read(_Record, path)) for path in paths]
        return dict(sorted(records, key=lambda item: -item[1].sequence))

    def _choices(self) -> _Choices:
        path = self._choices_path
        return _read(_Choices, path) if path.exists() else _Choices(format_version=1)

    def _locked(self) -> contextlib.AbstractContextManager[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        return locked(self.folder / _LOCK)

    @contextlib.contextmanager
    def _changing(self) -> Iterator[_Choices]:
        with self._locked():
            yield (choices := self._choices())
            write_whole(self._choices_path, choices.encode())


def _key(binding: Binding) -> tuple[str, str, str]:
    return binding.client_id, binding.runtime_mode, binding.agent_id


def _read(kind: type[_Kind], path: Path) -> _Kind:
    try:
        return kind.model_validate_json(path.read_text("utf-8-sig"))
    except ValidationError as error:
        problem = error.errors()[0]
        reason = f"{dotted(problem['loc'])} {explain(problem)}".strip()
    except (OSError, ValueError) as error:
        reason = str(error)
    raise UavsimError(f"{path} is damaged or of a newer format ({reason}). Repair or remove it.")
