"""The routes of the model registry."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import Field

from uavsim.api.json_io import reply
from uavsim.api.operator.common import Asked, ForAgent, Routes, not_found
from uavsim.api.operator.model_check import check_model
from uavsim.api.operator.upload_form import TEXT_FIELDS, receive_form, refuse_large
from uavsim.autopilot.metadata import Json, json_object
from uavsim.autopilot.registry import Model, Registry
from uavsim.autopilot.registry_files import Binding
from uavsim.errors import NotFoundError
from uavsim.operator import Operator
from uavsim.operator.events import utc_now
from uavsim.operator.session import Session

MOST_UPLOADS = 8  # at once
_CHECKS_AT_ONCE = 2
_MODEL_ID = "A model's id, name or `name:version`, or `shipped`."
_FORM: dict[str, Any] = {
    "type": "object",
    "required": ["file"],
    "properties": {
        "file": {"type": "string", "format": "binary"},
        **{name: {"type": "string", "default": ""} for name in TEXT_FIELDS},
    },
}


class Activation(Asked):
    model_id: str = Field(description=_MODEL_ID)


class BindingKey(ForAgent):
    agent_id: str = Field("", description="Blank is every agent without a binding of its own.")


class NewBinding(BindingKey):
    model_id: str = Field(description=_MODEL_ID)


def model_json(model: Model) -> Json:
    return {
        "modelId": model.model_id,
        "name": model.name,
        "version": model.version,
        "source": model.source,
        "createdAtUtc": model.created_at_utc,
        "isActive": model.is_active,
        "artifactPath": str(model.artifact_path),
        "metadataPath": str(model.metadata_path or ""),
        "metricsPath": str(model.metrics_path or ""),
        "compatibility": model.compatibility.model_dump(by_alias=True),
    } | ({"activeInSimulationOnly": True} if model.is_active_by_default else {})


def removal_json(registry: Registry, reference: str) -> Json:
    """Remove a model. The `warnings` say where it is still the choice."""
    bindings, model = registry.bindings(), registry.remove(reference)
    warnings = [
        f"It was bound to {binding.holder}. A start there fails until you bind or unbind."
        for binding in bindings.values()
        if binding.model_id == model.model_id
    ]
    if model.is_active:
        warnings.append("It was active. A start without a model fails until you activate another.")
    return {
        "modelId": model.model_id,
        "name": model.name,
        "version": model.version,
        "warnings": warnings,
    }


def binding_json(binding: Binding, model: Model | None = None) -> Json:
    about = model_json(model) if model else {}
    return binding.model_dump(by_alias=True) | {
        "agentId": binding.agent_id or None,
        **{key: about[key] for key in ("name", "version", "source", "compatibility") if about},
    }


@contextlib.asynccontextmanager
async def _incoming(registry: Registry) -> AsyncIterator[Path]:
    """Off the loop: it may wait for another process, or remove gigabytes."""
    stack = contextlib.ExitStack()
    try:
        with registry.writing():
            yield await asyncio.to_thread(stack.enter_context, registry.incoming())
    finally:
        await asyncio.to_thread(stack.close)


def router(operator: Operator) -> APIRouter:
    routes = Routes(operator, "Models")
    registry, checks = Registry(), asyncio.Semaphore(_CHECKS_AT_ONCE)
    uploads = asyncio.Semaphore(MOST_UPLOADS)
    with contextlib.suppress(OSError):  # a read-only registry can still be driven from
        registry.clean()

    @routes.post(
        "/models/upload",
        openapi_extra={"requestBody": {"content": {"multipart/form-data": {"schema": _FORM}}}},
    )
    async def upload_model(request: Request) -> Response:
        """Check an ONNX model and store it. `metadata` and `metrics` are JSON objects."""
        refuse_large(int(request.headers.get("content-length", 0)))
        if uploads.locked():
            message = f"The limit of {MOST_UPLOADS} uploads at once is reached."
            raise HTTPException(503, message, {"connection": "close"})
        async with uploads, _incoming(registry) as path:
            with path.open("wb") as file:
                form = await receive_form(request, file)
            metadata = json_object(form["metadata"], "metadata")
            metrics = json_object(form["metrics"], "metrics")
            async with checks:
                checked, assumptions = await check_model(path, metadata)
            model = await asyncio.to_thread(
                registry.add,
                path,
                checked,
                utc_now(),
                name=form["name"],
                version=form["version"],
                source=form["source"],
                metadata=metadata,
                metrics=metrics,
            )
        return reply(model_json(model) | {"assumptions": assumptions})

    @routes.get("/models")
    def list_models() -> Response:
        """Newest first."""
        return reply([model_json(model) for model in registry.models()])

    @routes.get("/model-catalog")
    def model_catalog() -> Response:
        """The models by name, each with its versions, newest first."""
        return reply(
            [
                {"name": versions[0].name, "versions": [model_json(model) for model in versions]}
                for versions in registry.catalog()
            ]
        )

    @routes.get("/models/active")
    def active_model() -> Response:
        """The model that drives where none is named or bound."""
        try:
            model = registry.active()
        except NotFoundError as error:
            return not_found(str(error))
        return reply(model_json(model)) if model else not_found("No model is active.")

    @routes.reading("POST", "/models/activate", modelId="maze:1")
    async def activate_model(asked: Activation) -> Json:
        """Runs that have begun keep their model."""
        return model_json(await asyncio.to_thread(registry.activate, asked.model_id))

    @routes.delete("/models/{model_id}")
    def remove_model(model_id: str) -> Response:
        """Delete a model. Where it was active or bound, no other takes its place."""
        try:
            return reply(removal_json(registry, model_id))
        except NotFoundError as error:
            return not_found(str(error))

    @routes.reading("GET", "/model-bindings/current")
    async def current_binding(asked: ForAgent, session: Session) -> Response:
        """The agent's binding, else the one that the client made without naming an agent."""
        who = (session.client_id, session.runtime_mode, asked.agent_id)
        try:
            bound = await asyncio.to_thread(registry.binding, *who)
        except NotFoundError as error:
            return not_found(str(error))
        return reply(binding_json(*bound)) if bound else not_found("No model is bound.")

    @routes.reading(
        "POST", "/model-bindings", clientId="operator-1", runtimeMode="unity-sim", modelId="maze:1"
    )
    async def bind_model(asked: NewBinding, session: Session) -> Json:
        """Give a client a model of its own. The client need not be connected."""
        who = (session.client_id, session.runtime_mode, asked.agent_id)
        bound = await asyncio.to_thread(registry.bind, asked.model_id, *who, utc_now())
        return binding_json(*bound)

    @routes.reading("DELETE", "/model-bindings")
    async def unbind_model(asked: BindingKey, session: Session) -> Response:
        """Leave the client or its agent to the active model."""
        who = (session.client_id, session.runtime_mode, asked.agent_id)
        try:
            return reply(binding_json(await asyncio.to_thread(registry.unbind, *who)))
        except NotFoundError as error:
            return not_found(str(error))

    return routes
