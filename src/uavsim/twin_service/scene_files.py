"""Files that map the twin protocol's scene names to tracks, spawn points and GPS anchors."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from uavsim.errors import InputError, quoted
from uavsim.files.document import Node, read_document, validated
from uavsim.geometry.pose import Pose
from uavsim.params import FARTHEST_M, did_you_mean
from uavsim.paths import home_dir
from uavsim.scenario.format.includes import find_scenario
from uavsim.sim.config import AgentConfig, SceneConfig
from uavsim.twin.geodesy import Anchor
from uavsim.twin.lesson.practice_ground import practice_ground
from uavsim.twin.scenes import BUILT_IN_SCENES, SceneEntry, plain_name, spawn_point

MOST_SCENES = 256


class _Section(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, extra="forbid", allow_inf_nan=False, str_strip_whitespace=True
    )


class _SpawnPoint(_Section):
    x: float = Field(ge=-FARTHEST_M, le=FARTHEST_M)
    z: float = Field(ge=-FARTHEST_M, le=FARTHEST_M)
    yaw_deg: float = Field(0.0, ge=-3600, le=3600)

    @property
    def pose(self) -> Pose:
        return spawn_point(self.x, self.z, self.yaw_deg)


class _Anchor(_Section):
    lat: float = Field(ge=-90, le=90)
    lng: float = Field(ge=-180, le=180)
    alt: float = Field(0.0, ge=-1e4, le=1e4)


class _Scene(_Section):
    track: str = ""
    scenario: str = ""
    practice_ground: _SpawnPoint | None = None
    spawn_points: dict[str, _SpawnPoint] = {}
    anchor: _Anchor | None = None


class _File(_Section):
    version: Literal["1"] = "1"
    scenes: dict[str, _Scene] = {}


def load_scenes(file: Path | None = None) -> dict[str, SceneEntry]:
    """The shipped scenes, and over them those of `file` or else of the user's usual file."""
    usual = home_dir() / "twin" / "scenes.yaml"
    added = _read(file.expanduser()) if file else _read(usual) if usual.exists() else {}
    replaced = set(map(plain_name, added))
    kept = {name: one for name, one in BUILT_IN_SCENES.items() if plain_name(name) not in replaced}
    return kept | added


def _read(file: Path) -> dict[str, SceneEntry]:
    root, entries = read_document(file), {}
    if not isinstance(root.value, dict):
        raise root.error("should be a mapping, with the key `scenes:`")
    scenes = validated(_File, root).scenes
    if len(scenes) > MOST_SCENES:
        raise root.error(f"has {len(scenes)} scenes; the limit is {MOST_SCENES}")
    _check_names(root.at(["scenes"]))
    for name, scene in scenes.items():
        node = root.at(["scenes", name])
        _check_names(node.at(["spawnPoints"]))
        start = {"SpawnPoint_A": scene.practice_ground} if scene.practice_ground else {}
        if not (points := {point: at.pose for point, at in (scene.spawn_points or start).items()}):
            raise node.error("spawnPoints: should have at least one entry")
        anchor = Anchor(on.lat, on.lng, on.alt) if (on := scene.anchor) else None
        entries[name] = SceneEntry(_world(scene, node), points, anchor)
    return entries


def _check_names(node: Node) -> None:
    seen = set()
    for name, child in node.value.items() if isinstance(node.value, dict) else ():
        if child.value is None:
            raise child.error(f"{quoted(name)}: is empty; indent what belongs to it")
        if not name or plain_name(name) in seen:
            raise child.error(f"{quoted(name)}: a name should differ from others in more than case")
        seen.add(plain_name(name))


def _world(scene: _Scene, node: Node) -> SceneConfig:
    if sum(map(bool, (scene.track, scene.scenario, scene.practice_ground))) != 1:
        raise node.error("a scene should have either `track` or `scenario`, or `practiceGround`")
    if scene.practice_ground:
        return practice_ground(scene.practice_ground.pose)
    # The simulator more than doubles the size of `twin_link`, so only a user's scene loads it.
    from uavsim.plugins.loading import installed_catalog
    from uavsim.scenario.format.loader import load_scenario
    from uavsim.scenario.runtime.plan import ScenePlan
    from uavsim.sim.settings import Flags

    if scene.track:
        if scene.track not in (known := installed_catalog().tracks):
            hint = did_you_mean(scene.track, known) or f" There are {', '.join(known)}."
            raise node.at(["track"]).error(f"track: {quoted(scene.track)} is unknown.{hint}")
        return SceneConfig(track_id=scene.track)
    try:
        path = find_scenario(scene.scenario.replace("\\", "/"), node.file.parent)
        config = load_scenario(str(path)).config
        has_traffic = config.sections and ScenePlan(config, installed_catalog(), {}).pool
        is_a_ground = config.track_params.get("world.lines")  # for lessons, and for the twin alone
        if config.agents or has_traffic or is_a_ground or Flags.parse(config.flags).allow_empty:
            return config
    except InputError as error:
        raise node.at(["scenario"]).error(f"scenario: {error}") from None
    return config._replace(agents=(AgentConfig("ego"),))  # which it would have had without the twin
