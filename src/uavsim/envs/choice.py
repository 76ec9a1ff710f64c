"""Which agents of a scenario take an environment's actions."""

from collections.abc import Collection, Sequence

from uavsim.errors import InputError, quoted
from uavsim.params import did_you_mean
from uavsim.sim.config import AgentConfig, SceneConfig
from uavsim.sim.specs import Agent
from uavsim.sim.vehicles.road_user import ROAD_USER
from uavsim.sim.vehicles.sedan import SEDAN


def with_added_agents(
    config: SceneConfig, pool: Sequence[AgentConfig], agent_ids: Sequence[str]
) -> SceneConfig:
    """A scene without agents, with these on its track's route, by default in cars of the pool.

    Among SUMO's road users, which take no actions, they are sedans.
    """
    of_pool = pool[0].vehicle_id if pool else ""
    vehicle_id = config.vehicle_id or (SEDAN.id if of_pool == ROAD_USER.id else of_pool)
    return config._replace(agents=tuple(AgentConfig(name, vehicle_id) for name in agent_ids))


def named_learners(agents: Sequence[Agent], agent_ids: Sequence[str]) -> list[int]:
    """Their indices in the scenario's order. Each must be one of `agents`, and able to move."""
    by_id = {agent.agent_id: agent for agent in agents}
    for name in agent_ids:
        if name not in by_id:
            hint = did_you_mean(name, by_id)
            raise InputError(f"learners: the scenario has no agent {quoted(name)}.{hint}")
        if not can_move(by_id[name]):
            problem = f"{name!r} is a {by_id[name].vehicle.id}, which takes no actions"
            raise InputError(f"learners: {problem}. Name another agent.")
    return sorted(by_id[name].index for name in agent_ids)


def free_learners(agents: Sequence[Agent], driven: Collection[int]) -> list[int]:
    """The agents that nothing drives, or else all."""
    indices = [agent.index for agent in agents]
    return [index for index in indices if index not in driven] or indices


def can_move(agent: Agent) -> bool:
    return bool(agent.agility.top_speed_mps or agent.agility.top_yaw_rate_radps)
