"""The simulator as its front ends see it: reset, step, play, pause and the emergency stop.

It reads no clock: callers pass the steady time in. Whatever runs the world is a generator that
yields the questions for other processes, so the caller decides whether to wait for them.
Only `signal_stop` and `status` may be called from another thread.
"""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path

from uavsim.errors import EpisodeEndedError, InputError, NoSceneError
from uavsim.geometry.pose import Twist
from uavsim.scenario.controller import ControllerFactory
from uavsim.scenario.runtime import spawning
from uavsim.scenario.runtime.arbiter import CMD_VEL, LAPSE_S, OPERATOR, is_automation
from uavsim.scenario.runtime.context import Hosting, LocalTransport, Transport
from uavsim.scenario.runtime.plan import FASTEST_TIME_SCALE, ScenePlan
from uavsim.scenario.runtime.scene import Scene
from uavsim.scenario.runtime.scheduler import Run
from uavsim.scenario.runtime.snapshots import load_scene, save_scene
from uavsim.scenario.runtime.solids import repeat_solids
from uavsim.scenario.runtime.trace_player import TracePlayer
from uavsim.scenario.runtime.trace_recorder import TraceRecorders
from uavsim.scenario.runtime.velocity_streams import VelocityStreams
from uavsim.scenario.runtime.world_state import scenery_of, world_state_of
from uavsim.sim.catalog import Catalog
from uavsim.sim.command import Command, Order
from uavsim.sim.config import NO_SETTINGS, SceneConfig, Settings
from uavsim.sim.mirror import Mirror
from uavsim.sim.records import TICKS_PER_S
from uavsim.sim.reports import Frame, Status, StepReport
from uavsim.sim.scenery import Scenery, WorldState
from uavsim.sim.setup.blueprint import Blueprint
from uavsim.sim.tracks.custom import CUSTOM

PLAY_PERIOD_S = 0.01
_LONGEST_BACKLOG_S = 0.1  # a machine that falls further behind runs slow instead of leaping
_VEHICLE_TICKS_A_SLICE = 1000  # keeps the runtime responsive at any timeScale
_NOTHING = SceneConfig(track_id=CUSTOM.id, flags={"agents.allow_empty": "true"})


class Runtime:
    """Holds one scene at a time, with the clock and the emergency stop that outlast it."""

    def __init__(
        self,
        catalog: Catalog | None = None,
        overrides: Settings = NO_SETTINGS,
        controllers: Mapping[str, ControllerFactory] | None = None,
        *,
        transport: Transport | None = None,
        first_episode: int = 1,
    ) -> None:
        """`overrides` win over every reset. By default all responders run in this process."""
        self.catalog = catalog or Catalog()
        self.scene: Scene | None = None
        self.playing = False
        self.emergency_stop = False
        self.is_stopped = False  # at the very start, as `simulation_interfaces` means it
        self.file: Path | None = None  # the scene's scenario, if it came from one
        self.player, self.recorders = TracePlayer(self), TraceRecorders(self)
        self._overrides = overrides
        self._hosting = Hosting(transport or LocalTransport(), controllers or {})
        self._first_episode = first_episode
        self._frame_numbers = itertools.count(1)
        self._earlier_ticks = 0
        self._asked: SceneConfig | None = None  # the scene's config before it was settled
        self._played_until_s = 0.0
        self._owed_ticks = 0.0
        # Counts, not flags, so that no stop from another thread is lost between a test and a write.
        self._stops = self._heeded_stops = self._released_stops = 0
        self._streams = VelocityStreams()

    @property
    def automation_held(self) -> bool:
        """From an emergency stop until the first Play or step after it is cleared."""
        return self._stops != self._released_stops

    @property
    def clock_ticks(self) -> int:
        """Simulation time over all episodes. Only `rewind_clock` takes it back."""
        return self._earlier_ticks + (self.scene.tick if self.scene else 0)

    def require_scene(self) -> Scene:
        if self.scene is None:
            raise NoSceneError("Active vehicle is not initialized. Send a reset first.")
        self.heed_stop()
        return self.scene

    def check(self, config: SceneConfig) -> Blueprint:
        """Find the errors of a config that need no scene."""
        return ScenePlan(config, self.catalog, self._overrides).blueprint

    def reset(self, config: SceneConfig, file: Path | None = None) -> StepReport:
        """Replace the scene, paused. If anything fails, the old one goes on as it was."""
        report = self._adopt(self._build(config, self._overrides))
        self._asked, self.file = config, file
        return report

    def restart(self, seed: int | None = None, *, same_agents: bool = False) -> StepReport:
        """With `same_agents`, what was spawned goes back to its spawn and the deleted stay away."""
        old = self.require_scene()
        config = self._asked or old.config
        config = config if seed is None else config._replace(seed=seed)
        scene = self._build(config, old.overrides)
        if same_agents:
            try:
                spawning.repeat_changes(scene, self.catalog, old.deleted, old.spawned.values())
                spawning.check_spawned_starts(scene)
                repeat_solids(scene, (solid for solid, _ in old.solids.values()), at_start=True)
            except Exception:
                scene.close()
                raise
            scene.labels = old.labels
        report = self._adopt(scene)
        self._asked = config
        return report

    def empty(self) -> None:
        """An episode with nothing in it, in which whoever follows the scene lets go of the last."""
        self._adopt(self._build(_NOTHING, NO_SETTINGS))

    def unload(self) -> None:
        """Be without a scene. Episodes and the clock count on from here."""
        self._first_episode = self.require_scene().episode + 1
        self._earlier_ticks = self.clock_ticks + 1
        self.close()
        self.scene, self.playing, self._asked, self.file = None, False, None, None

    def mark_at_start(self) -> None:
        """After a reset: be as if just started."""
        self.rewind_clock()
        self.is_stopped = True

    def rewind_clock(self) -> None:
        self._earlier_ticks -= self.clock_ticks

    def delete(self, index: int) -> None:
        """The clock goes on evenly, also if it then follows an agent in another world."""
        scene, clock_ticks = self.require_scene(), self.clock_ticks
        spawning.delete(scene, index)
        self._earlier_ticks = clock_ticks - scene.tick

    def snapshot(self) -> bytes:
        return save_scene(self.require_scene())

    def restore(self, snapshot: bytes) -> StepReport:
        """Like a reset, but to where a snapshot was taken, with the overrides that it had."""
        report = self._adopt(load_scene(snapshot, self.catalog, self._build))
        self._asked = self.file = None
        return report

    def _build(self, config: SceneConfig, overrides: Settings) -> Scene:
        episode = self.scene.episode + 1 if self.scene else self._first_episode
        return Scene(
            ScenePlan(config, self.catalog, overrides), episode, self._hosting, self._frame_numbers
        )

    def _adopt(self, scene: Scene) -> StepReport:
        self._pass_stop_to(scene)
        report = scene.report(unknown=[unknown.key for unknown in scene.blueprint.unknown_keys])
        scene.hooks = self.player, self.recorders
        # One tick between episodes, so that no two poses of a vehicle share a time stamp.
        self._earlier_ticks = self.clock_ticks + (self.scene is not None) - scene.tick
        self.close()
        self.scene, self.playing, self.is_stopped = scene, False, False
        return report

    def close(self) -> None:
        """End the episode: its participants are closed."""
        if self.scene:
            self.scene.close()

    def step(self, orders: Sequence[Order], now_s: float, episode: int = 0) -> Run[StepReport]:
        """Unless `episode` is 0, the step is refused in any other."""
        scene = self.require_scene()
        if episode and episode != scene.episode:
            raise EpisodeEndedError(
                f"Episode {episode} is over: the scene was reset since, and is now episode "
                f"{scene.episode}. Nothing moved."
            )
        run = scene.step(orders)
        self._release_automation()
        self.playing = self.is_stopped = False
        scene.arbiters.expire(now_s)
        return run

    def run_ticks(self, ticks: int, now_s: float) -> Run[None]:
        """What playing would do in that time."""
        scene = self.require_scene()
        self._release_automation()
        _release_steps(scene)
        scene.arbiters.expire(now_s)
        return scene.advance(ticks)

    def observe(self, agent_id: str = "") -> StepReport:
        """Look without touching: no command, no time, no reward."""
        scene = self.require_scene()
        index = scene.find(agent_id)
        return scene.report([index] if scene.agents else [])

    def scenery(self) -> Scenery:
        return scenery_of(self.require_scene())

    def world_state(self, agent_id: str = "") -> WorldState:
        return world_state_of(self.scene, agent_id, self.playing, self.emergency_stop)

    def set_time_scale(self, time_scale: float) -> None:
        """How fast this episode plays. The length of a step stays."""
        scene = self.require_scene()
        if not 0 < time_scale <= FASTEST_TIME_SCALE:
            raise InputError(f"The speed should be above 0 and at most {FASTEST_TIME_SCALE:g}.")
        if time_scale != 1 and (reason := scene.real_time_reason):
            raise InputError(f"The speed should be 1, since {reason}.")
        scene.time_scale = time_scale

    def play(self, now_s: float) -> None:
        self.unpause(now_s)
        self._release_automation()

    def unpause(self, now_s: float) -> None:
        """Let time run for a person's own command. Automation that is held stays so."""
        scene = self.require_scene()
        if self.playing:
            return
        _release_steps(scene)
        self.playing, self._played_until_s, self._owed_ticks = True, now_s, 0.0
        self.is_stopped = False

    def pause(self) -> None:
        self.playing = False

    def latch(self, emergency_stop: bool) -> None:
        self.signal_stop(emergency_stop)
        self.heed_stop()

    def signal_stop(self, emergency_stop: bool) -> None:
        """Engage or clear the emergency stop, however busy the runtime's own thread is."""
        self.emergency_stop = emergency_stop
        self._stops += emergency_stop

    def heed_stop(self) -> None:
        """Let the scene have what was signalled, also a stop that is cleared already."""
        stops, heeded = self._stops, self._heeded_stops
        self._heeded_stops = stops
        if scene := self.scene:
            if stops != heeded:
                scene.participants.latch(True)
            self._pass_stop_to(scene)

    def _pass_stop_to(self, scene: Scene) -> None:
        if (emergency_stop := self.emergency_stop) != scene.arbiters.is_latched:
            scene.participants.latch(emergency_stop)
        if (is_held := emergency_stop or self.automation_held) != scene.is_held:
            scene.participants.hold(is_held)

    def _release_automation(self) -> None:
        stops = self._stops
        if not self.emergency_stop:
            self._released_stops = stops
        self.heed_stop()

    def drive_by_cmd_vel(self, agent_id: str, twist: Twist, now_s: float) -> bool:
        """A person's or an outside node's velocity. It lapses unless it is renewed.

        False if it was dropped: what kept coming through a stop is held like automation.
        """
        scene = self.require_scene()
        index = scene.find(agent_id)
        row = scene.simulation.encode(index, Command(twist=twist))
        stops = None if self.emergency_stop else self._stops
        if not self._streams.is_fresh(agent_id, twist, now_s, stops) and self.automation_held:
            return False
        scene.take_over(index)
        scene.arbiters.offer(index, CMD_VEL, row, now_s + LAPSE_S)
        return True

    def drive_by_operator(self, order: Order, now_s: float) -> None:
        """The same from an operator, as any command."""
        scene, index = self.find_agent(order.agent_id, order.vehicle_id)
        row = scene.simulation.encode(index, order.command)
        scene.take_over(index)
        scene.arbiters.offer(index, OPERATOR, row, now_s + LAPSE_S)

    def take_over(self, agent_id: str) -> None:
        """Keep a vehicle from the automation that has it now, until `hand_back`."""
        scene, index = self.find_agent(agent_id)
        scene.take_over(index)
        is_driven = any(map(is_automation, scene.arbiters[index].inputs()))
        if is_driven or index in scene.schedule.driven_agents:
            scene.arbiters.set_taken(index, True)

    def hand_back(self, agent_id: str) -> None:
        scene, index = self.find_agent(agent_id)
        scene.arbiters.set_taken(index, False)

    def set_accessories(self, order: Order) -> None:
        scene, index = self.find_agent(order.agent_id, order.vehicle_id)
        scene.arbiters.set_accessories(index, order.command.extensions)

    def mirror(self, agent_id: str, mirror: Mirror) -> None:
        """Pose a twin, at once, whether the world plays or not."""
        scene, index = self.find_agent(agent_id)
        scene.simulation.mirror(index, mirror)

    def look(
        self,
        agent_id: str,
        mode: str,
        width: int,
        height: int,
        vertical_fov_deg: float | None = None,
    ) -> Frame:
        scene, index = self.find_agent(agent_id)
        return scene.observer.perception.look(index, mode, width, height, vertical_fov_deg)

    def find_agent(self, agent_id: str, vehicle_id: str = "") -> tuple[Scene, int]:
        """The scene, and the number of the addressed agent in it."""
        scene = self.require_scene()
        if not scene.agents:
            raise InputError("The scene has no agent.")
        return scene, scene.find(agent_id, vehicle_id)

    def catch_up(self, now_s: float, fastest: float = FASTEST_TIME_SCALE) -> Run[None]:
        """Run a playing world up to the steady time `now_s`. Call it every `PLAY_PERIOD_S`."""
        if not (self.playing and (scene := self.scene)):
            return
        self.heed_stop()
        elapsed_s = min(now_s - self._played_until_s, _LONGEST_BACKLOG_S)
        self._played_until_s = now_s
        owed, self._owed_ticks = divmod(
            self._owed_ticks + elapsed_s * min(scene.time_scale, fastest) * TICKS_PER_S, 1
        )
        ticks = min(int(owed), max(10, _VEHICLE_TICKS_A_SLICE // max(1, len(scene.agents))))
        most = min((one.most_ticks_at_once or ticks for one in scene.participants), default=ticks)
        if ticks > most:
            self._owed_ticks = min(
                self._owed_ticks + ticks - most, _LONGEST_BACKLOG_S * TICKS_PER_S
            )
            ticks = most
        ends = scene.last_tick is not None and scene.tick < scene.last_tick <= scene.tick + ticks
        if ends and scene.last_tick:
            ticks = scene.last_tick - scene.tick
        scene.arbiters.expire(now_s)
        yield from scene.advance(ticks)
        if ends:
            self.playing = False

    def status(self) -> Status:
        catalog = self.catalog
        status = Status(
            len(catalog.vehicles),
            len(catalog.tracks),
            self.playing,
            self.emergency_stop,
            plugin_count=len(catalog.plugins),
            broken_plugins=catalog.broken,
            automation_held=self.automation_held,
        )
        if not (scene := self.scene):
            return status
        # The runtime's own thread may be deleting an agent, and its world, at this very moment.
        tick = scene.simulation.state.worlds["tick"].take(scene.primary_world, mode="clip")
        everyone, taken = scene.agents, scene.arbiters.taken
        agents = [everyone[index] for index in scene.listed() if index < len(everyone)]
        return status._replace(
            episode=scene.episode,
            tick=int(tick),
            track_id=scene.blueprint.track.id,
            primary=scene.primary,
            agent_ids=tuple(agent.agent_id for agent in agents),
            vehicle_ids=tuple(agent.vehicle.id for agent in agents),
            taken_ids=tuple(one.agent_id for one in agents if one.index in taken),
            last_tick=scene.last_tick or 0,
        )


def _release_steps(scene: Scene) -> None:
    """A step's command holds from step to step, but nobody renews it in real time."""
    for index in scene.listed():
        scene.offer_step(index, None)
