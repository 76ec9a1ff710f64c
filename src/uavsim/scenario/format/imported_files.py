"""From the Gazebo worlds, meshes and robots that a scenario names to their settings."""

import math
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from uavsim.errors import InputError, NotFoundError
from uavsim.files.confinement import check_reach
from uavsim.files.document import Node, named_file
from uavsim.importers.model_builder import ModelBuilder
from uavsim.importers.notes import Notes
from uavsim.importers.poses import transform
from uavsim.importers.resources import Resources, not_found
from uavsim.importers.robots.reading import read_robot
from uavsim.importers.robots.report import robot_report
from uavsim.importers.sdf_models import model_file
from uavsim.importers.sdf_worlds import World, read_world
from uavsim.params import parse_point
from uavsim.scenario.format.schema import MeshSection, TrackSection
from uavsim.sim.world.model_text import encode_model
from uavsim.sim.world.parts import MESHES_KEY, SDF_KEY

_MOST_WARNINGS = 20  # of one file


def world_settings(world: World) -> dict[str, str]:
    try:
        return {SDF_KEY: encode_model(world.model)}
    except InputError as error:
        raise InputError(f"{world.file}: {error}") from None


def resource_folders(roots: Iterable[Node]) -> list[Path]:
    """The `resourcePaths` of all of a scenario's files, those of the last file first."""
    folders = []
    for root in reversed(list(roots)):
        listed = root.value.get("resourcePaths") if isinstance(root.value, dict) else None
        for node in listed.value if listed and isinstance(listed.value, list) else [listed]:
            if node and isinstance(node.value, str):
                folders.append(_folder(node))
    return folders


def _folder(node: Node) -> Path:
    written = str(node.value).strip().replace("\\", "/")
    try:
        folder = node.file.parent / Path(written).expanduser()
        check_reach(folder, written)
        if folder.is_dir():
            return folder
    except (InputError, OSError, RuntimeError) as error:
        raise node.error(f"resourcePaths: {error}") from None
    raise node.error(f"resourcePaths: no such folder: {folder}")


class ImportedFiles:
    """Reads them for one scenario, and adds to its `warnings`."""

    def __init__(self, folders: Iterable[Path] = (), warnings: list[str] | None = None) -> None:
        self._folders = tuple(folders)
        self.reports: list[list[str]] = []  # of each world and robot
        self._robots: dict[object, tuple[str, Mapping[str, str]]] = {}
        self.warnings = [] if warnings is None else warnings

    def track_settings(
        self, section: TrackSection, node: Node, where: str
    ) -> Iterator[tuple[str, str, Node]]:
        """Each setting's key and text, and where it was written. `where` names `node` in errors."""
        if section.xacro_args and not section.sdf:
            raise node.at(["xacroArgs"]).error(f"{where}.xacroArgs: needs `sdf` beside it")
        if section.sdf == "":
            yield SDF_KEY, "", node.at(["sdf"])
        elif section.sdf:
            file = self._file(node.at(["sdf"]), f"{where}.sdf")
            world = read_world(file, section.xacro_args, self._folders)
            self._warn(world.notes.warnings, file)
            self.reports.append(world.report())
            yield SDF_KEY, world_settings(world)[SDF_KEY], node.at(["sdf"])
        if section.meshes is not None:
            listed = node.at(["meshes"])
            yield MESHES_KEY, self._meshes(section.meshes, listed, f"{where}.meshes"), listed

    def _meshes(self, meshes: list[MeshSection], listed: Node, where: str) -> str:
        builder = ModelBuilder(Resources(listed.file, self._folders), Notes())
        for index, mesh in enumerate(meshes):
            node, key = listed.at([index]), f"{where}[{index}]"
            file = self._file(node.at(["file"]), f"{key}.file")
            east, up, north = mesh.scale
            position_m = parse_point(mesh.position, height_m=0.0)
            to_world = transform(position_m, (0, 0, -math.radians(mesh.yaw_deg)), (east, north, up))
            try:
                builder.add(f"{file.stem}_{index}", builder.mesh(file, mesh.up_axis), to_world)
            except InputError as error:
                raise node.error(f"{key}: {error}") from None
        self._warn(builder.notes.warnings, listed.file)
        try:
            return encode_model(builder.build())
        except InputError as error:
            raise listed.error(f"{where}: {error}") from None

    def robot(
        self, node: Node, arguments: Mapping[str, str], key: str
    ) -> tuple[str, Mapping[str, str]]:
        """The vehicle id and settings of the one or two files that `node` names."""
        nodes = node.value if isinstance(node.value, list) else [node]
        files = [self._file(one, key) for one in nodes]
        if (asked := (*files, *arguments.items())) not in self._robots:
            robot = read_robot(files, arguments, self._folders)
            self._warn(robot.warnings, files[0])
            self.reports.append(robot_report(robot))
            self._robots[asked] = robot.vehicle_id, robot.settings
        return self._robots[asked]

    def _file(self, node: Node, key: str) -> Path:
        uri = str(node.value).strip()
        if "://" not in uri and not uri.startswith("$("):
            return named_file(node, key)
        resources = Resources(node.file, self._folders)
        if (found := resources.find(uri, node.file)) and (file := model_file(found, resources)):
            return file
        raise NotFoundError(str(node.error(f"{key}: {not_found(uri)}")))

    def _warn(self, lines: list[str], file: Path) -> None:
        if (more := len(lines) - _MOST_WARNINGS) > 0:
            lines = [*lines[:_MOST_WARNINGS], f"{file}: there are {more} more warnings"]
        self.warnings += (line for line in lines if line not in self.warnings)
