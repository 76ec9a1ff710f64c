"""Replaying command traces on their ticks, and measuring where the vehicles end."""

import math
from collections import deque
from collections.abc import Collection, Sequence
from typing import Protocol

from uavsim.errors import InputError
from uavsim.geometry.pose import Pose
from uavsim.scenario.runtime import spawning
from uavsim.scenario.runtime.arbiter import CMD_VEL, OPERATOR, CommandSource, Rank
from uavsim.scenario.runtime.plan import FASTEST_TIME_SCALE
from uavsim.scenario.runtime.scene import Scene
from uavsim.scenario.runtime.schedule import Row, Slot
from uavsim.sim import traces
from uavsim.sim.command import STOP
from uavsim.sim.reports import pose_of
from uavsim.sim.traces import AUTOPILOT_STARTED, LATCHED, CommandTrace, ReplayRequest, ReplayStatus

REPLAY = CommandSource(Rank.MANUAL, -1, "replay")  # a person's driving, below any live person's
SCENE_RESET, TAKEN_OVER = "the scene was reset", "a person took over"
_STOPPED_OR_LAPSED = "an emergency stop came, or its operator fell silent"
REPLAY_LAPSE_S = 5.0  # without a request about it, as when the operator's server has died
_MOST_KEPT = 64  # ended replays whose status can still be asked for


class Playable(Protocol):
    """What replaying and recording need of the runtime."""

    scene: Scene | None
    playing: bool
    emergency_stop: bool

    def require_scene(self) -> Scene: ...

    def set_time_scale(self, time_scale: float) -> None: ...

    def pause(self) -> None: ...


class _Vehicle:
    """One agent's part of a replay."""

    def __init__(self, scene: Scene, own: Sequence[CommandTrace], now_s: float) -> None:
        self._lapses_at_s = now_s + REPLAY_LAPSE_S
        self._scene, self.agent_id = scene, own[0].agent_id
        self._traces, self._row = deque((trace, trace.table()) for trace in own), 0
        self._first_tick = scene.simulation.tick_of(scene.find(self.agent_id))
        self.start_offset_m, _ = self._offset_from(own[0].start_pose)
        self.end_offset = (0.0, 0.0)

    @property
    def index(self) -> int:
        return self._scene.index_of[self.agent_id]

    @property
    def elapsed_ticks(self) -> int:
        return self._scene.simulation.tick_of(self.index) - self._first_tick

    def _offset_from(self, pose: Pose) -> tuple[float, float]:
        return traces.offset_between(pose_of(self._scene.simulation.state.bodies[self.index]), pose)

    def hold(self) -> None:
        self._offer(self._scene.simulation.encode(self.index, STOP))

    def renew(self, now_s: float) -> None:
        self._lapses_at_s = now_s + REPLAY_LAPSE_S
        if not self.hindrance():
            self._offer(self._scene.arbiters[self.index].inputs()[REPLAY])

    def _offer(self, row: Row) -> None:
        self._scene.arbiters.offer(self.index, REPLAY, row, self._lapses_at_s)

    def hindrance(self) -> str:
        """Why it may not go on, if so."""
        scene = self._scene
        if self.agent_id not in scene.index_of:
            return f"{self.agent_id} was deleted"
        if REPLAY not in scene.arbiters[self.index].inputs():
            return LATCHED if scene.arbiters.is_latched else _STOPPED_OR_LAPSED
        if scene.arbiters[self.index].outranks(REPLAY):
            return TAKEN_OVER
        is_started = any(slot.agent == self.index for slot in _started_by_hand(scene))
        return AUTOPILOT_STARTED if is_started else ""

    def obey(self) -> float:
        """Does what is due, and returns the ticks until more is. Infinity is its end."""
        simulation, index, now = self._scene.simulation, self.index, self.elapsed_ticks
        while self._traces:
            trace, table = self._traces[0]
            while self._row < len(table) and table[self._row, traces.TICK] <= now:
                row, self._row = table[self._row].tolist(), self._row + 1
                command = simulation.encode(index, traces.command_of(row, trace.channels))
                if row[traces.HALTS]:
                    simulation.halt(index)
                self._offer(command)
            if now < trace.end_tick:
                has_more = self._row < len(table)
                due = math.ceil(table[self._row, traces.TICK]) if has_more else trace.end_tick
                return due - now
            self._end_trace()
        return math.inf

    def _end_trace(self) -> None:
        trace, _ = self._traces.popleft()
        self._row, self.end_offset = 0, self._offset_from(trace.end_pose)
        self.hold()
        if not traces.is_same_place(*self.end_offset):
            self._traces.clear()  # the teleport would hide that it went astray
        elif self._traces:
            spawning.teleport(
                self._scene, self.index, self._traces[0][0].start_pose, (0.0, 0.0, 0.0)
            )


class TracePlayer:
    """A replay is in ticks, so neither the world's speed nor a busy machine changes its path.

    The last one to end leaves the world's speed as it was. If it ran to its end and the world had
    been paused, it pauses it again on that very tick.
    """

    def __init__(self, runtime: Playable) -> None:
        self._runtime = runtime
        self._scene: Scene | None = None
        self._running: dict[str, list[_Vehicle]] = {}
        self._statuses: dict[str, ReplayStatus] = {}
        self._speed = self._own_time_scale = self._time_scale = 1.0
        self._was_paused = False
        self._earlier_slots: set[Slot] = set()

    def usual_time_scale(self, scene: Scene) -> float:
        """The scene's speed without that of a replay."""
        is_ours = scene is self._scene and scene.time_scale == self._time_scale
        return self._own_time_scale if is_ours else scene.time_scale

    def answer(self, request: ReplayRequest, now_s: float) -> ReplayStatus:
        is_playing = self._runtime.playing
        if not is_playing or self._scene is not self._runtime.scene:
            self._update()  # else the next move does, which can also stop on the last tick
        if request.traces:
            self._start(request, now_s)
        elif request.stop_reason and request.replay_id in self._running:
            self._end(request.replay_id, request.stop_reason)
        for vehicle in self._running.get(request.replay_id, ()):
            vehicle.renew(now_s)
        status = self._statuses.get(request.replay_id, ReplayStatus(False, stop_reason=SCENE_RESET))
        scene = self._scene
        is_over = scene and scene.tick == scene.last_tick and not is_playing
        if status.is_running and status.elapsed_ticks and is_over:
            self._end(request.replay_id, "the scenario's duration is over")
            return self._statuses[request.replay_id]
        return status

    def before_move(self, worlds: Sequence[int], most_ticks: int) -> int:
        was_playing = self._runtime.playing
        ticks = self._update(worlds)
        return 0 if was_playing and not self._runtime.playing else int(min(ticks, most_ticks))

    def after_move(self) -> None:
        pass

    def _start(self, request: ReplayRequest, now_s: float) -> None:
        runtime, scene = self._runtime, self._runtime.require_scene()
        if runtime.emergency_stop:
            raise InputError("The emergency stop is engaged; clear it first.")
        if not scene.agents:
            raise InputError("The scene has no agent.")
        by_agent: dict[str, list[CommandTrace]] = {}
        for trace in request.traces:
            agent_id = scene.agents[scene.find(trace.agent_id)].agent_id
            by_agent.setdefault(agent_id, []).append(trace._replace(agent_id=agent_id))
        vehicles = [_Vehicle(scene, own, now_s) for own in by_agent.values()]
        replaced = [
            replay_id
            for replay_id, others in self._running.items()
            if replay_id == request.replay_id or any(one.agent_id in by_agent for one in others)
        ]
        if len(replaced) < len(self._running) and request.speed != self._speed:
            raise InputError(f"Another replay runs in this world at the speed {self._speed:g}.")
        if request.speed != 1 and (reason := scene.real_time_reason):
            raise InputError(f"The speed should be 1, since {reason}.")
        for replay_id in replaced:
            self._end(replay_id, "another replay replaced it")
        if not self._running:
            self._own_time_scale = scene.time_scale
            if request.speed != 1:
                runtime.set_time_scale(min(scene.time_scale * request.speed, FASTEST_TIME_SCALE))
            self._scene, self._speed, self._time_scale = scene, request.speed, scene.time_scale
            self._was_paused = not runtime.playing
            self._earlier_slots = _started_by_hand(scene)
        for vehicle in vehicles:
            scene.take_over(vehicle.index, TAKEN_OVER)
            for source in (OPERATOR, CMD_VEL):
                scene.arbiters.offer(vehicle.index, source, None)
            vehicle.hold()
        ended = [replay_id for replay_id in self._statuses if replay_id not in self._running]
        for replay_id in ended[:-_MOST_KEPT]:
            del self._statuses[replay_id]
        self._running[request.replay_id] = vehicles
        self._statuses[request.replay_id] = ReplayStatus(True, 0, scene.time_scale)

    def _update(self, worlds: Collection[int] = ()) -> float:
        """Returns how many ticks `worlds` may run before more is due."""
        quiet_ticks, scene = math.inf, self._scene
        for replay_id, vehicles in list(self._running.items()):
            if scene is None or scene is not self._runtime.scene:
                self._end(replay_id, SCENE_RESET)
                continue
            try:
                reason = next(filter(None, (vehicle.hindrance() for vehicle in vehicles)), "")
                waits = [] if reason else [(vehicle.obey(), vehicle) for vehicle in vehicles]
            except InputError as error:
                reason, waits = str(error), []
            if waits:
                elapsed_ticks = max(vehicle.elapsed_ticks for vehicle in vehicles)
                self._statuses[replay_id] = ReplayStatus(True, elapsed_ticks, scene.time_scale)
            if all(ticks == math.inf for ticks, _ in waits):
                self._end(replay_id, reason)
            for ticks, vehicle in waits:
                if scene.simulation.state.world_of[vehicle.index] in worlds:
                    quiet_ticks = min(quiet_ticks, ticks)
        return quiet_ticks

    def _end(self, replay_id: str, reason: str) -> None:
        vehicles, scene = self._running.pop(replay_id), self._scene
        worst = max(vehicles, key=lambda v: (not traces.is_same_place(*v.end_offset), v.end_offset))
        _, elapsed_ticks, time_scale, *_ = self._statuses[replay_id]
        offsets = worst.start_offset_m, *worst.end_offset
        self._statuses[replay_id] = ReplayStatus(
            False, elapsed_ticks, time_scale, reason, worst.agent_id, *offsets
        )
        if not self._running:
            self._scene = None
        if scene is None or scene is not self._runtime.scene:
            return
        for vehicle in vehicles:
            if vehicle.agent_id in scene.index_of:
                scene.arbiters.offer(vehicle.index, REPLAY, None)
        if self._running:
            return
        if scene.time_scale == self._time_scale:
            scene.time_scale = self._own_time_scale
        if self._was_paused and not reason and _started_by_hand(scene) <= self._earlier_slots:
            self._runtime.pause()


def _started_by_hand(scene: Scene) -> set[Slot]:
    """Automation that somebody starts during a replay needs the world to play on."""
    return {slot for slot in scene.schedule.slots if slot.is_started_by_hand}
