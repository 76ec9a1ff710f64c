"""Loading a scenario file, with errors that give the file, the line and the key."""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from uavsim.errors import InputError
from uavsim.files.document import MOST_UNKNOWN_KEYS, Node, read_document, unknown_keys, validated
from uavsim.importers.xml_files import allowing_xacro
from uavsim.params import closest, dotted
from uavsim.scenario.format.blocked_routes import blocked_routes
from uavsim.scenario.format.imported_files import ImportedFiles, resource_folders
from uavsim.scenario.format.includes import find_scenario, with_includes
from uavsim.scenario.format.own_world import on_open_ground
from uavsim.scenario.format.recognition import check_is_scenario
from uavsim.scenario.format.schema import file_model
from uavsim.scenario.format.translate import Translator
from uavsim.scenario.runtime.core import Runtime
from uavsim.scenario.runtime.scene import Scene
from uavsim.scenario.runtime.subsystem import Origins, scene_groups, subsystems
from uavsim.sim.config import SEED_LIMIT, SceneConfig
from uavsim.sim.reports import StepReport
from uavsim.sim.setup.blueprint import keys_of
from uavsim.sim.tracks.custom import CUSTOM
from uavsim.sim.tracks.race import LINE_KEY, RACE
from uavsim.sim.world.road_network import NETWORK_KEY, network_of

_MOST_BLOCKED_ROUTES = 10  # that are named


@dataclass
class Scenario:
    file: Path
    config: SceneConfig
    origins: Origins = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    reports: list[list[str]] = field(default_factory=list)  # of the worlds and robots it names

    def locate(self, error: InputError) -> InputError:
        places = ((error.agent_index, error.key), (None, error.key), (error.agent_index, "agent"))
        node = next((self.origins[place] for place in places if place in self.origins), None)
        return node.error(str(error)) if node else InputError(f"{self.file}: {error}")

    def note_unknown(
        self, node: Node, name: str, key: str, known: Iterable[str], hint: str = ""
    ) -> None:
        """A slip of the pen is an error. Anything else may be another tool's key."""
        if len(self.warnings) >= MOST_UNKNOWN_KEYS:
            raise node.error(f"{name}: this file has over {MOST_UNKNOWN_KEYS} unknown keys")
        if near := closest(key, known):
            raise node.error(f"{name}: unknown key. Did you mean {near!r}?")
        self.warnings.append(f"{node.file}:{node.line}: {name}: unknown key, ignored{hint}")

    def start(self, runtime: Runtime) -> StepReport:
        """Reset `runtime` to this scenario."""
        self.check(runtime)
        try:
            return runtime.reset(self.config, self.file)
        except InputError as error:
            raise self.locate(error) from None

    def note_blocked_routes(self, scene: Scene) -> None:
        """Warn of each route that the scene's walls and obstacles block."""
        blocked = list(blocked_routes(scene))
        self.warnings += (str(self.locate(one)) for one in blocked[:_MOST_BLOCKED_ROUTES])
        if (more := len(blocked) - _MOST_BLOCKED_ROUTES) > 0:
            self.warnings.append(f"{self.file}: the routes of {more} more agents are blocked")

    def note_moved_network(self) -> None:
        """Positions in the scenario are those after the move."""
        if node := self.origins.get((None, NETWORK_KEY)):
            with contextlib.suppress(ValueError):  # checking the settings will say so
                east_m, north_m = network_of(self.config.track_params[NETWORK_KEY]).shift_m
                if east_m or north_m:
                    move = f"{east_m:+.0f} m is added to its x, and {north_m:+.0f} m to its y"
                    self.warnings.append(str(node.error(f"the network lies far out, so {move}")))

    def check(self, runtime: Runtime) -> None:
        """Find the errors and warnings that need no scene."""
        try:
            unknown = runtime.check(self.config).unknown_keys
        except InputError as error:
            raise self.locate(error) from None
        elsewhere = keys_of(scene_groups(runtime.catalog))
        for key, agent_index, known in unknown:
            node = self.origins[agent_index, key]
            if key.endswith("map.cells"):
                raise node.error(f"a map needs the track {CUSTOM.id}; name that one, or none")
            if key.endswith(NETWORK_KEY):
                raise node.error(
                    f"a road network needs the track {CUSTOM.id}; name that one, or none"
                )
            if key.endswith(LINE_KEY):
                raise node.error(f"a centre line needs the track {RACE.id}; name that one, or none")
            if key in elsewhere:
                hint = " (it is for another section, track or vehicle)"
                self.note_unknown(node, key, key, (), hint)
            else:
                self.note_unknown(node, key, key, known)


def load_scenario(name: str, seed: int | None = None) -> Scenario:
    """Read a path or a shipped name. `seed` replaces the file's. No xacro is run."""
    return scenario_of(read_document(find_scenario(name)), seed)


def load_trusted_scenario(name: str, seed: int | None = None) -> Scenario:
    """For a name from the command line, a launch argument or the user's Python: xacro is run."""
    with allowing_xacro():
        return load_scenario(name, seed)


def scenario_of(document: Node, seed: int | None = None) -> Scenario:
    return merged_scenario(document.file, with_includes(document), seed)


def merged_scenario(path: Path, roots: Sequence[Node], seed: int | None = None) -> Scenario:
    """Each of the documents wins over those before it."""
    scenario = Scenario(path, SceneConfig())
    files = ImportedFiles(folders := resource_folders(roots), scenario.warnings)
    for subsystem in subsystems().values():
        roots = subsystem.rewrite(roots, folders, scenario.warnings)
    for root in roots:
        check_is_scenario(root)
        file = validated(file_model(), root)
        for where, known in unknown_keys(file):
            scenario.note_unknown(root.at(where), dotted(where), str(where[-1]), known)
        scenario.config = Translator(root, scenario.origins, files).applied(file, scenario.config)
    scenario.config, scenario.reports = on_open_ground(scenario.config), files.reports
    scenario.note_moved_network()
    if seed is not None:
        if not -SEED_LIMIT <= seed < SEED_LIMIT:
            raise InputError("seed: should fit in a signed 64-bit integer")
        scenario.config = scenario.config._replace(seed=seed)
    return scenario
