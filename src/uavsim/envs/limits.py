"""How large a batch may be."""

from collections.abc import Sequence

from uavsim.envs.options import Options, of_agent
from uavsim.errors import InputError
from uavsim.sim.sensor_params import PIXEL_SENSORS
from uavsim.sim.setup.blueprint import MOST_RECORDS
from uavsim.sim.simulation import Simulation
from uavsim.sim.specs import WorldSpec

MOST_BODIES = 2**18
MOST_READINGS = 2**28  # pixels and lidar beams of one step
MOST_WAYPOINTS = 2**24  # every vehicle takes the room of the longest route


def check_scene_size(specs: Sequence[WorldSpec], count: int) -> None:
    """`specs` are the worlds of one copy."""
    vehicles = [vehicle for spec in specs for vehicle in spec.vehicles]
    if not 0 < (bodies := count * len(vehicles)) <= MOST_BODIES:
        raise InputError(f"a batch holds 1 to {MOST_BODIES} vehicles, not {bodies}")
    records = max(len(spec.layout.boxes) + len(spec.layout.faces) for spec in specs)
    _check_total(count, len(specs) * records, MOST_RECORDS, "boxes and faces")
    waypoints = max(len(vehicle.route.waypoints_m) for vehicle in vehicles)
    _check_total(count, len(vehicles) * waypoints, MOST_WAYPOINTS, "waypoints")


def check_readings(
    options: Options, simulation: Simulation, learners: list[int], count: int
) -> None:
    """`simulation` holds one copy."""
    readings = 0
    for index in learners:
        agent, has = simulation.agents[index], simulation.sensors.has
        pixels = agent.camera.width * agent.camera.height if agent.camera else 0
        sizes = {
            "image": pixels,
            **{sensor: pixels * has(sensor, index) for sensor in PIXEL_SENSORS},
            "lidar": agent.sensors.lidar.beams * has("lidar", index),
        }
        names = of_agent(options.observations, agent.agent_id)
        listed = [names] if isinstance(names, str) else names
        listed = listed if isinstance(listed, list | tuple) else list(sizes)
        readings += sum(size for name, size in sizes.items() if name in listed)
    _check_total(count, readings, MOST_READINGS, "pixels and lidar beams a step")


def _check_total(count: int, each: int, most: int, what: str) -> None:
    if count * each > most:
        raise InputError(f"{count} copies of this scene are over the limit of {most} {what}")
