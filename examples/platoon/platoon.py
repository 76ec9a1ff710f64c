"""A subsystem of your own: vehicles that follow each other at a set gap.

In one process:

    export UAVSIM_SUBSYSTEMS=examples/platoon/platoon.py:Platoon
    rusim run examples/platoon/platoon.yaml

As a node, with the same variable in both terminals:

    ros2 launch uavsim sim.launch.py scenario:=examples/platoon/platoon.yaml lockstep:=true
    ros2 run uavsim controller --ros-args -p subsystem:=platoon

Both end with the same state_hash.
"""

import itertools
import math
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any

from pydantic import Field

from uavsim.errors import InputError
from uavsim.geometry.pose import Twist, wrap_angle
from uavsim.params import Params
from uavsim.scenario.controller import ControlInput, GroupHost
from uavsim.scenario.runtime.context import SceneContext
from uavsim.scenario.runtime.controllers import ControlParticipant
from uavsim.scenario.runtime.participant import Question, Role
from uavsim.scenario.runtime.schedule import Slot
from uavsim.scenario.runtime.subsystem import Subsystem
from uavsim.sim.command import Command
from uavsim.sim.config import ControllerConfig, Settings

NAME = "platoon"
PERIOD_S = 0.05


class PlatoonParams(Params):
    """The section `platoon:` of a scenario. `--set` and the console reach these keys too."""

    agents: str = Field("", alias="platoon.agents", description="Agent ids, the leader first.")
    gap_m: float = Field(1.0, alias="platoon.gap_m", gt=0, le=100, description="Centre to centre.")

    @property
    def order(self) -> list[str]:
        return [name.strip() for name in self.agents.split(",")]


class GapKeeper:
    """The control law. It may run in another process, so it knows only its inputs.

    Its attributes are plain data, so snapshots hold them with no further code.
    """

    def __init__(self, params: PlatoonParams) -> None:
        self.order, self.gap_m = params.order, params.gap_m
        self.trails_m = {name: deque() for name in self.order[1:]}  # where the one ahead has been
        self.integrals_ms = dict.fromkeys(self.order[1:], 0.0)

    def control(self, inputs: Sequence[ControlInput]) -> list[Command | None]:
        by_id = {one.agent_id: one for one in inputs}
        commands = {
            own: self._follow(by_id[own], by_id[ahead])
            for ahead, own in itertools.pairwise(self.order)
        }
        return [commands.get(one.agent_id) for one in inputs]  # None leaves the leader to others

    def _follow(self, own: ControlInput, ahead: ControlInput) -> Command:
        pose, trail_m = own.state.pose, self.trails_m[own.agent_id]
        trail_m.append(ahead.state.pose[:2])
        while len(trail_m) > 1 and math.dist(trail_m[0], pose[:2]) < 0.4 * self.gap_m:
            trail_m.popleft()
        error_m = math.dist(pose[:2], ahead.state.pose[:2]) - self.gap_m
        integral_ms = min(max(self.integrals_ms[own.agent_id] + error_m * PERIOD_S, -0.2), 0.2)
        self.integrals_ms[own.agent_id] = integral_ms
        speed_mps = max(ahead.state.speed_mps + 1.5 * error_m + 0.3 * integral_ms, 0.0)
        east_m, north_m = trail_m[0]
        turn_rad = wrap_angle(math.atan2(north_m - pose.y_m, east_m - pose.x_m) - pose.yaw_rad)
        return Command(twist=Twist(forward_mps=speed_mps, yaw_rate_radps=3.0 * turn_rad))


class PlatoonParticipant(ControlParticipant):
    """The world's side: it takes a slot for each member, and measures the gaps on the truth."""

    gives_percepts = False

    def __init__(self, scene: SceneContext, params: PlatoonParams) -> None:
        super().__init__(scene, NAME)
        self.order, self.gap_m = params.order, params.gap_m
        self.last_tick, self.errors_m2, self.samples = -1, 0.0, 0
        places = (ControllerConfig(NAME, agent_id, PERIOD_S) for agent_id in self.order)
        scene.schedule.add(map(self.make_slot, places))

    def ask(self, due: Sequence[Slot]) -> Iterable[Question]:
        inputs = self.inputs(due)
        if (tick := inputs[0].state.tick) > self.last_tick:  # a pause may make it ask twice
            self.last_tick = tick
            places_m = {one.agent_id: one.state.pose[:2] for one in inputs}
            for ahead, own in itertools.pairwise(self.order):
                self.errors_m2 += (math.dist(places_m[ahead], places_m[own]) - self.gap_m) ** 2
                self.samples += 1
        return [Question(self, due, inputs)]

    def role_of(self, agent: int) -> Role | None:
        is_member = self.scene.simulation.agents[agent].agent_id in self.order
        return Role(NAME, "drives in the platoon") if is_member else None

    def metrics(self) -> dict[str, Any]:
        return {"gap_error_rms_m": round(math.sqrt(self.errors_m2 / max(self.samples, 1)), 6)}


class Platoon(Subsystem):
    name = NAME
    params = (PlatoonParams,)

    def make_responder(self, section: Settings) -> GroupHost:
        return GroupHost(NAME, lambda: GapKeeper(PlatoonParams.parse(section)))

    def join(self, scene: SceneContext, section: Settings | None) -> PlatoonParticipant | None:
        if section is None:
            return None
        params = PlatoonParams.parse(section)
        known = scene.index_of.keys() & params.order
        if not (2 <= len(known) == len(params.order) and scene.shares_one_world):
            problem = "should name two or more agents that share a world, each once"
            raise InputError(f"platoon.agents: {problem}", "platoon.agents")
        participant = PlatoonParticipant(scene, params)
        participant.responder = scene.transport.host(lambda: self.make_responder(section))
        return participant
