"""The members' estimates, gathered for the coordinator's next cycle."""

from collections.abc import Collection
from typing import Any

from uavsim.control.messages import MemberState
from uavsim.nodes.convert import from_message


class Estimates:
    """Keeps each member's newest state, with the newest scan that no cycle has had yet.

    A member that has missed a cycle is not waited for until it is on time again, so that it
    delays no other fleet. In lockstep none ever misses one.
    """

    def __init__(self, agent_ids: Collection[str]) -> None:
        self.tick = -1  # of the cycle that is being gathered, or else of the last
        self._ticks = dict.fromkeys(agent_ids, -1)
        self._awaited = set(agent_ids)
        self._states: dict[str, MemberState] = {}
        self._linked: set[str] = set()

    @property
    def is_complete(self) -> bool:
        return all(self._ticks[agent_id] == self.tick for agent_id in self._awaited)

    def add_once(self, agent_id: str, message: Any) -> None:
        """For members that share their ticks, and repeat one that is not answered."""
        if message.tick > self._ticks[agent_id]:
            self._ticks[agent_id], self.tick = message.tick, max(self.tick, message.tick)
            self.add(agent_id, message)
            if message.tick == self.tick:
                self._awaited.add(agent_id)

    def add(self, agent_id: str, message: Any) -> None:
        """Take a `MemberEstimate`."""
        state, before = from_message(message.member, MemberState), self._states.get(agent_id)
        if before and before.scan and not state.scan and agent_id in self._linked:
            age_s = before.scan.age_s + abs(state.chassis.time_s - before.chassis.time_s)
            state = state._replace(scan=before.scan._replace(age_s=age_s))
        self._states[agent_id] = state
        (self._linked.add if message.link_up else self._linked.discard)(agent_id)

    def take(self) -> tuple[dict[str, MemberState], set[str]]:
        """The states for one cycle, and the members whose radio link is up."""
        self._awaited = {agent_id for agent_id, tick in self._ticks.items() if tick == self.tick}
        taken, self._states, self._linked = (self._states, self._linked), {}, set()
        return taken
