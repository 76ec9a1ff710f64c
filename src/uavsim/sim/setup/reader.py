"""Reading groups of settings for many agents, in time that does not grow with the scene's text."""

from collections import ChainMap
from typing import TypeVar, cast

from uavsim.params import Params
from uavsim.sim.config import NO_SETTINGS, Settings

Group = TypeVar("Group", bound=Params)


class Reader:
    """An agent's settings win over the scene's, and `overrides` over both.

    A group is always read against the same scene. Agents that say the same share one object.
    """

    def __init__(self, overrides: Settings) -> None:
        self._overrides = overrides
        self._read: dict[tuple[type[Params], frozenset[tuple[str, str]]], Params] = {}

    def texts(self, scene: Settings, own: Settings) -> Settings:
        return ChainMap(self._overrides, own, scene)  # type: ignore[arg-type]

    def read(
        self,
        group: type[Group],
        scene: Settings,
        own: Settings = NO_SETTINGS,
        index: int | None = None,
    ) -> Group:
        keys = (group.known_keys() & own.keys()) - self._overrides.keys()
        changes = {key: own[key] for key in keys if own[key] != scene.get(key)}
        name = (group, frozenset(changes.items()))
        if name not in self._read:
            self._read[name] = self._parse(group, scene, changes, index)
        return cast(Group, self._read[name])

    def _parse(
        self, group: type[Group], scene: Settings, changes: Settings, index: int | None
    ) -> Group:
        if not changes or _is_read_whole(group):
            texts = self.texts(scene, changes)
            given = {key: texts[key] for key in group.known_keys() if key in texts}
            return group.parse(given, index if changes else None)
        mine = group.parse(changes, index)
        names = (
            name for name, field in group.model_fields.items() if (field.alias or name) in changes
        )
        shared = self.read(group, scene)
        return shared.model_copy(update={name: getattr(mine, name) for name in names})


def _is_read_whole(group: type[Params]) -> bool:
    """Whether a key cannot be checked without the group's others."""
    checks = group.__pydantic_decorators__
    required = any(field.is_required() for field in group.model_fields.values())
    return bool(required or checks.model_validators or checks.field_validators)
