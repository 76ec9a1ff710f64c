"""A batch of worlds and their vehicles. Every front end runs on this one class."""

import functools
import hashlib
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from uavsim.control.messages import MemberSensors
from uavsim.geometry.pose import Pose, Vector
from uavsim.sim.camera import misaligned, mount_for
from uavsim.sim.command import STOP, Command
from uavsim.sim.descriptors import Agility, Setup, VehicleModel
from uavsim.sim.kernels.threads import share
from uavsim.sim.mirror import Mirror
from uavsim.sim.physics.laps import LAP
from uavsim.sim.physics.motion import delay_commands, move_worlds, settle_world
from uavsim.sim.physics.triangle_tree import tree_of
from uavsim.sim.records import BODY, FIRST_CHANNEL, NEVER, TICKS_PER_S, Array
from uavsim.sim.render.renderer import Stretched
from uavsim.sim.reports import VehicleState, pose_of
from uavsim.sim.scenery import DEPOT_NORTH_M
from uavsim.sim.sensors.cameras import Cameras
from uavsim.sim.sensors.suite import Sensors
from uavsim.sim.sensors.telemetry import sensed_telemetry
from uavsim.sim.sensors.traffic_lights import traffic_light_telemetry
from uavsim.sim.specs import Agent, VehicleSpec, WorldSpec
from uavsim.sim.state import State
from uavsim.sim.vehicles.looks.road_users import CAR_SIZE_M, Look, faces_of_look
from uavsim.sim.world.models import Model, PlacedModel, side_by_side

MOST_LATENCY_TICKS = 8
_WORLDS_A_THREAD = 512

_BLANK_BODY = dict.fromkeys(BODY.names or (), 0)
_MOTION_FIELDS = ("east_mps", "north_mps", "up_mps", "spin_x_radps", "spin_y_radps", "spin_z_radps")
_FIRST_MOTION = list(_BLANK_BODY).index(_MOTION_FIELDS[0])


class Simulation:
    """A batch of worlds, stepped together. Bodies are numbered world by world.

    Worlds do not affect each other, and the number of threads affects nothing but speed.
    """

    def __init__(
        self, worlds: Sequence[WorldSpec], threads: int = 1, *, share_layouts: bool = False
    ) -> None:
        """`share_layouts` stores each distinct layout once, but rules out `reset_world`."""
        self.specs = list(worlds)
        keys = [id(spec.layout) if share_layouts else index for index, spec in enumerate(worlds)]
        layouts = {key: spec.layout for key, spec in zip(keys, worlds, strict=True)}
        layout_index = {key: index for index, key in enumerate(layouts)}
        self.state = state = State([len(spec.vehicles) for spec in worlds], len(layouts), threads)
        state.worlds["layout"] = [layout_index[key] for key in keys]
        self._layouts_are_shared = len(layouts) < len(worlds)
        self.vehicles = [vehicle for spec in worlds for vehicle in spec.vehicles]
        self._share_layouts = share_layouts
        # Each body's velocity and spin; and, once `feel_acceleration` asks, those of a tick ago.
        table = state.bodies.view(np.float64).reshape(-1, len(_BLANK_BODY))
        self.motions = table[:, _FIRST_MOTION : _FIRST_MOTION + len(_MOTION_FIELDS)]
        self.last_motions: Array | None = None
        self.agents = [vehicle.agent for vehicle in self.vehicles]
        self.everyone = np.arange(len(self.agents))
        self._all_worlds = np.arange(len(worlds))
        self._all_moving = np.ones(len(self.agents), np.bool_)

        self.models: list[VehicleModel] = []
        self._slots: dict[int, tuple[VehicleModel, int]] = {}
        for vehicle in dict.fromkeys(agent.vehicle for agent in self.agents):
            members = [index for index, agent in enumerate(self.agents) if agent.vehicle is vehicle]
            self.models.append(model := vehicle.model(vehicle, np.array(members)))
            model.crashes = state.crashes
            self._slots.update({index: (model, slot) for slot, index in enumerate(members)})
        self._coupled = [model for model in self.models if model.is_coupled]

        columns = FIRST_CHANNEL + max((model.channel_count for model in self.models), default=0)
        self.commands = np.full((len(self.agents), columns), math.nan)
        self._stops: dict[str, list[float]] = {}  # by vehicle id
        self._fit_queue(any(spec.flags.randomisation.latency for spec in worlds))
        self.sensors = Sensors(state, self.agents)
        changing = {
            index: functools.partial(model.faces, slot, state.bodies[index])
            for index, (model, slot) in self._slots.items()
            if model.draws_itself
        }
        road_users = [index for index, (model, _) in self._slots.items() if model.is_stretched]
        looks = [faces_of_look(look) for look in Look] if road_users else []
        stretched = Stretched(road_users, looks, CAR_SIZE_M)
        self.cameras = Cameras(state, self.agents, self.sensors, changing, stretched)
        for index, layout in enumerate(layouts.values()):
            state.load_layout(index, layout)
        for index in range(len(worlds)):
            self._start(index)

    def reset_world(self, index: int, spec: WorldSpec) -> None:
        """Start a new episode in one world, whose agents keep their vehicles and sensors."""
        if self._layouts_are_shared:
            raise ValueError("worlds that share a layout cannot be reset one by one")
        old_flags, self.specs[index] = self.specs[index].flags, spec
        if spec.flags is not old_flags and (
            spec.flags.randomisation.latency != old_flags.randomisation.latency
        ):
            distinct = {id(one.flags): one.flags for one in self.specs}.values()
            has_latency = any(flags.randomisation.latency for flags in distinct)
            if has_latency != self._has_latency:
                self._fit_queue(has_latency)
        self.state.load_layout(index, spec.layout)
        self._start(index)

    def add_model(self, model: Model) -> None:
        """Stand a static model in every world until its next reset. A refusal changes nothing."""
        self._change_models(lambda models: (*models, PlacedModel(model)))

    def remove_model(self, model: Model) -> None:
        self._change_models(lambda models: (one for one in models if one.model is not model))

    def _change_models(
        self, change: Callable[[tuple[PlacedModel, ...]], Iterable[PlacedModel]]
    ) -> None:
        layouts = {
            layout: replace(layout, models=side_by_side(change(layout.models)))
            for layout in dict.fromkeys(spec.layout for spec in self.specs)
        }
        for model in {one.model for layout in layouts.values() for one in layout.models}:
            tree_of(model)  # this is what refuses a bad one
        self.specs[:] = [spec._replace(layout=layouts[spec.layout]) for spec in self.specs]
        for index, spec in dict(
            zip(self.state.worlds["layout"].tolist(), self.specs, strict=True)
        ).items():
            self.state.load_layout(index, spec.layout)

    def _fit_queue(self, has_latency: bool) -> None:
        """Commands are queued only while some world delays them."""
        self._has_latency = has_latency
        self._applied = self.commands.copy() if has_latency else self.commands
        depth = MOST_LATENCY_TICKS + 1 if has_latency else 0
        self._queue = np.full((len(self.agents), depth, self.commands.shape[1]), math.nan)

    def replace_agents(
        self, worlds: Sequence[WorldSpec], bodies: Mapping[int, int], ticks: Sequence[int]
    ) -> None:
        """Go on with other vehicles, in worlds that are at `ticks`. If it fails, nothing changed.

        `bodies` gives the new number of each body that stays. Every array is replaced.
        """
        fresh = Simulation(worlds, self.state.threads, share_layouts=self._share_layouts)
        fresh.state.worlds["tick"] = ticks
        old, new = list(bodies), list(bodies.values())
        for model in self.models:
            stays = [(slot, bodies.get(body)) for slot, body in enumerate(model.members.tolist())]
            heirs = {slot: fresh._slots[body] for slot, body in stays if body is not None}
            if heirs:
                heir, _ = next(iter(heirs.values()))
                heir.carry_on(model, {slot: one[1] for slot, one in heirs.items()}, bodies)
        columns = min(self.commands.shape[1], fresh.commands.shape[1])
        for name in ("commands", "_applied", "_queue"):
            getattr(fresh, name)[new, ..., :columns] = getattr(self, name)[old, ..., :columns]
        fresh.cameras.mounts[new] = self.cameras.mounts[old]
        fresh.state.crashes[new] = self.state.crashes[old]
        was_in, is_in = self.state.world_of[old], fresh.state.world_of[new]
        for rate_hz in (TICKS_PER_S, *fresh.sensors.held):
            before, after = self.sensors.moment(rate_hz), fresh.sensors.moment(rate_hz)
            after.worlds["tick"] = ticks
            after.worlds["tick"][is_in] = before.worlds["tick"][was_in]
            after.bodies[new], after.sensed[new] = before.bodies[old], before.sensed[old]
            for index in range(len(worlds)):
                settle_world(after.worlds, index, after.bodies)
        if self.last_motions is not None:
            fresh.feel_acceleration()[new] = self.last_motions[old]
        vars(self).update(vars(fresh))

    def feel_acceleration(self) -> Array:
        """Keep the last tick's velocities in `last_motions`, so that acceleration can be read."""
        self.last_motions = self.motions.copy()
        return self.last_motions

    def _start(self, index: int) -> None:
        spec, world = self.specs[index], self.state.worlds[index]
        world["tick"] = 0
        world["peers_collide"] = spec.flags.peers_collide
        world["peers_visible"] = spec.flags.peers_visible
        first = int(world["first_body"])
        bodies = slice(first, first + len(spec.vehicles))
        self.vehicles[bodies] = spec.vehicles
        self.agents[bodies] = [vehicle.agent for vehicle in spec.vehicles]
        radii_m = [
            self._spawn(body, vehicle, spec) for body, vehicle in enumerate(spec.vehicles, first)
        ]
        world["largest_radius_m"] = max(radii_m, default=1.0)
        settle_world(self.state.worlds, index, self.state.bodies)
        self.sensors.start(index, bodies)

    def _spawn(self, index: int, spec: VehicleSpec, world: WorldSpec) -> float:
        agent, start, route = spec
        shape, varied, setup = agent.built.body, world.flags.randomisation, _setup(agent, world)
        stream = setup.stream("body")
        radius_m = (max if shape.is_round else math.hypot)(shape.length_m, shape.width_m) / 2
        fields = _BLANK_BODY | {
            **start._asdict(),
            "cos_yaw": math.cos(start.yaw_rad),
            "sin_yaw": math.sin(start.yaw_rad),
            "half_length_m": shape.length_m / 2,
            "half_width_m": shape.width_m / 2,
            "height_m": shape.height_m,
            "radius_m": radius_m,
            "clearance_m": shape.clearance_m,
            "half_wheelbase_m": shape.wheelbase_m / 2,
            "flies": shape.flies,
            "contact_tick": NEVER,
            "noise_key": stream.below(2**53),
            "latency_ticks": stream.below(int(varied.latency * MOST_LATENCY_TICKS) + 1),
            "reach_m": route.reach_m,
            "waypoint_count": len(route.waypoints_m),
            "loops": route.loops | LAP * route.is_lap,
        }
        self.state.bodies[index] = tuple(fields.values())
        self.state.has_round_bodies |= shape.is_round
        self.state.load_route(index, route)
        camera = agent.camera
        mount = mount_for(
            agent.built, *((camera.mode, camera.vertical_fov_deg) if camera else ("driver", None))
        )
        self.cameras.mounts[index] = misaligned(mount, varied.camera * mount.onboard, stream)
        model, slot = self._slots[index]
        model.state[slot] = 0
        model.reset(slot, setup, self.state.bodies[index])
        self.halt(index)
        return radius_m

    def put(self, index: int, pose: Pose, speed_mps: float = 0.0) -> None:
        """Put a ground vehicle down somewhere else, rolling forward. Its totals go on."""
        body, cos, sin = self.state.bodies[index], math.cos(pose.yaw_rad), math.sin(pose.yaw_rad)
        motion = {"east_mps": cos * speed_mps, "north_mps": sin * speed_mps, "spin_z_radps": 0.0}
        for name, value in {**pose._asdict(), "cos_yaw": cos, "sin_yaw": sin, **motion}.items():
            body[name] = value
        model, slot = self._slots[index]
        model.state[slot] = 0
        model.set_rolling(slot, speed_mps)
        settle_world(self.state.worlds, int(self.state.world_of[index]), self.state.bodies)

    def teleport(self, index: int, pose: Pose, velocity_mps: Vector, spin_radps: Vector) -> None:
        """Any vehicle starts afresh there, so none flies back. Its totals and commands go on."""
        body, world = self.state.bodies[index], int(self.state.world_of[index])
        turn = {"cos_yaw": math.cos(pose.yaw_rad), "sin_yaw": math.sin(pose.yaw_rad)}
        rest = dict.fromkeys(("move_x_m", "move_y_m", "move_z_m", "move_yaw_rad", "arms"), 0)
        for name, value in (pose._asdict() | turn | rest).items():
            body[name] = value
        self.motions[index] = 0.0
        model, slot = self._slots[index]
        model.state[slot] = 0
        model.reset(slot, _setup(self.agents[index], self.specs[world]), body)
        self.motions[index] = (*velocity_mps, *spin_radps)
        model.set_moving(slot, body)
        if self.last_motions is not None:
            self.last_motions[index] = self.motions[index]
        settle_world(self.state.worlds, world, self.state.bodies)

    def mirror(self, index: int, mirror: Mirror) -> None:
        model, slot = self._slots[index]
        model.mirror(slot, self.state.bodies[index], mirror)
        settle_world(self.state.worlds, int(self.state.world_of[index]), self.state.bodies)

    def agility_of(self, index: int) -> Agility:
        model, slot = self._slots[index]
        return model.agility(slot)

    def model_of(self, index: int) -> VehicleModel:
        return self._slots[index][0]

    def tick_of(self, index: int) -> int:
        """The episode's tick in a body's own world."""
        return int(self.state.worlds["tick"][self.state.world_of[index]])

    def own_frame(self, index: int) -> Array | None:
        model, slot = self._slots[index]
        return model.own_frame(slot)

    def member_sensors(self, index: int) -> MemberSensors | None:
        model, slot = self._slots[index]
        return model.member_sensors(slot, self.state.bodies[index])

    def encode(self, index: int, command: Command) -> list[float]:
        """A command as a row of `commands`, where it holds until it is replaced."""
        row = self.model_of(index).encode(command)
        return row + [math.nan] * (self.commands.shape[1] - len(row))

    def halt(self, index: int) -> None:
        """Stop a vehicle from the next tick on, ahead of any delayed commands."""
        if (kind := self.agents[index].vehicle.id) not in self._stops:
            self._stops[kind] = self.encode(index, STOP)
        self.commands[index] = self._applied[index] = self._queue[index] = self._stops[kind]

    def advance(self, ticks: int, worlds: Sequence[int] | None = None) -> None:
        """Run the given worlds, each named once, or all of them."""
        state, chosen, moving = self.state, self._all_worlds, self._all_moving
        if worlds is not None and len(worlds) < len(chosen):
            chosen, running = np.array(worlds, np.int64), np.zeros(len(chosen), np.bool_)
            running[chosen] = True
            moving = running[state.world_of]
        threads = min(state.threads, len(chosen) // _WORLDS_A_THREAD)
        scene = (
            chosen, state.worlds, state.bodies, state.crashes, state.routes_m, state.openings,
            state.layouts, state.boxes, state.grids, state.model_tables,
        )  # fmt: skip
        claimed, shortcuts = np.empty(1, np.int64), state.shortcuts
        alone = (*scene, state.near(0), claimed)
        commands, sensing = self._applied, self.sensors.works_each_tick
        queued = (chosen, state.worlds, state.bodies, self.commands, self._queue, commands)
        for ticks_left in range(ticks, 0, -1):
            if ticks_left == 1 and self.last_motions is not None:
                np.copyto(self.last_motions, self.motions, where=moving[:, None])
            if self._has_latency:
                shortcuts[delay_commands](*queued)
            if sensing:
                self.sensors.before_tick(chosen)
            for model in self.models:
                model.advance(state.bodies, commands, moving)
            for model in self._coupled:
                model.couple(state, moving)
            if threads > 1:
                share(threads, lambda n, jobs: move_worlds(*scene, state.near(n), jobs))
            else:  # sharing would cost more than one world's tick
                claimed[0] = 0
                shortcuts[move_worlds](*alone)
            if sensing:
                self.sensors.after_tick(chosen)

    def states(self, readers: Sequence[int]) -> list[VehicleState]:
        state, states = self.state, []
        for index, sensed in sensed_telemetry(self.sensors, self.agents, list(readers)).items():
            model, slot = self._slots[index]
            body = state.bodies[index]
            telemetry = model.telemetry(slot, body, self._applied[index]) | sensed
            if self.agents[index].driver.gate:
                layout = self.specs[state.world_of[index]].layout
                telemetry |= traffic_light_telemetry(layout, pose_of(body), self.tick_of(index))
            states.append(VehicleState.of(body, self.tick_of(index), telemetry))
        return states

    def arrays(self) -> dict[str, Array]:
        """Everything that changes during an episode, by name. These are the live arrays."""
        arrays = {"commands": self.commands, "applied": self._applied, "queue": self._queue}
        arrays |= {"crashed": self.state.crashes["crashed"], **self.sensors.now._asdict()}
        for rate_hz, held in self.sensors.held.items():
            arrays |= {f"{name}@{rate_hz:g}": array for name, array in held._asdict().items()}
        return arrays | {model.descriptor.id: model.state for model in self.models}

    def state_hash(self) -> str:
        """A digest of where everything is, how it moves and what it has done so far."""
        digest = hashlib.sha256(self.state.worlds.tobytes())
        bodies = self.state.bodies
        if any(model.is_stretched for model in self.models):  # thousands of them may be idle
            on_scene = np.flatnonzero(bodies["y_m"] != DEPOT_NORTH_M).astype("<i8")
            digest.update(on_scene.tobytes())
            bodies = bodies.view(np.float64).reshape(len(bodies), -1)[on_scene]
        for array in (bodies, *(model.state for model in self.models)):
            digest.update(array.tobytes())
        digest.update(np.flatnonzero(self.state.crashes["crashed"]).astype("<i8").tobytes())
        return digest.hexdigest()[:32]


def _setup(agent: Agent, world: WorldSpec) -> Setup:
    own = (agent.agent_id, agent.params, agent.param_texts)
    flags = world.flags
    return Setup(world.seed, *own, flags.randomisation, flags.peers_visible, world.layout.patches)
