"""What a replay sends, to whom and when."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from uavsim.errors import InputError, quoted
from uavsim.operator.backend import DRIVE_LAPSE_S, STOP_COMMAND
from uavsim.operator.log_files import Recorded

_RENEWAL_S = 0.2


class Cue(NamedTuple):
    at_s: float  # after the replay's start
    command: str
    agent_id: str
    recorded: Recorded | None  # None for a renewal or a stop that the log does not hold


def choose(
    commands: list[Recorded], client_id: str, runtime_mode: str, agent_id: str
) -> list[Recorded]:
    """The commands to replay, each with the agent that is to get it.

    Commands that went to different vehicles at the same time never end up on one.
    """
    if not commands:
        raise InputError("The log holds no Dir command to replay.")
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
    agents = sorted({each.agent_id for each in commands if each.command != STOP_COMMAND})
    if len(agents) > 1 and agent_id:
        if agent_id not in agents:
            raise several_agents(agents, "give one of them, or none for all")
        agents = [agent_id]
    commands = [each for each in commands if not agents or each.agent_id in agents]
    return commands if len(agents) > 1 else [c._replace(agent_id=agent_id) for c in commands]


def several_agents(agent_ids: list[str], advice: str) -> InputError:
    return InputError(f"agentId: the log drives {', '.join(map(quoted, agent_ids[:8]))}; {advice}")


def offsets_s(commands: list[Recorded]) -> list[float]:
    """From the first command. Where the clock was set back, no time passes."""
    gaps_s = (max(after.time_s - each.time_s, 0) for each, after in itertools.pairwise(commands))
    return list(itertools.accumulate(gaps_s, initial=0.0))


def cues(commands: list[Recorded], speed: float) -> Iterator[Cue]:
    """In order of time. Each agent's last one is a stop."""
    by_agent = defaultdict(list)
    for offset_s, each in zip(offsets_s(commands), commands, strict=True):
        by_agent[each.agent_id].append((offset_s, each))
    return heapq.merge(*(_cues(own, speed) for own in by_agent.values()), key=lambda cue: cue.at_s)


def _cues(timed: list[tuple[float, Recorded]], speed: float) -> Iterator[Cue]:
    """The lapse of a command is part of the recording, so it too follows the speed."""
    for index, (offset_s, each) in enumerate(timed):
        at_s, is_last = offset_s / speed, index + 1 == len(timed)
        yield Cue(at_s, each.command, each.agent_id, each)
        if each.command == STOP_COMMAND:
            continue
        lapses = is_last or timed[index + 1][0] - offset_s > DRIVE_LAPSE_S
        end_s = (offset_s + DRIVE_LAPSE_S if lapses else timed[index + 1][0]) / speed
        while speed < 1 and (at_s := at_s + _RENEWAL_S) < end_s:
            yield Cue(at_s, each.command, each.agent_id, None)
        if is_last or (lapses and speed != 1):
            yield Cue(end_s, STOP_COMMAND, each.agent_id, None)
