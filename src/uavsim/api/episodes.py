"""Telling a client that names no episode that somebody else's reset has ended its own."""

from collections.abc import Sequence

from fastapi import Request

from uavsim.api.transports import kept_with_connection
from uavsim.sim.command import Order, Values
from uavsim.sim.reports import AgentReport, StepReport


class OwnEpisode:
    """The episode that a connection began, as it last saw it.

    One that only steps has none: its program may well reset over another connection.
    """

    def __init__(self) -> None:
        self._last: StepReport | None = None
        self._seen: dict[str, AgentReport] = {}  # each as last addressed, and so with its frame
        self._infos: dict[str, Values] = {}  # by id, since road users change places in a report
        self._told: set[int] = set()

    def begin(self, report: StepReport) -> None:
        self._last, self._seen, self._infos, self._told = report, {}, {}, set()
        self.note(report)

    def note(self, report: StepReport) -> None:
        if self._last and report.episode == self._last.episode:
            self._last, self._infos[_id_at(report, report.active)] = report, report.info
            self._seen |= {agent.agent_id: agent for agent in report.agents if agent.percepts}

    @property
    def number(self) -> int:
        return self._last.episode if self._last else 0

    def ending(self, orders: Sequence[Order], reason: str) -> StepReport | None:
        """Its last report again, as `done`. None once these agents were told: it joins in."""
        assert self._last
        last, addressed = self._last, [self._find(order) for order in orders]
        if self._told.issuperset(addressed):
            self._last, self._seen = None, {}
            return None
        self._told.update(addressed)
        agents = [agent._replace(reward_m=0.0, done=True, percepts=None) for agent in last.agents]
        for index in addressed if agents else ():
            seen = self._seen.get(agents[index].agent_id, last.agents[last.active])
            agents[index] = agents[index]._replace(percepts=seen.percepts)
        info = {**self._infos.get(_id_at(last, addressed[0]), {}), "done.reason": reason}
        return last._replace(agents=tuple(agents), active=addressed[0], info=info)

    def _find(self, order: Order) -> int:
        assert self._last
        field = "agent_id" if order.agent_id else "vehicle_id"
        named = (
            index
            for index, agent in enumerate(self._last.agents)
            if getattr(agent, field) == getattr(order, field)
        )
        return next(named, self._last.active)


def _id_at(report: StepReport, place: int) -> str:
    return report.agents[place].agent_id if report.agents else ""


def own_episode(request: Request) -> OwnEpisode:
    own: OwnEpisode = kept_with_connection(request.scope).setdefault("episode", OwnEpisode())
    return own
