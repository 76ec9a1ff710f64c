"""The user's models, which one is active, and which are bound to whom.

Each model is a folder that appears and goes whole, by one rename, and never changes. Activation and
bindings are one file that is replaced whole. So readers take no lock.
"""

import contextlib
import secrets
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from uavsim.autopilot.compatibility import REAL_ROBOT, any_vehicle_in, require_compatible
from uavsim.autopilot.metadata import Compatibility, Metadata, refuse_misplaced
from uavsim.autopilot.registry_files import Binding, Choices, Record
from uavsim.errors import InputError, NotFoundError, UnavailableError, quoted
from uavsim.files.storage import drafting, locked, sync, write_whole
from uavsim.params import did_you_mean
from uavsim.paths import config_dir, home_dir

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


class Model(NamedTuple):
    model_id: str
    name: str
    version: str
    source: str
    created_at_utc: str
    is_active: bool
    compatibility: Compatibility
    artifact_path: Path
    metadata_path: Path | None = None
    metrics_path: Path | None = None
    is_active_by_default: bool = False  # as the first upload, which holds only in simulation
    format_version: int = 2

    @property
    def label(self) -> str:
        return f"{self.name}:{self.version}" if self.version else self.name


def shipped_model(is_active: bool = False) -> Model:
    """The shipped policy. Its compatibility is its file's, known here without onnxruntime."""
    compatibility = Compatibility.model_validate(
        {
            "runtimeModes": ["unity-sim", "real-robot"],
            "vehicleIds": ["vehicle.ks0223.v1"],
            "robotKinds": ["ks0223"],
        }
    )
    path = config_dir() / "policies" / "maze.onnx"
    return Model(SHIPPED, SHIPPED, "", "uavsim", "", is_active, compatibility, path)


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
    """The models in a folder. It keeps nothing in memory, so processes can share one."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or home_dir() / "models"
        self._choices_path = self.folder / "choices.json"

    def models(self) -> list[Model]:
        """Newest first, without the shipped policy."""
        return [model for model in self._read()[1].values() if model.model_id != SHIPPED]

    def catalog(self) -> list[list[Model]]:
        """The versions of each name, newest first."""
        groups: dict[str, list[Model]] = {}
        for model in self.models():
            groups.setdefault(model.name.casefold(), []).append(model)
        return list(groups.values())

    def find(self, reference: str) -> Model:
        """By id, `name:version`, or name for its newest version, in any letter case."""
        by_id = self._read()[1]
        known = {model.name.casefold(): model for model in reversed(by_id.values())}
        known |= {model.label.casefold(): model for model in by_id.values()} | by_id
        if model := known.get(reference.strip().casefold()):
            return model
        hint = did_you_mean(reference, known)
        raise NotFoundError(f"No registered model has the id or name {quoted(reference)}.{hint}")

    def active(self) -> Model | None:
        """None if no model ever was. One that has gone is a NotFoundError."""
        choices, by_id = self._read()
        active_id = choices.active_model_id or choices.first_model_id
        if active_id in by_id:
            return by_id[active_id]
        if active_id or by_id.keys() - {SHIPPED}:
            raise NotFoundError(
                f"The active model{active_id and f' {active_id}'} has been removed. "
                f"Activate another, or {SHIPPED!r}."
            )
        return None

    def activate(self, reference: str) -> Model:
        self.find(reference)  # a wrong name is told even where nothing can be written
        with self._changing() as choices:
            model = self.find(reference)
            choices.active_model_id = model.model_id
        return model._replace(is_active=True, is_active_by_default=False)

    def bind(
        self, reference: str, client_id: str, runtime_mode: str, agent_id: str, now_utc: str
    ) -> tuple[Binding, Model]:
        if max(map(len, (client_id, runtime_mode, agent_id))) > _LONGEST_SOURCE:
            raise InputError(f"An id is longer than the limit of {_LONGEST_SOURCE} characters.")
        model = self.find(reference)
        require_compatible(model.label, model.compatibility, any_vehicle_in(runtime_mode))
        binding = Binding(
            client_id=client_id,
            runtime_mode=runtime_mode,
            agent_id=agent_id,
            model_id=model.model_id,
            bound_at_utc=now_utc,
        )
        with self._changing() as choices:
            others = [other for other in choices.bindings if other.key != binding.key]
            if len(others) >= MOST_BINDINGS:
                raise InputError(f"{self._choices_path} holds the limit of {len(others)} bindings.")
            choices.bindings = [*others, binding]
        return binding, model

    def unbind(self, client_id: str, runtime_mode: str, agent_id: str) -> Binding:
        """Remove the binding with exactly this key, whether or not its model is still there."""
        key = client_id, runtime_mode, agent_id
        if not (binding := self.bindings().get(key)):
            raise NotFoundError("No model is bound under that client, mode and agent.")
        with self._changing() as choices:
            choices.bindings = [one for one in choices.bindings if one.key != key]
        return binding

    def bindings(self) -> dict[tuple[str, str, str], Binding]:
        return {binding.key: binding for binding in self._choices().bindings}

    def binding(
        self, client_id: str, runtime_mode: str, *agent_ids: str
    ) -> tuple[Binding, Model] | None:
        """The agent's own, by any of its ids, else the one made without naming an agent."""
        bindings, by_id = self.bindings(), self._read()[1]
        for agent_id in (*filter(None, agent_ids), ""):
            if binding := bindings.get((client_id, runtime_mode, agent_id)):
                if binding.model_id not in by_id:
                    raise NotFoundError(
                        f"The model {binding.model_id}, which is bound to {binding.holder}, "
                        "has been removed. Bind another, or unbind it."
                    )
                return binding, by_id[binding.model_id]
        return None

    def choose(
        self, model_id: str | None, client_id: str, runtime_mode: str, *agent_ids: str
    ) -> str | None:
        """The id of the model to drive with: the one asked for, else bound, else active.

        None leaves a simulation to the shipped policy. A real robot has no default of any kind.
        """
        if asked := (model_id or "").strip():
            return SHIPPED if asked.lower() == SHIPPED else self.find(asked).model_id
        if bound := self.binding(client_id, runtime_mode, *agent_ids):
            return bound[1].model_id
        if runtime_mode == REAL_ROBOT and not self._choices().active_model_id:
            raise InputError(
                "No model is chosen for the real robot. Name one, or activate one: "
                f"`rusim model activate {SHIPPED}` chooses the shipped policy."
            )
        return model.model_id if (model := self.active()) else None

    def remove(self, reference: str) -> Model:
        """Delete its files, which needs no free space. Where it was chosen, a start then fails."""
        model = self.find(reference)
        if model.model_id == SHIPPED:
            raise InputError("The shipped policy cannot be removed.")
        name = reference.strip().casefold()
        if len(versions := [each for each in self.models() if each.name.casefold() == name]) > 1:
            raise InputError(
                f"{quoted(model.name)} has {len(versions)} versions; "
                f"name one, such as {quoted(model.label)}."
            )
        leaving = self._scratch_folder()
        with self.writing(), self._locked():
            self.find(model.model_id)  # another process may have been first
            choices = self._read()[0]
            model.artifact_path.parent.rename(leaving)
            sync(self.folder)
            shutil.rmtree(leaving, ignore_errors=True)
            if choices != self._choices():  # the first model's id was not yet written down
                with contextlib.suppress(OSError):
                    write_whole(self._choices_path, choices.encode())
        return model

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Turns the failure of a full or read-only disk into an error that is fit to show."""
        try:
            yield
        except OSError as error:
            raise UnavailableError(f"Cannot write in {self.folder}: {error.strerror}.") from None

    @contextlib.contextmanager
    def incoming(self) -> Iterator[Path]:
        """Where to write a file for `add`. What is still there afterwards is removed."""
        folder = self._scratch_folder()
        with self.writing(), contextlib.ExitStack() as stack:
            self.clean()
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            with self._locked():  # so that `clean` never sees the folder without its lock
                (folder / "model").mkdir(parents=True)
                stack.enter_context(locked(folder / _LOCK))
            yield folder / "model" / _ARTIFACT

    def clean(self) -> None:
        """Remove what killed uploads and removals left. Uploads under way hold their locks."""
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
        refuse_misplaced(metadata or {})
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
            choices = self._read()[0]
            records = self._records().values()
            if len(records) >= MOST_MODELS:
                raise InputError(f"{self.folder} holds the limit of {MOST_MODELS} models.")
            label = (name.casefold(), version.casefold())
            if any((each.name.casefold(), each.version.casefold()) == label for each in records):
                raise InputError(f"{quoted(name)} already has a version {quoted(version)}.")
            record = Record(
                format_version=2,
                sequence=1 + max((each.sequence for each in records), default=0),
                name=name,
                version=version,
                source=source,
                created_at_utc=now_utc,
                compatibility=checked.compatibility,
            )
            write_whole(artifact.with_name(_RECORD), record.encode())
            if not records:
                choices.first_model_id = model_id
            # The disk is asked for all its space before the model appears.
            with drafting(self._choices_path) as draft:
                draft.write_bytes(choices.encode())
                sync(draft)
                artifact.parent.rename(self.folder / model_id)
            return self.find(model_id)

    def _read(self) -> tuple[Choices, dict[str, Model]]:
        """The choices, and the models by id: newest first, and then the shipped policy."""
        choices = self._choices()  # first: its models are then sure to be listed
        records = self._records()
        firsts = (model_id for model_id, record in records.items() if record.sequence == 1)
        choices.first_model_id = choices.first_model_id or next(firsts, "")
        active_id = choices.active_model_id or choices.first_model_id
        models = {
            model_id: Model(
                model_id,
                record.name,
                record.version,
                record.source,
                record.created_at_utc,
                model_id == active_id,
                record.compatibility,
                self.folder / model_id / _ARTIFACT,
                self.folder / model_id / _METADATA,
                self.folder / model_id / _METRICS,
                model_id == active_id and not choices.active_model_id,
                record.format_version,
            )
            for model_id, record in records.items()
        }
        return choices, models | {SHIPPED: shipped_model(active_id == SHIPPED)}

    def _records(self) -> dict[str, Record]:
        paths = sorted(self.folder.glob(f"model-*/{_RECORD}"))
        records = [(path.parent.name, record) for path in paths if (record := Record.read(path))]
        return dict(sorted(records, key=lambda item: -item[1].sequence))

    def _choices(self) -> Choices:
        return Choices.read(self._choices_path) or Choices(format_version=1)

    def _scratch_folder(self) -> Path:
        return self.folder / f".incoming-{secrets.token_hex(8)}"

    def _locked(self) -> contextlib.AbstractContextManager[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        return locked(self.folder / _LOCK)

    @contextlib.contextmanager
    def _changing(self) -> Iterator[Choices]:
        with self.writing(), self._locked():
            yield (choices := self._read()[0])
            write_whole(self._choices_path, choices.encode())
