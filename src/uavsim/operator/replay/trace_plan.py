"""What a replay in simulation drives: a log as command traces, whose ticks count from its start."""

import itertools
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from uavsim.errors import InputError, quoted
from uavsim.geometry.pose import Pose
from uavsim.operator.backends.base import DRIVE_LAPSE_S, REAL_ROBOT, STOP_COMMAND
from uavsim.operator.backends.simulator import LEVEL_FLIGHT, at_power
from uavsim.operator.logs.log_files import Log, Recorded
from uavsim.operator.logs.log_lines import LoggedReading, Traced
from uavsim.operator.replay import replay_plan
from uavsim.sim import traces
from uavsim.sim.command import STOP, Command
from uavsim.sim.records import TICKS_PER_S
from uavsim.sim.traces import CommandTrace

_STILL = 1e-4  # m and rad
_BRAKING_TICKS = 100  # after the last command, before the position is judged
# Commands and readings are timed on a clock, so they give a drive's end only roughly.
_ROUGH_M, _ROUGH_SHARE, _READING_AGE_S = 0.1, 0.1, 1.0


class TracePlan(NamedTuple):
    traces: tuple[CommandTrace, ...]
    command_ticks: list[int]  # when each of the log's commands is due
    tolerance_m: float | None  # of the end; None if the log does not say where it ended
    tolerance_rad: float = math.pi


def moving(traced: Sequence[Traced]) -> list[Traced]:
    """Those in which the vehicle moves, or is told anything but to brake."""
    return [each for each in traced if _is_active(each.trace)]


def _is_active(trace: CommandTrace) -> bool:
    if max(traces.offset_between(trace.start_pose, trace.end_pose)) > _STILL:
        return True
    return bool((trace.table()[:, traces.BRAKE] < 1).any())


def has_only_traces(log: Log) -> bool:
    """Whether its vehicles were driven, but by no `Dir` command."""
    return all(sent.command == STOP_COMMAND for sent in log.commands) and bool(moving(log.traces))


def count_commands(log: Log) -> int:
    return _count_changes(log.traces) if has_only_traces(log) else len(log.commands)


def _count_changes(traced: Sequence[Traced]) -> int:
    """How many commands the traces hold, without their repeats."""
    last: dict[str, bytes] = {}
    count = 0
    for each in moving(traced):
        for row in each.trace.table()[:, traces.HALTS + 1 :]:
            count += last.get(each.trace.agent_id) != row.tobytes()
            last[each.trace.agent_id] = row.tobytes()
    return count


def of_sessions(traced: Sequence[Traced], commands: Sequence[Recorded]) -> list[Traced]:
    """The traces of the simulated agents that these commands went to."""
    driven = {
        (sent.client_id, sent.agent_id) for sent in commands if sent.runtime_mode != REAL_ROBOT
    }
    return [
        each
        for each in traced
        if any((client_id, each.trace.agent_id) in driven for client_id in each.client_ids)
    ]


def from_traces(traced: Sequence[Traced], commands: Sequence[Recorded], now_tick: int) -> TracePlan:
    """Plan a replay from recorded traces, one episode after another.

    The idle time before and after each one's driving is cut. From the very tick on which the
    recording began, it keeps its first wait, so that it meets the same traffic and wind.
    """
    episodes: dict[tuple[str, int], list[Traced]] = defaultdict(list)
    for each in traced:
        episodes[each.runtime, each.trace.episode].append(each)
    track_ids = sorted({each.trace.track_id for each in moving(traced)})
    if len(track_ids) > 1:
        raise InputError(f"The log drives on several tracks ({', '.join(track_ids[:8])}).")
    planned: list[CommandTrace] = []
    times_s, ticks = [], []
    for episode in episodes.values():
        if not (active := [each.trace for each in moving(episode)]):
            continue
        begin = min(trace.start_tick for trace in active)
        if not planned and episode[0].trace.start_tick == now_tick:
            begin = min(begin, now_tick)
        shift = max((trace.end_tick for trace in planned), default=0) - begin
        for agent_id in dict.fromkeys(trace.agent_id for trace in active):
            own = [each for each in episode if each.trace.agent_id == agent_id]
            planned += _runs([each.trace for each in own], shift)
        times_s += [each.time_s for each in episode]
        ticks += [each.trace.end_tick + shift for each in episode]
    end_tick = max(trace.end_tick for trace in planned)
    if commands:  # they only tell the progress
        due = np.interp([sent.time_s for sent in commands], times_s, ticks, left=0)
    else:
        due = np.linspace(0, end_tick, _count_changes(traced))
    command_ticks = np.maximum.accumulate(due.clip(0, end_tick)).astype(int).tolist()
    return TracePlan(tuple(planned), command_ticks, traces.SAME_PLACE_M, traces.SAME_HEADING_RAD)


def _runs(own: Sequence[CommandTrace], shift: int) -> list[CommandTrace]:
    """One agent's traces of an episode, joined from one teleport to the next."""
    runs: list[list[CommandTrace]] = []
    for trace in own:
        last = runs[-1][-1] if runs else None
        if last and trace.start_tick < last.end_tick:
            raise InputError(f"The log's traces of {quoted(trace.agent_id)} are out of order.")
        if last and trace.start_pose == last.end_pose:
            runs[-1].append(trace)
        elif last and trace.start_tick > last.end_tick:
            raise InputError(
                f"The log lacks what {quoted(trace.agent_id)} did from tick {last.end_tick} "
                f"to {trace.start_tick}."
            )
        else:
            runs.append([trace])
    joined = []
    for run in runs:
        if active := [number for number, trace in enumerate(run) if _is_active(trace)]:
            first, *_, last = 2 * (kept := run[active[0] : active[-1] + 1])
            if any(trace.channels != first.channels for trace in kept):
                raise InputError(
                    f"The log's traces of {quoted(first.agent_id)} differ in channels."
                )
            table = np.concatenate([trace.table() for trace in kept])
            table[:, traces.TICK] += shift
            joined.append(
                first._replace(
                    start_tick=first.start_tick + shift,
                    end_tick=last.end_tick + shift,
                    end_pose=last.end_pose,
                    rows=traces.pack_rows(table),
                )
            )
    return joined


def from_commands(
    commands: Sequence[Recorded],
    readings: Sequence[LoggedReading],
    motions: Mapping[str, Mapping[str, Command]],
    usual_share: float,
) -> TracePlan:
    """Plan a replay from the `Dir` commands of a log without traces.

    Its readings give the power, the world's speed and the end. `motions` has what each command
    means to each agent.
    """
    readings = replay_plan.readings_of(commands, readings)
    ticks_per_s = _ticks_per_s(readings)
    ticks = [round(offset_s * ticks_per_s) for offset_s in replay_plan.offsets_s(commands)]
    lapse_ticks = max(1, round(DRIVE_LAPSE_S * ticks_per_s))
    shares = [
        usual_share if percent is None else percent / 100
        for percent in replay_plan.powers_percent(commands, readings)
    ]
    channels, end_tick = tuple(LEVEL_FLIGHT), ticks[-1] + lapse_ticks + _BRAKING_TICKS
    planned, tolerances_m = [], []
    for agent_id, meanings in motions.items():
        own = [n for n, sent in enumerate(commands) if sent.agent_id == agent_id]
        rows = []
        for number, next_tick in zip(own, [*(ticks[n] for n in own[1:]), math.inf], strict=True):
            name, tick = commands[number].command, ticks[number]
            order = STOP if name == STOP_COMMAND else at_power(meanings[name], shares[number])
            rows.append(traces.row_of(tick, order, channels))
            if name != STOP_COMMAND and tick + lapse_ticks < next_tick:
                rows.append(traces.row_of(tick + lapse_ticks, STOP, channels))
        start, end, tolerance_m = _recorded_ends([commands[n] for n in own], readings)
        tolerances_m.append(tolerance_m)
        packed = traces.pack_rows(rows)
        planned.append(CommandTrace(agent_id, "", "", 0, 0, end_tick, start, end, channels, packed))
    known_m = [tolerance_m for tolerance_m in tolerances_m if tolerance_m is not None]
    return TracePlan(tuple(planned), ticks, max(known_m) if known_m == tolerances_m else None)


def _ticks_per_s(readings: Sequence[LoggedReading]) -> float:
    """Over the spans in which the world played throughout. Without any, it is real time."""
    posed = [each for each in readings if each.pose]
    posed = [each for each in posed if each.client_id == posed[0].client_id]
    spans = [(b.tick - a.tick, b.time_s - a.time_s) for a, b in itertools.pairwise(posed)]
    whole = [
        span
        for before, span, after in zip(spans, spans[1:], spans[2:], strict=False)
        if min(*before, *span, *after) > 0
    ]
    return sum(t for t, _ in whole) / sum(s for _, s in whole) if whole else TICKS_PER_S


def _recorded_ends(
    commands: Sequence[Recorded], readings: Sequence[LoggedReading]
) -> tuple[Pose, Pose, float | None]:
    """Where one agent started and ended, and how closely the readings tell the end."""
    motions_s = [sent.time_s for sent in commands if sent.command != STOP_COMMAND]
    agent_id = commands[0].agent_id
    own = [(each, each.pose) for each in readings if each.pose and each.agent_id == agent_id]
    if not (own and motions_s):
        return Pose(), Pose(), None
    own = own[max(sum(each.time_s <= motions_s[0] for each, _ in own) - 1, 0) :]
    for number, (each, _) in enumerate(own):  # what follows its halt, such as a reset, is not meant
        if each.time_s > motions_s[-1] + DRIVE_LAPSE_S and each.speed_mps < _STILL:
            own = own[: number + 1]
            break
    last, end = own[-1]
    has_reset = any(b.tick < a.tick for (a, _), (b, _) in itertools.pairwise(own))
    if has_reset or last.time_s < motions_s[-1] - (_READING_AGE_S / 2 if last.speed_mps else 0):
        return Pose(), Pose(), None
    path_m = sum(math.dist(a[:3], b[:3]) for (_, a), (_, b) in itertools.pairwise(own))
    return own[0][1], end, _ROUGH_M + _ROUGH_SHARE * path_m + _READING_AGE_S * last.speed_mps
