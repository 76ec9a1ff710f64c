"""Recording the commands that reach the vehicles, after the arbiters have chosen."""

import math
from collections.abc import Sequence

from uavsim.errors import InputError
from uavsim.scenario.runtime.arbiter import OPERATOR
from uavsim.scenario.runtime.scene import Scene
from uavsim.scenario.runtime.trace_player import Playable
from uavsim.sim.records import FIRST_CHANNEL, STEER, THROTTLE
from uavsim.sim.reports import pose_of
from uavsim.sim.setup.blueprint import MOST_AGENTS
from uavsim.sim.traces import CommandTrace, TraceReport, TraceRequest, pack_rows

MOST_READERS = 8
_ROWS_A_TRACE = 1000  # so that a trace fits a line of a log
_MOST_UNREAD_ROWS = 200_000  # the reader has gone
_AT_REST = 1e-3  # m/s and rad/s


class _OpenTrace:
    def __init__(self, scene: Scene, index: int) -> None:
        simulation, agent = scene.simulation, scene.agents[index]
        self._tick, self._pose = simulation.tick_of(index), pose_of(simulation.state.bodies[index])
        channels = tuple(channel.id for channel in agent.vehicle.channels)
        names = agent.agent_id, agent.vehicle.id, scene.blueprint.track.id, scene.episode
        self._head = CommandTrace(
            *names, self._tick, self._tick, self._pose, self._pose, channels, b""
        )
        self._command = b""
        self.rows: list[list[float]] = []

    def goes_on_in(self, scene: Scene, index: int) -> bool:
        """Not after a reset or a teleport, which no command explains."""
        now = scene.episode, pose_of(scene.simulation.state.bodies[index])
        return now == (self._head.episode, self._pose) and len(self.rows) < _ROWS_A_TRACE

    def note_command(self, scene: Scene, index: int, halts: bool) -> None:
        command = scene.simulation.commands[index, : FIRST_CHANNEL + len(self._head.channels)]
        if halts or command.tobytes() != self._command:
            self._command = command.tobytes()
            self.rows.append([self._tick, float(halts), *command.tolist()])

    def note_pose(self, scene: Scene, index: int) -> None:
        simulation = scene.simulation
        self._tick, self._pose = simulation.tick_of(index), pose_of(simulation.state.bodies[index])

    def closed(self) -> CommandTrace:
        rows = pack_rows(self.rows)
        return self._head._replace(end_tick=self._tick, end_pose=self._pose, rows=rows)


class _Recorder:
    """What one reader has asked for and not yet read."""

    def __init__(self) -> None:
        self.agent_ids: tuple[str, ...] = ()
        self.unread_rows = 0
        self._open: dict[str, _OpenTrace] = {}
        self._closed: list[CommandTrace] = []
        self._moving: dict[str, int] = {}
        self._delayed: dict[str, bytes] = {}  # latency's queue, as the last move left it

    def indices(self, scene: Scene) -> dict[str, int]:
        index_of = scene.index_of
        primary_id = scene.agents[scene.primary].agent_id if scene.agents else ""
        named = (agent_id or primary_id for agent_id in self.agent_ids)
        return {agent_id: index_of[agent_id] for agent_id in named if agent_id in index_of}

    def before_move(self, scene: Scene, worlds: Sequence[int]) -> None:
        world_of, queue = scene.simulation.state.world_of, scene.simulation.arrays()["queue"]
        self._moving = {key: n for key, n in self.indices(scene).items() if world_of[n] in worlds}
        for agent_id, index in self._moving.items():
            if (trace := self._open.get(agent_id)) and not trace.goes_on_in(scene, index):
                self._close(agent_id)
            if agent_id not in self._open:
                self._open[agent_id] = _OpenTrace(scene, index)
            delayed = queue[index].tobytes()  # between two moves only a halt changes it
            halts = self._delayed.get(agent_id, delayed) != delayed
            self._open[agent_id].note_command(scene, index, halts)

    def after_move(self, scene: Scene) -> None:
        queue = scene.simulation.arrays()["queue"]
        for agent_id, index in self._moving.items():
            self._open[agent_id].note_pose(scene, index)
            self._delayed[agent_id] = queue[index].tobytes()

    def take(self) -> tuple[CommandTrace, ...]:
        for agent_id in list(self._open):
            self._close(agent_id)
        traces, self._closed, self.unread_rows = tuple(self._closed), [], 0
        return traces

    def _close(self, agent_id: str) -> None:
        trace = self._open.pop(agent_id)
        self._closed.append(trace.closed())
        self.unread_rows += len(trace.rows)


class TraceRecorders:
    """A recorder for each reader. They last through resets."""

    def __init__(self, runtime: Playable) -> None:
        self._runtime = runtime
        self._recorders: dict[str, _Recorder] = {}  # the one read longest ago first

    def read(self, request: TraceRequest) -> TraceReport:
        """The traces since this reader last asked. Its agents are recorded from now on."""
        if len(request.agent_ids) > MOST_AGENTS:
            raise InputError(f"At most {MOST_AGENTS} agents can be recorded.")
        recorder = self._recorders.pop(request.reader, None) or _Recorder()
        recorder.agent_ids = request.agent_ids
        if request.agent_ids:
            self._recorders[request.reader] = recorder
        if len(self._recorders) > MOST_READERS:
            del self._recorders[next(iter(self._recorders))]
        scene = self._runtime.scene if self._runtime.playing else None
        coasting = scene and any(_coasts(scene, n) for n in recorder.indices(scene).values())
        return TraceReport(recorder.take(), bool(coasting))

    def before_move(self, worlds: Sequence[int], most_ticks: int) -> int:
        for reader, recorder in list(self._recorders.items()) if most_ticks else ():
            if recorder.unread_rows > _MOST_UNREAD_ROWS:
                del self._recorders[reader]
            else:
                recorder.before_move(self._runtime.require_scene(), worlds)
        return most_ticks

    def after_move(self) -> None:
        for recorder in self._recorders.values():
            recorder.after_move(self._runtime.require_scene())


def _coasts(scene: Scene, index: int) -> bool:
    """An operator's command lapses by itself, so it counts too."""
    arbiter = scene.arbiters[index]
    source, row = arbiter.choice()
    is_moving = math.hypot(*scene.simulation.motions[index].tolist()) > _AT_REST
    if source == OPERATOR.name and row:
        return is_moving or bool(row[THROTTLE] or row[STEER])
    return is_moving and (source == "none" or arbiter.emergency_stop)
