"""Which of a log's `Dir` commands a replay takes, and when it sends them to a real robot."""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from uavsim.errors import InputError, quoted
from uavsim.operator.backends.base import DRIVE_LAPSE_S, STOP_COMMAND
from uavsim.operator.logs.log_files import Recorded
from uavsim.operator.logs.log_lines import LoggedReading

_RENEWAL_S = 0.2


class TimedCommand(NamedTuple):
    at_s: float  # after the replay's start
    command: str
    recorded: Recorded | None  # None for a renewal or a stop that the log does not hold


def choose(
    commands: list[Recorded], client_id: str, runtime_mode: str, agent_id: str
) -> list[Recorded]:
    """The commands to replay. Those that went to different vehicles never end up on one."""
    if not commands:
        raise InputError("The log holds no drive command to replay.")
    spans: dict[tuple[str, str], tuple[float, float]] = {}
    for each in commands:
        if each.command != STOP_COMMAND:
            key = each.client_id, each.runtime_mode
            spans[key] = spans.get(key, (each.time_s,))[0], each.time_s
    if any(later[0] <= span[1] for span, later in itertools.pairwise(sorted(spans.values()))):
        if (client_id, runtime_mode) not in spans:
            names = ", ".join(f"{quoted(who)} in {mode}" for who, mode in list(spans)[:8])
            raise InputError(
                f"Sessions drive at once in this log ({names}); replay as one of them."
            )
        spans = {(client_id, runtime_mode): (0, 0)}
    # A session that only ever stopped, as one does on leaving, would cut into the others' moves.
    commands = [c for c in commands if not spans or (c.client_id, c.runtime_mode) in spans]
    driven = {each.agent_id for each in commands if each.command != STOP_COMMAND}
    if not driven:
        return [each._replace(agent_id=commands[0].agent_id) for each in commands]
    chosen = choose_agents(driven, agent_id)
    return [each for each in commands if each.agent_id in chosen]


def choose_agents(recorded_ids: set[str], agent_id: str) -> set[str]:
    """Of several, `agent_id` picks one."""
    if len(recorded_ids) == 1 or not agent_id:
        return recorded_ids
    if agent_id not in recorded_ids:
        raise several_agents(sorted(recorded_ids), "give one of them, or none for all")
    return {agent_id}


def readings_of(
    commands: Sequence[Recorded], readings: Sequence[LoggedReading]
) -> list[LoggedReading]:
    """Those of the sessions that sent these commands."""
    senders = {(each.client_id, each.runtime_mode) for each in commands}
    return [each for each in readings if (each.client_id, each.runtime_mode) in senders]


def powers_percent(
    commands: Sequence[Recorded], readings: Sequence[LoggedReading]
) -> list[float | None]:
    """The power of each command: that of its session's next reading, or else its last."""
    known: dict[tuple[str, str], list[LoggedReading]] = defaultdict(list)
    for each in readings:
        if each.power_percent is not None:
            known[each.client_id, each.runtime_mode].append(each)
    powers = []
    for command in commands:
        own = known[command.client_id, command.runtime_mode]
        after = bisect.bisect_left(own, command.time_s, key=lambda reading: reading.time_s)
        powers.append(own[min(after, len(own) - 1)].power_percent if own else None)
    return powers


def several_agents(agent_ids: list[str], advice: str) -> InputError:
    return InputError(f"agentId: the log drives {', '.join(map(quoted, agent_ids[:8]))}; {advice}")


def offsets_s(commands: Sequence[Recorded]) -> list[float]:
    """From the first command. Where the clock was set back, no time passes."""
    gaps_s = (max(after.time_s - each.time_s, 0) for each, after in itertools.pairwise(commands))
    return list(itertools.accumulate(gaps_s, initial=0.0))


def timed_commands(commands: list[Recorded], speed: float) -> Iterator[TimedCommand]:
    """For one vehicle. The last is a stop. A command's lapse, too, follows the speed."""
    timed = list(zip(offsets_s(commands), commands, strict=True))
    for index, (offset_s, each) in enumerate(timed):
        at_s, is_last = offset_s / speed, index + 1 == len(timed)
        yield TimedCommand(at_s, each.command, each)
        if each.command == STOP_COMMAND:
            continue
        lapses = is_last or timed[index + 1][0] - offset_s > DRIVE_LAPSE_S
        end_s = (offset_s + DRIVE_LAPSE_S if lapses else timed[index + 1][0]) / speed
        while speed < 1 and (at_s := at_s + _RENEWAL_S) < end_s:
            yield TimedCommand(at_s, each.command, None)
        if is_last or (lapses and speed != 1):
            yield TimedCommand(end_s, STOP_COMMAND, None)
