"""The fleets of a real machine, which has no scene: those of a scenario file, or a lone robot."""

from typing import NamedTuple

from uavsim.chassis.profile_files import load_profile
from uavsim.control.fleet.mission import FleetConfig, FleetSetup, MemberConfig, MissionStep
from uavsim.errors import InputError, quoted
from uavsim.parking.mission_keeper import MissionKeeper
from uavsim.scenario.ros_names import ros_names


class MachineFleets(NamedTuple):
    """It has no mission and no job, since a real machine starts nothing by itself."""

    config: FleetConfig
    setup: FleetSetup
    names: dict[str, str]  # in topics, by agent id


def machine_fleets(file: str, agent_id: str, profile: str) -> MachineFleets:
    """The file's fleets or, with `agent_id`, the one robot that `profile` describes."""
    if file:
        config, setup = _read(file)
    else:
        config = FleetConfig((MemberConfig(agent_id),))
        setup = FleetSetup(shapes=(load_profile(profile).shape,))
    names = dict(zip(config.agent_ids, ros_names(config.agent_ids), strict=True))
    if not (file and agent_id):
        return MachineFleets(config, setup, names)
    if agent_id not in names:
        raise InputError(f"{file}: the fleet has no member {quoted(agent_id)}")
    index = config.agent_ids.index(agent_id)
    shape, body = setup.shapes[index], load_profile(profile).body
    # The stop field goes round the file's robot.
    if body and (body.length_m > shape.length_m or body.width_m > shape.width_m):
        raise InputError(
            f"{file}: {agent_id} is {shape.length_m:g} by {shape.width_m:g} m there, but "
            f"{body.length_m:g} by {body.width_m:g} m in its profile. Give it its own vehicleId"
        )
    member = [one for fleet in config.fleets for one in fleet.members][index]
    own = FleetConfig((member,), params=config.params)
    return MachineFleets(own, setup._replace(shapes=(shape,)), names)


def _read(file: str) -> tuple[FleetConfig, FleetSetup]:
    # These load the simulator, which the nodes of a simulation do without.
    from uavsim.parking.setup import fleet_setup
    from uavsim.plugins.loading import installed_catalog
    from uavsim.scenario.format.loader import load_trusted_scenario
    from uavsim.scenario.runtime.core import Runtime

    scenario, runtime = load_trusted_scenario(file), Runtime(installed_catalog())
    config: FleetConfig | None = scenario.config.sections.get("fleet")
    if config is None:
        raise InputError(f"{scenario.file}: has no `fleet`")
    others = tuple(one._replace(mission=()) for one in config.other_fleets)
    config = config._replace(mission=(), other_fleets=others, jobs=())
    scenario.check(runtime)
    try:
        world, *apart = runtime.check(scenario.config).build(scenario.config.seed)
        own = () if apart else world.vehicles[: len(scenario.config.agents) or 1]
        setup = fleet_setup(config, world.layout, own)
        MissionKeeper(config, setup)
    except InputError as error:
        raise scenario.locate(error) from None
    return config, setup


def prepare_routes(keeper: MissionKeeper) -> None:
    """Build the router's grids now. Later, that pause would let a moving robot's command lapse."""
    bays = keeper.site.bays.bays
    for fleet in keeper.coordinators if bays else ():
        speed_mps = fleet.planner.control.max_speed_mps
        step = MissionStep("move", speed_mps=speed_mps, from_bay=bays[0].id, to_bay=bays[-1].id)
        arc = fleet.planner.quarter_arc(step)
        fleet.valet.routing.survey(step, bays[-1].pose_in_world, set(), arc)
