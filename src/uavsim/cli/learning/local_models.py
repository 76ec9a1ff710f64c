"""This machine's model registry, with the methods and replies of `SimClient`."""

import asyncio
import shutil
from pathlib import Path

from uavsim.api.operator.model_check import check_model
from uavsim.api.operator.models import binding_json, model_json, removal_json
from uavsim.autopilot.metadata import Json, json_object
from uavsim.autopilot.onnx_file import as_one_file
from uavsim.autopilot.registry import Registry
from uavsim.errors import UnavailableError
from uavsim.operator.events import utc_now
from uavsim.operator.sessions import client_id_of, runtime_mode_of


class LocalModels:
    def __init__(self) -> None:
        self._registry = Registry()

    def upload_model(
        self,
        artifact_path: Path,
        name: str,
        version: str,
        source: str,
        metadata_json: str,
        metrics_json: str,
    ) -> Json:
        metadata = json_object(metadata_json, "metadata")
        metrics = json_object(metrics_json, "metrics")
        with as_one_file(artifact_path) as whole, self._registry.incoming() as path:
            shutil.copyfile(whole, path)
            checked, assumptions = asyncio.run(check_model(path, metadata))
            model = self._registry.add(
                path,
                checked,
                utc_now(),
                name=name,
                version=version,
                source=source,
                metadata=metadata,
                metrics=metrics,
            )
        return model_json(model) | {"assumptions": assumptions}

    def list_models(self) -> list[Json]:
        return [*map(model_json, self._registry.models())]

    def get_model_catalog(self) -> list[Json]:
        return [
            {"name": versions[0].name, "versions": [*map(model_json, versions)]}
            for versions in self._registry.catalog()
        ]

    def get_active_model(self) -> Json:
        if model := self._registry.active():
            return model_json(model)
        raise UnavailableError("No model is active.")

    def activate_model(self, model_id: str) -> Json:
        return model_json(self._registry.activate(model_id))

    def remove_model(self, model_id: str) -> Json:
        return removal_json(self._registry, model_id)

    def get_model_binding(self, client_id: str, runtime_mode: str, agent_id: str) -> Json:
        if bound := self._registry.binding(*_who(client_id, runtime_mode, agent_id)):
            return binding_json(*bound)
        raise UnavailableError("No model is bound.")

    def set_model_binding(
        self, client_id: str, runtime_mode: str, model_id: str, agent_id: str
    ) -> Json:
        who = _who(client_id, runtime_mode, agent_id)
        return binding_json(*self._registry.bind(model_id, *who, utc_now()))

    def remove_model_binding(self, client_id: str, runtime_mode: str, agent_id: str) -> Json:
        return binding_json(self._registry.unbind(*_who(client_id, runtime_mode, agent_id)))


def _who(client_id: str, runtime_mode: str, agent_id: str) -> tuple[str, str, str]:
    return client_id_of(client_id), runtime_mode_of(runtime_mode), agent_id.strip()
