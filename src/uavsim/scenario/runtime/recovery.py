"""A runtime that another process can take the place of."""

import logging
import threading
from pathlib import Path
from typing import Any, NamedTuple

from uavsim.errors import UavsimError
from uavsim.files.checkpoint import Checkpoint
from uavsim.scenario.runtime.context import RemoteTransport
from uavsim.scenario.runtime.core import Runtime
from uavsim.scenario.runtime.subsystem import config_from_json, config_to_json
from uavsim.sim.catalog import Catalog
from uavsim.sim.config import Settings
from uavsim.sim.records import TICKS_PER_S

_log = logging.getLogger(__name__)


class SceneCheckpoint(NamedTuple):
    config: dict[str, Any] | None
    overrides: dict[str, str]
    file: str


class RuntimeCheckpoint(NamedTuple):
    emergency_stop: bool
    playing: bool
    is_stopped: bool
    time_scale: float
    episode: int
    clock_limit_ticks: int  # nobody has been told a later time
    automation_held: bool = False


class RecoverableRuntime(Runtime):
    """It notes each change before anyone can hear of it."""

    def __init__(
        self, catalog: Catalog, overrides: Settings, first_episode: int, folder: str
    ) -> None:
        self._loaded = Checkpoint(folder, "scene", SceneCheckpoint)
        self._standing = Checkpoint(folder, "runtime", RuntimeCheckpoint)
        self._clock_limit_ticks = 0
        self._noted: object = None
        self._is_noting = False
        self._last: RuntimeCheckpoint | None = None
        self._writing = threading.Lock()
        super().__init__(
            catalog, overrides, transport=RemoteTransport(), first_episode=first_episode
        )

    def recover(self, now_s: float) -> bool:
        """Begin the last scene of an earlier process again. False if there was none before."""
        if (standing := self._standing.read()) is None:
            return False
        if standing.emergency_stop or standing.automation_held:
            self.latch(True)
            self.latch(standing.emergency_stop)
        self._earlier_ticks = standing.clock_limit_ticks + 1
        self._first_episode = max(self._first_episode, standing.episode + 1)
        if (loaded := self._loaded.read()) and loaded.config:
            try:
                config = config_from_json(loaded.config)
                self._adopt(self._build(config, loaded.overrides))
            except (UavsimError, ValueError) as error:
                _log.error("the last scene cannot be loaded again: %s", error)
                return True
            self._asked, self.file = config, Path(loaded.file) if loaded.file else None
            self.is_stopped = standing.is_stopped
            self.require_scene().time_scale = standing.time_scale
            if standing.playing:
                self.unpause(now_s)
        return True

    def start_noting(self) -> None:
        """Not before, or a second kill during the start would find half a state."""
        self._is_noting = True
        self._note()

    @property
    def clock_ticks(self) -> int:
        """Whatever is published is stamped with this, so all other changes are noted here."""
        self._note()
        return super().clock_ticks

    def signal_stop(self, emergency_stop: bool) -> None:
        with self._writing:
            super().signal_stop(emergency_stop)
            if self._last:
                self._standing.write(
                    self._last._replace(
                        emergency_stop=emergency_stop, automation_held=self.automation_held
                    )
                )

    def pause(self) -> None:
        super().pause()
        self._note()

    def _note(self) -> None:
        if not self._is_noting:
            return
        scene = self.scene
        episode, time_scale = (scene.episode, scene.time_scale) if scene else (0, 1.0)
        usual_time_scale = self.player.usual_time_scale(scene) if scene else 1.0
        if (ticks := super().clock_ticks) >= self._clock_limit_ticks:
            self._clock_limit_ticks = ticks + round(TICKS_PER_S * max(time_scale, 1.0))
        with self._writing:
            self._last = RuntimeCheckpoint(
                self.emergency_stop,
                self.playing,
                self.is_stopped,
                usual_time_scale,
                episode,
                self._clock_limit_ticks,
                self.automation_held,
            )
            self._standing.write(self._last)
        # A reset reads the clock before it has set all of these.
        if (loaded := (episode, id(self._asked), self.file)) != self._noted:
            self._noted = loaded
            self._loaded.write(
                SceneCheckpoint(
                    config_to_json(self._asked or scene.config),
                    dict(scene.overrides),
                    str(self.file or ""),
                )
                if scene
                else SceneCheckpoint(None, {}, "")
            )
