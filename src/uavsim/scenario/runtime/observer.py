"""Reading a running scene: route progress and the reports that clients get."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from uavsim.geometry.pose import Vector
from uavsim.scenario.runtime.perception import Perception
from uavsim.sim.records import TICKS_PER_S
from uavsim.sim.reports import AgentReport
from uavsim.sim.simulation import Simulation


class Observer:
    def __init__(self, simulation: Simulation, frame_numbers: Iterator[int]) -> None:
        self._simulation = simulation
        self.perception = Perception(simulation, frame_numbers)
        self._flags = simulation.specs[0].flags
        self._take_arrays()

    def _take_arrays(self) -> None:
        self._bodies = self._simulation.state.bodies
        self._passed = self._bodies["waypoint"]
        self._crashed = self._simulation.state.crashes["crashed"]
        self.vehicles = self._simulation.vehicles
        # What each agent was last told, so that rewards add up and no collision goes unreported.
        self.told_progress_m = np.zeros(len(self.vehicles))
        self.told_tick = np.zeros(len(self.vehicles), np.int64)

    def renumber(self, bodies: Mapping[int, int]) -> None:
        """After `Simulation.replace_agents`."""
        progress_m, ticks = self.told_progress_m[list(bodies)], self.told_tick[list(bodies)]
        self._take_arrays()
        new = list(bodies.values())
        self.told_progress_m[new], self.told_tick[new] = progress_m, ticks

    def target_m(self, index: int) -> Vector | None:
        waypoints_m, passed = self.vehicles[index].route.waypoints_m, self._passed[index]
        return waypoints_m[passed] if passed < len(waypoints_m) else None

    def completed(self, index: int) -> bool:
        return bool(self.vehicles[index].route.waypoints_m) and self.target_m(index) is None

    def crashed(self, index: int) -> bool:
        return bool(self._crashed[index])

    def done(self, index: int) -> bool:
        collided = self._flags.end_on_collision and self._bodies["collisions"][index] > 0
        return bool(collided) or self.crashed(index) or self.completed(index)

    def agents(
        self, listed: Sequence[int], addressed: Sequence[int], pay_reward: bool
    ) -> tuple[AgentReport, ...]:
        """The `listed`. The `addressed` get percepts and, if `pay_reward`, what they are owed."""
        percepts, rewards_m = self.perception.percepts(addressed), {}
        for index in addressed if pay_reward else ():
            progress_m = self._bodies["progress_m"][index]
            rewards_m[index] = float(progress_m - self.told_progress_m[index])
            self.told_progress_m[index] = progress_m
            self.told_tick[index] = self._simulation.tick_of(index)
        agents = map(self._simulation.agents.__getitem__, listed)
        rows = zip(listed, agents, self._simulation.states(listed), strict=True)
        return tuple(
            AgentReport(
                agent.agent_id,
                agent.vehicle.id,
                state,
                rewards_m.get(index, 0.0),
                self.done(index),
                percepts.get(index),
                agent.instance_id,
            )
            for index, agent, state in rows
        )

    def info(self, index: int) -> dict[str, float | str]:
        """About one agent. Call it before `agents` settles with that agent."""
        agent, _, route = self.vehicles[index]
        body, tick = self._bodies[index], self._simulation.tick_of(index)
        info: dict[str, float | str] = {
            "agent.id": agent.agent_id,
            "agent.vehicle_id": agent.vehicle.id,
            "sim.tick": tick,
            "sim.time_s": tick / TICKS_PER_S,
            "collision.active": truth(body["contact_tick"] > self.told_tick[index]),
            "collision.count": int(body["collisions"]),
        }
        if route.waypoints_m:
            passed, target_m = int(body["waypoint"]), self.target_m(index)
            at_m = (body["x_m"], body["y_m"], body["z_m"])
            axes = 3 if agent.vehicle.body.flies else 2
            info |= {
                "route.total_waypoints": len(route.waypoints_m),
                "route.current_index": passed,
                "route.remaining_waypoints": len(route.waypoints_m) - passed,
                "route.reach_distance_m": route.reach_m,
                "route.loop": truth(route.loops),
                "route.completed": truth(target_m is None),
                "route.distance_to_target_m": math.dist(at_m[:axes], (target_m or at_m)[:axes]),
            }
        return info


def truth(value: object) -> str:
    return "true" if value else "false"
