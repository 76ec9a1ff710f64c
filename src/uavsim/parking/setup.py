"""What fleets are told of a built world: its map, its bays and their own build."""

from collections.abc import Iterator, Sequence

import numpy as np

from uavsim.control.fleet.garage.bays import is_in_bay
from uavsim.control.fleet.mission import FleetConfig, FleetSetup
from uavsim.control.messages import RobotShape
from uavsim.control.planning.garage import Garage
from uavsim.errors import InputError
from uavsim.geometry.boxes import Floats, point_gaps_m
from uavsim.geometry.planar import Pose2D
from uavsim.sim.specs import VehicleSpec
from uavsim.sim.vehicles.parking_robot import robot_shape
from uavsim.sim.world.layout import Layout

_HEADROOM_M = 2.0  # whatever is higher, a car on the robots passes beneath


def is_car(vehicle: VehicleSpec) -> bool:
    """Whether robots can drive beneath it."""
    return vehicle.agent.vehicle.body.clearance_m > 0


def fleet_setup(config: FleetConfig, layout: Layout, vehicles: Sequence[VehicleSpec]) -> FleetSetup:
    """A bay is booked as occupied if it says so, or if a car or a solid starts in it."""
    solids = layout.boxes[layout.boxes["bottom_m"] < _HEADROOM_M]
    yaws_rad = np.arctan2(solids["sin_yaw"], solids["cos_yaw"])
    columns = (
        solids["x_m"],
        solids["y_m"],
        yaws_rad,
        solids["half_length_m"],
        solids["half_width_m"],
    )
    walls: Floats = np.column_stack(columns)
    cars = [Pose2D(*one.start[:2]) for one in vehicles if is_car(one)]
    bays = tuple(
        bay._replace(
            occupied=bay.occupied
            or any(is_in_bay(bay, car) for car in cars)
            or bool((point_gaps_m(walls, np.array([bay.pose_in_world[:2]])) < 0).any())
        )
        for bay in layout.bays
    )
    return FleetSetup(Garage(bays, tuple(walls.ravel().tolist())), tuple(_shapes(config, vehicles)))


def _shapes(config: FleetConfig, vehicles: Sequence[VehicleSpec]) -> Iterator[RobotShape]:
    agents = {one.agent.agent_id: one.agent for one in vehicles}
    for agent_id in config.agent_ids:
        if not (agent_id in agents and (shape := robot_shape(agents[agent_id]))):
            problem = f"{agent_id!r} should be a parking robot in a world that the agents share"
            raise InputError(f"fleet.members: {problem}", "fleet.members")
        yield shape
