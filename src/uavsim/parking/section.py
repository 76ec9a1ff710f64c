"""From the `fleet`, `fleets` and `jobs` of a scenario file to what a reset takes."""

import math
from collections.abc import Iterator

from pydantic.alias_generators import to_camel

from uavsim.control.fleet.mission import FleetConfig, Job, MemberConfig, MissionStep, OtherFleet
from uavsim.control.fleet.planning import Planner, check_mission_size
from uavsim.errors import InputError
from uavsim.files.blanks import refuse_blanks
from uavsim.files.document import Node, named_file, read_document, validated
from uavsim.geometry.planar import Pose2D
from uavsim.geometry.wire import yaw_from_wire
from uavsim.params import parse_point
from uavsim.parking.schema import FleetKeys, MissionFile, OneFleet, StepSection
from uavsim.scenario.format.translate import Translator
from uavsim.scenario.runtime.subsystem import ScenarioReader
from uavsim.scenario.trajectory_files import load_trajectory

MOST_FLEETS = 16


def read_fleets(file: FleetKeys, reader: ScenarioReader, base: FleetConfig) -> FleetConfig:
    """`base` with what the file says. A list of fleets or of jobs replaces that of `base`."""
    root, origins, config = reader.root, reader.origins, base
    if file.fleet:
        config = base._replace(params={**base.params, **reader.settings(None, "fleet", "params")})
        if file.fleets and (own := file.fleet.model_fields_set & OneFleet.model_fields.keys()):
            raise root.at(["fleet"]).error(
                f"fleet: beside `fleets` it holds only params, not {min(own)}"
            )
        if config.other_fleets and file.fleet.members:
            config = FleetConfig(params=config.params, jobs=config.jobs)
        config = _read_fleet(file.fleet, reader, ("fleet",), config, "")
    if file.fleets is not None:
        if not 0 < len(file.fleets) <= MOST_FLEETS:
            raise root.at(["fleets"]).error(f"fleets: should list 1 to {MOST_FLEETS} fleets")
        fleets = []
        for index, one in enumerate(file.fleets):
            prefix = f"{one.name}." * (len(file.fleets) > 1)
            empty = FleetConfig(params=config.params, name=one.name, jobs=config.jobs)
            fleets.append(_read_fleet(one, reader, ("fleets", index), empty, prefix))
        origins[None, "fleet.members"] = root.at(["fleets"])
        others = tuple(OtherFleet(one.name, *one[:3]) for one in fleets[1:])
        config = fleets[0]._replace(other_fleets=others)
    if file.jobs is not None:
        refuse_blanks(root.at(["jobs"]), "jobs")
        origins.setdefault((None, "fleet.members"), root.at(["jobs"]))
        origins.update({(None, f"jobs[{n}]"): root.at(["jobs", n]) for n in range(len(file.jobs))})
        config = config._replace(jobs=tuple(Job(one.from_bay, one.to_bay) for one in file.jobs))
    return config


def _read_fleet(
    section: OneFleet,
    reader: ScenarioReader,
    where: tuple[str | int, ...],
    fleet: FleetConfig,
    prefix: str,
) -> FleetConfig:
    """`prefix` tells its keys in errors from those of other fleets."""
    node, origins = reader.root.at(where), reader.origins
    for key, child in node.value.items() if isinstance(node.value, dict) else ():
        if key != "params" or child.value is not None:
            refuse_blanks(child, *where, key)
    origins.setdefault((None, f"{prefix}fleet.members"), node)
    if section.members is not None:
        origins[None, f"{prefix}fleet.members"] = node.at(["members"])
        members = (
            MemberConfig(one.agent_id, Pose2D(one.ahead_m, one.left_m, math.radians(one.turn_deg)))
            for one in section.members
        )
        fleet = fleet._replace(members=tuple(members))
    if start := section.start:
        fleet = fleet._replace(start_in_world=_pose(start.position or "0,0", start.yaw_deg or 0.0))
    steps, listed = section.mission, node.at(["mission"])
    if section.mission_file is not None:
        if steps is not None:
            raise listed.error("fleet: give mission or missionFile, not both")
        root = read_document(named_file(node.at(["missionFile"]), "missionFile"))
        refuse_blanks(root)
        steps, listed = validated(MissionFile, root).mission, root.at(["mission"])
    if steps is not None:
        origins[None, f"{prefix}mission"] = listed
        origins.update({(None, f"{prefix}mission[{n}]"): listed.at([n]) for n in range(len(steps))})
        fleet = fleet._replace(mission=tuple(_mission(steps, listed, fleet)))
    return fleet


def _pose(position: str, yaw_deg: float) -> Pose2D:
    return Pose2D(*parse_point(position)[:2], yaw_from_wire(yaw_deg))


def _mission(steps: list[StepSection], listed: Node, fleet: FleetConfig) -> Iterator[MissionStep]:
    point_count = 0
    for index, section in enumerate(steps):
        (kind,) = section.model_fields_set
        node = listed.at([index, to_camel(kind)])
        step = _step(section)._replace(params=Translator(node, {}).settings(None, "params"))
        if follow := section.follow:
            named = node.at(["file"])
            try:
                # Here too, or a short mission could have gigabytes read before it is planned.
                check_mission_size(len(steps), point_count)
                planner = Planner(fleet)
                travel = planner.shape(follow.speed_mps, step.beta_rad, planner.control_for(step))
            except InputError as error:
                raise named.error(str(error)) from None
            points = load_trajectory(named_file(named, "file"), **travel).points
            point_count += len(points)
            step = step._replace(points=tuple(points))
        yield step


def _step(step: StepSection) -> MissionStep:
    if drive := step.drive or step.crab:
        shape = (drive.length_m, drive.offset_m, drive.radius_m, math.radians(drive.turn_deg))
        return MissionStep("drive", *shape, drive.speed_mps, math.radians(drive.beta_deg))
    if eight := step.figure_of_eight:
        beta_rad = math.radians(eight.beta_deg)
        return MissionStep(
            "figure_of_eight", radius_m=eight.radius_m, speed_mps=eight.speed_mps, beta_rad=beta_rad
        )
    if follow := step.follow:
        return MissionStep("follow", beta_rad=math.radians(follow.beta_deg))
    if spin := step.spin:
        return MissionStep(
            "spin", turn_rad=math.radians(spin.turn_deg), wheels_only=spin.feedback == "wheels"
        )
    if goto := step.goto:
        pose = _pose(goto.position or "0,0", goto.yaw_deg or 0.0)
        return MissionStep("goto", speed_mps=goto.speed_mps, to_bay=goto.bay or "", to_pose=pose)
    if move := step.move:
        return MissionStep(
            "move", speed_mps=move.speed_mps, from_bay=move.from_bay, to_bay=move.to_bay
        )
    return MissionStep("clamp" if step.clamp else "release")
