"""`simulation_interfaces`: worlds, which are scenario files or Gazebo worlds."""

from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from simulation_interfaces import srv
from simulation_interfaces.msg import Resource, WorldResource

from uavsim.errors import InputError, NotFoundError, quoted
from uavsim.files.document import Node, parse_document, read_document
from uavsim.importers.resources import Resources, not_found
from uavsim.importers.sdf_models import model_file
from uavsim.importers.sdf_worlds import read_world, world_of
from uavsim.importers.xml_files import parse_plain_xml
from uavsim.nodes.limits import MOST_WORLD_SOURCES, MOST_WORLDS
from uavsim.nodes.simulator.standard_services import RefusalError, StandardServices, tag_test
from uavsim.paths import user_folder
from uavsim.scenario.format.imported_files import world_settings
from uavsim.scenario.format.includes import find_scenario, shipped_scenarios
from uavsim.scenario.format.loader import Scenario, scenario_of
from uavsim.sim.config import SceneConfig
from uavsim.sim.tracks.custom import CUSTOM

_SUFFIXES = (".yaml", ".yml", ".json")
_GAZEBO_SUFFIXES = (".sdf", ".world", ".xacro")
TEXT_NAME = Path("resource_string")  # what errors call it
_Load = srv.LoadWorld.Response


def resource_in(message: Any, field: str) -> Any:
    """Whatever has its `uri`: the message itself in version 1, and this field in version 2."""
    return getattr(message, field, message)


def parse_resource(text: str) -> Node:
    return parse_document(text.encode(), TEXT_NAME)


def is_xml(text: str) -> bool:
    return text.lstrip("\ufeff \t\r\n").startswith("<")


def _local_path(uri: str) -> str | None:
    if "://" not in uri:
        return uri
    parts = urlsplit(uri)
    is_local = parts.scheme == "file" and parts.netloc in ("", "localhost")
    return unquote(parts.path) if is_local else None


def described_file(uri: str) -> Path:
    """The URDF or SDF file that a path, or a file, package or model URI, stands for."""
    resources = Resources(TEXT_NAME)
    if (found := resources.find(_local_path(uri) or uri, TEXT_NAME)) and (
        file := model_file(found, resources)
    ):
        return file
    raise NotFoundError(not_found(uri))


def _gazebo_scenario(file: Path | None, text: str) -> Scenario:
    """As in Gazebo, the world is empty until robots are spawned."""
    if file:
        world = read_world(file)
    else:
        world = world_of(parse_plain_xml(text, TEXT_NAME), Resources(TEXT_NAME))
    flags = {"agents.allow_empty": "true"}
    config = SceneConfig(track_id=CUSTOM.id, track_params=world_settings(world), flags=flags)
    return Scenario(file or TEXT_NAME, config, warnings=world.notes.warnings)


def _files_in(folder: Path) -> list[Path]:
    suffixes = (*_SUFFIXES, ".sdf", ".world")
    files = (file for file in folder.iterdir() if file.suffix.lower() in suffixes)
    return sorted(file.absolute() for file in files if file.name[0] != ".")


def _resource_of(file: Path) -> WorldResource:
    """A broken file is listed too, so that loading it can say what is wrong."""
    try:
        fields = None if file.suffix.lower() in _GAZEBO_SUFFIXES else read_document(file).value
    except InputError:
        fields = None
    about = fields.get("description") if isinstance(fields, dict) else None
    is_shipped = shipped_scenarios().get(file.stem) == file
    return WorldResource(
        name=file.stem,
        world_resource=Resource(uri=file.absolute().as_uri()),
        description=about.value if about and isinstance(about.value, str) else "",
        tags=["shipped" if is_shipped else "user"],
    )


class SimWorlds:
    def __init__(self, services: StandardServices) -> None:
        self._services, self._runtime = services, services.runtime
        self._text = ""  # of the last world that came as a resource_string
        services.serve(srv.GetAvailableWorlds, "get_available_worlds", self._available)
        services.serve(srv.GetCurrentWorld, "get_current_world", self._current)
        services.serve(srv.LoadWorld, "load_world", self._load, in_turn=True)
        services.serve(srv.UnloadWorld, "unload_world", self._unload, in_turn=True)

    async def _available(self, request: Any, response: Any) -> None:
        if len(request.additional_sources) > MOST_WORLD_SOURCES:
            raise InputError(f"At most {MOST_WORLD_SOURCES} additional sources can be searched.")
        is_wanted, files = tag_test(request.filter), list(shipped_scenarios().values())
        own, failures = user_folder(), []
        for source in [str(own)] * own.exists() + request.additional_sources:
            try:
                if not (folder := _local_path(source)):
                    raise ValueError("only folders of this machine are searched")
                files += _files_in(Path(folder))
            except (OSError, ValueError) as error:
                failures.append(f"{quoted(source, 300)}: {getattr(error, 'strerror', error)}")
                if not request.continue_on_error and source == str(own):
                    raise RefusalError(response.DEFAULT_SOURCES_FAILED, failures[0]) from None
                if not request.continue_on_error:
                    raise InputError(failures[0]) from None
            if len(files) > MOST_WORLDS:
                raise InputError(f"The sources hold more than the limit of {MOST_WORLDS} worlds.")
        response.result.error_message = "; ".join(failures)
        for file in dict.fromkeys(files):
            if is_wanted((world := _resource_of(file)).tags):
                response.worlds.append(world)
            await self._services.breathe()  # the world may be playing

    def _current(self, _request: Any, response: Any) -> None:
        if (scene := self._runtime.scene) is None:
            raise RefusalError(response.NO_WORLD_LOADED, "No world is loaded.")
        if (file := self._runtime.file) in (None, TEXT_NAME):
            resource = Resource(resource_string=self._text if file else "")
            response.world = WorldResource(name=scene.blueprint.track.id, world_resource=resource)
        elif file:
            response.world = _resource_of(file)

    def _load(self, request: Any, response: Any) -> None:
        resource = resource_in(request, "world_resource")
        uri, text = resource.uri.strip(), resource.resource_string
        if not (uri or text.strip()):
            raise RefusalError(_Load.NO_RESOURCE, "Give a uri or a resource_string.")
        file = self._find(uri) if uri else None
        try:
            if file.suffix.lower() in _GAZEBO_SUFFIXES if file else is_xml(text):
                scenario = _gazebo_scenario(file, text)
            else:
                scenario = scenario_of(read_document(file) if file else parse_resource(text))
            if request.fail_on_unsupported_element:
                scenario.check(self._runtime)
                if scenario.warnings:
                    raise RefusalError(_Load.UNSUPPORTED_ELEMENTS, scenario.warnings[0])
            scenario.start(self._runtime)
        except RefusalError:
            raise
        except NotFoundError as error:
            raise RefusalError(_Load.MISSING_ASSETS, str(error)) from None
        except InputError as error:
            raise RefusalError(_Load.RESOURCE_PARSE_ERROR, str(error)) from None
        self._text = text
        self._runtime.mark_at_start()
        self._services.loop.follow_scene()
        response.result.error_message = "\n".join(scenario.warnings)
        self._current(None, response)

    def _find(self, uri: str) -> Path:
        if uri.lower().endswith(_GAZEBO_SUFFIXES):
            return described_file(uri)
        name = _local_path(uri)
        if name is None or Path(name).suffix.lower() not in ("", *_SUFFIXES):
            wanted = "a shipped scenario's name, or the path or URI of a YAML or SDF file"
            raise RefusalError(_Load.UNSUPPORTED_FORMAT, f"The uri should be {wanted}.")
        try:
            return find_scenario(name)
        except InputError as error:
            raise NotFoundError(str(error)) from None

    def _unload(self, _request: Any, response: Any) -> None:
        if self._runtime.scene is None:
            raise RefusalError(response.NO_WORLD_LOADED, "No world is loaded.")
        self._runtime.empty()
        self._services.loop.follow_scene()
        self._runtime.unload()
