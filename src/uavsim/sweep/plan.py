"""From a command line to runs that are known to start, and what they need with them."""

import contextlib
import hashlib
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from uavsim.behavior.attacks.files import load_attack
from uavsim.behavior.framework.registry import load_files
from uavsim.errors import InputError, describe
from uavsim.files.document import section_keys
from uavsim.importers.xml_files import allowing_xacro
from uavsim.params import closest
from uavsim.plugins.loading import installed_catalog
from uavsim.scenario.controller import load_controllers
from uavsim.scenario.format.includes import find_scenario, read_with_includes
from uavsim.scenario.format.loader import Scenario
from uavsim.scenario.format.overrides import is_setting, parse_overrides
from uavsim.scenario.format.schema import file_model
from uavsim.scenario.format.translate import setting_text
from uavsim.scenario.runtime.core import Runtime
from uavsim.scenario.runtime.subsystem import config_to_json, subsystem_named
from uavsim.sim.config import SceneConfig
from uavsim.sweep import kit
from uavsim.sweep.grid import MOST_RUNS, SOURCE, Axis, parse_grid, parse_seeds, points_of
from uavsim.sweep.variants import varied

_NOT_VARIED = {
    "seed": "give the seeds with --seeds",
    "runtime.seed": "give the seeds with --seeds",
    "include": "vary the keys in which the files differ",
}
_MODEL_KEY = "autopilot.model"
_NOTHING_DRIVES = "nothing drives; try --set controller.profile=waypoint_follower"

MOST_SCENE_BYTES = 2**29  # of all points together; each holds its maps and trajectories


class Request(NamedTuple):
    """The command's arguments, as typed."""

    scenario: str
    seeds: str = ""  # blank for the scenario's own
    grid: Sequence[str] = ()
    overrides: Sequence[str] = ()
    controllers: Sequence[str] = ()
    behaviors: Sequence[str] = ()
    attacks: Sequence[str] = ()
    extras: Sequence[Path] = ()


class Point(NamedTuple):
    labels: tuple[str, ...]
    scene: bytes  # its config and overrides as JSON; they hold what the scenario's files said


class Plan(NamedTuple):
    request: Request
    axes: list[Axis]
    points: list[Point]
    seeds: list[int]
    kit: kit.Kit
    fingerprint: dict[str, str]
    warnings: list[str]

    def name_of(self, point: int) -> str:
        return _name(self.axes, self.points[point].labels)


def make_plan(request: Request, on_progress: Callable[[int, int], None] = lambda *_: None) -> Plan:
    """Reset to every point of the grid once, so that a bad one stops the sweep before it starts."""
    axes = parse_grid(request.grid)
    seeds = parse_seeds(request.seeds) if request.seeds else []
    combinations = points_of(axes)
    if (runs := len(combinations) * len(seeds)) > MOST_RUNS:
        raise InputError(f"{runs:,} runs are more than the limit of {MOST_RUNS:,}")
    known_modules = set(sys.modules)
    with _blamed(""):
        checker = _Checker(request, axes)
    points, scenes, size_bytes = [], hashlib.sha256(), 0
    for labels in combinations:
        with _blamed(_name(axes, labels)):
            config, overrides = checker.checked(labels, seeds[0] if seeds else None)
        seeds = seeds or [config.seed]
        scene = json.dumps([config_to_json(config._replace(seed=0)), overrides]).encode()
        scenes.update(scene)
        points.append(Point(labels, scene))
        size_bytes += len(scene)
        if size_bytes > MOST_SCENE_BYTES:
            limit = f"the limit of {MOST_SCENE_BYTES // 2**20} MiB"
            raise InputError(f"the scenes of the grid's points are over {limit}; split the sweep")
        on_progress(len(points), len(combinations))
    packed = kit.pack(
        request.behaviors,
        request.controllers,
        request.extras,
        checker.models,
        [module for name, module in list(sys.modules.items()) if name not in known_modules],
    )
    fingerprint = {
        "grid": kit.digest_of([(axis.key, list(axis.values)) for axis in axes]),
        "scenario": scenes.hexdigest(),
        "code, plugins or models": packed.digest(),
        "installation": kit.digest_of(packed.installation),
    }
    return Plan(request, axes, points, seeds, packed, fingerprint, list(checker.warnings))


class _Checker:
    def __init__(self, request: Request, axes: Sequence[Axis]) -> None:
        load_files(request.behaviors)
        self._catalog = installed_catalog()
        self._controllers = load_controllers(request.controllers)
        self._fixed = parse_overrides(request.overrides, self._catalog)
        self._attacks = tuple(map(load_attack, request.attacks))
        self._file = find_scenario(request.scenario)
        self._roots = read_with_includes(self._file)
        self._axes = axes
        self.models: set[str] = set()
        self.warnings: dict[str, None] = {}
        for name, problem in self._catalog.broken.items():
            self.warnings[f"plugin {name} does not load: {problem}"] = None
        for key, _ in axes:
            if key in _NOT_VARIED:
                raise InputError(f"--grid {key}: {_NOT_VARIED[key]}")
            if key in self._fixed:
                raise InputError(f"--grid {key}: --set gives it too")

    def checked(
        self, labels: Sequence[str], seed: int | None
    ) -> tuple[SceneConfig, dict[str, str]]:
        values = {
            axis.key: axis.values[label] for axis, label in zip(self._axes, labels, strict=True)
        }
        paths = {key: node for key, node in values.items() if self._is_path(key)}
        texts = {key: setting_text(node, key) for key, node in values.items() if key not in paths}
        overrides = parse_overrides(map("=".join, (self._fixed | texts).items()), self._catalog)
        with allowing_xacro():
            scenario = varied(self._file, self._roots, paths)
        self._complete(scenario, seed, list(filter(subsystem_named("behavior").has_setting, texts)))
        with contextlib.closing(Runtime(self._catalog, overrides, self._controllers)) as runtime:
            scenario.start(runtime)
            scene = runtime.require_scene()
            if not scene.schedule.slots:
                self.warnings[_NOTHING_DRIVES] = None
        for warning in scenario.warnings:
            if warning.startswith(f"{SOURCE}:"):
                raise InputError(warning.replace(", ignored", ""))
            self.warnings[warning] = None
        config = scenario.config
        settings = [overrides, config.flags, config.track_params, config.vehicle_params]
        for agent in config.agents:
            settings += [agent.track_params, agent.vehicle_params]
        self.models.update(one[_MODEL_KEY] for one in settings if _MODEL_KEY in one)
        return config, overrides

    def _is_path(self, key: str) -> bool:
        if is_setting(key, self._catalog):
            return False
        section = key.replace("[", ".").partition(".")[0]
        if section in ("radio", "perception", "traffic") and section != key:
            return False
        known = section_keys(file_model())
        return section in known or ("." not in key and bool(closest(key, known)))

    def _complete(self, scenario: Scenario, seed: int | None, behavior_keys: list[str]) -> None:
        if seed is not None:
            scenario.config = scenario.config._replace(seed=seed)
        if behavior := scenario.config.sections.get("behavior"):
            behavior = behavior._replace(attacks=(*behavior.attacks, *self._attacks))
            scenario.config = scenario.config.with_section("behavior", behavior)
        elif needs := behavior_keys + ["--attack"] * len(self._attacks):
            raise InputError(f"{needs[0]}: the scenario has no behavior services")


@contextlib.contextmanager
def _blamed(name: str) -> Iterator[None]:
    """Users' code runs here. What it prints must not mix with our own output."""
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    except Exception as error:
        message = describe(error).replace(f"{SOURCE}:1: ", "")
        raise InputError(f"at {name}: {message}" if name else message) from None


def _name(axes: Sequence[Axis], labels: Sequence[str]) -> str:
    return ", ".join(f"{axis.key}={label}" for axis, label in zip(axes, labels, strict=True))
