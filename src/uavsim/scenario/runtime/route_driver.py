"""`controller.profile: waypoint_follower`, and `controller.repeat`."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from uavsim.control.waypoint_follower import WaypointFollower, slowing_mps, usual_speed_mps
from uavsim.geometry.pose import Pose
from uavsim.scenario.controller import ControlInput, ControlOutput
from uavsim.scenario.runtime.arbiter import Rank
from uavsim.scenario.runtime.context import SceneContext
from uavsim.scenario.runtime.controllers import ControlParticipant
from uavsim.scenario.runtime.participant import Question
from uavsim.scenario.runtime.schedule import Slot
from uavsim.sim.command import Command
from uavsim.sim.config import ControllerConfig
from uavsim.sim.reports import VehicleState
from uavsim.sim.sensors.traffic_lights import next_light
from uavsim.sim.snapshot import Json
from uavsim.sim.specs import VehicleSpec

_NAME = "waypoint_follower"
_LAP_AHEAD_S = 0.4
_AT_REST = (0.0, 0.0, 0.0)


def begin_route_again(scene: SceneContext, slot: Slot) -> bool:
    """`controller.repeat`. It waits while the start is taken, or the slot may not drive."""
    simulation, index = scene.simulation, slot.agent
    if scene.is_held or scene.arbiters[index].outranks(slot.source):
        return False
    bodies, start = simulation.state.bodies, simulation.vehicles[index].start
    gaps_m = np.hypot(bodies["x_m"] - start.x_m, bodies["y_m"] - start.y_m) - bodies["radius_m"]
    in_the_way = (gaps_m < bodies["radius_m"][index]) & (simulation.everyone != index)
    if (in_the_way & (simulation.state.world_of == simulation.state.world_of[index])).any():
        return False
    simulation.teleport(index, start, _AT_REST, _AT_REST)
    bodies["waypoint"][index] = 0
    return True


class RouteDriver:
    """Follows one vehicle's route. It keeps no state."""

    def __init__(self, spec: VehicleSpec) -> None:
        agent, agility = spec.agent, spec.agent.agility
        self._follower = WaypointFollower(
            agent.driver.speed_mps or usual_speed_mps(agility.top_speed_mps),
            agility.turning_radius_m,
            agent.built.body.length_m,
        )
        self._route = route = spec.route
        self._flies = agent.vehicle.body.flies
        self._points_m = route.waypoints_m[:-1] if route.is_lap else route.waypoints_m
        self._bend_speeds_mps = self._follower.bend_speeds_mps(
            self._points_m, route.loops or route.is_lap
        )

    def control(self, inputs: ControlInput) -> Command | None:
        if inputs.target_m is None:
            return None
        state, follower = inputs.state, self._follower
        if self._route.is_lap:
            return self._follow_lap(state, inputs.waypoint)
        if self._route.openings:
            yaw_rad, *halves_m = self._route.openings[inputs.waypoint]
            gate = Pose(*inputs.target_m, yaw_rad)
            return Command(twist=follower.pass_gate(state.pose, gate, min(halves_m), self._flies))
        away_m = max(math.dist(state.pose[:2], inputs.target_m[:2]) - self._route.reach_m, 0.0)
        limit_mps = slowing_mps(away_m, self._bend_speeds_mps[inputs.waypoint])
        if light := next_light(self._route.signals, state.pose, state.tick):
            speed_mps = math.hypot(*state.velocity_mps[:2])
            limit_mps = min(limit_mps, follower.signal_speed_mps(*light, speed_mps))
        from_m = self._route.waypoints_m[max(inputs.waypoint - 1, 0)]
        return Command(twist=follower.steer(state.pose, from_m, inputs.target_m, limit_mps))

    def _follow_lap(self, state: VehicleState, waypoint: int) -> Command:
        """A lap's next waypoint is almost underfoot, so it aims for a later one."""
        points_m, follower = self._points_m, self._follower
        ahead_m = max(follower.length_m, follower.turning_radius_m, _LAP_AHEAD_S * state.speed_mps)
        coming = (points_m[(waypoint + n) % len(points_m)] for n in range(len(points_m)))
        far = (point for point in coming if math.dist(point[:2], state.pose[:2]) >= ahead_m)
        target_m = next(far, points_m[0])
        limit_mps = self._bend_speeds_mps[waypoint % len(points_m)]
        return Command(twist=follower.steer(state.pose, target_m, target_m, limit_mps))


class _RouteDrivers:
    """The responder, with a driver for each agent id."""

    def __init__(self, drivers: dict[str, RouteDriver]) -> None:
        self._drivers = drivers

    def answer(self, questions: Sequence[ControlInput]) -> Iterable[ControlOutput]:
        for one in questions:
            command = self._drivers[one.agent_id].control(one)
            yield ControlOutput(_NAME, one.episode, one.agent_id, one.state.tick, command)

    def save(self) -> Json:
        return {}

    def load(self, saved: Json) -> None:
        pass


class _RouteParticipant(ControlParticipant):
    gives_percepts = False

    def ask(self, due: Sequence[Slot]) -> Iterable[Question]:
        scene = self.scene
        for slot in due:
            repeats = scene.simulation.agents[slot.agent].driver.repeats
            if repeats and scene.observer.completed(slot.agent):
                begin_route_again(scene, slot)
        return super().ask(due)


def route_drivers(scene: SceneContext) -> ControlParticipant | None:
    """The participant for the agents that follow their routes, which always runs here."""
    vehicles = {spec.agent.agent_id: spec for spec in scene.with_profile(_NAME).values()}
    if not vehicles:
        return None
    participant = _RouteParticipant(scene, _NAME)
    participant.responder = _RouteDrivers({name: RouteDriver(v) for name, v in vehicles.items()})
    scene.schedule.add(
        participant.make_slot(ControllerConfig(_NAME, name), Rank.BUILT_IN) for name in vehicles
    )
    return participant
