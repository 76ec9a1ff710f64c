"""From the `fleet` of a scenario file to what a reset takes."""

import math
from collections.abc import Iterator

from uavsim.control.fleet.mission import FleetConfig, MemberConfig, MissionStep
from uavsim.control.fleet.planning import Planner, check_mission_size
from uavsim.errors import InputError
from uavsim.files.blanks import refuse_blanks
from uavsim.files.document import Node, named_file, read_document, validated
from uavsim.geometry.planar import Pose2D
from uavsim.geometry.wire import yaw_from_wire
from uavsim.params import parse_point
from uavsim.parking.schema import FleetSection, MissionFile, StepSection
from uavsim.scenario.runtime.subsystem import Origins
from uavsim.scenario.trajectory_files import load_trajectory
from uavsim.sim.config import Settings


def read_fleet(
    section: FleetSection,
    node: Node,
    base: FleetConfig,
    params: Settings,
    origins: Origins,
) -> FleetConfig:
    """`base` with what `section` says. `params` are already merged."""
    for key, child in node.value.items() if isinstance(node.value, dict) else ():
        if key != "params" or child.value is not None:
            refuse_blanks(child, "fleet", key)
    fleet = base._replace(params=params)
    origins.setdefault((None, "fleet.members"), node)
    if section.members is not None:
        origins[None, "fleet.members"] = node.at(["members"])
        members = (
            MemberConfig(one.agent_id, Pose2D(one.ahead_m, one.left_m, math.radians(one.turn_deg)))
            for one in section.members
        )
        fleet = fleet._replace(members=tuple(members))
    if start := section.start:
        east_m, north_m, _ = parse_point(start.position or "0,0")
        fleet = fleet._replace(
            start_in_world=Pose2D(east_m, north_m, yaw_from_wire(start.yaw_deg or 0.0))
        )
    steps, listed = section.mission, node.at(["mission"])
    if section.mission_file is not None:
        if steps is not None:
            raise listed.error("fleet: give mission or missionFile, not both")
        root = read_document(named_file(node.at(["missionFile"]), "missionFile"))
        refuse_blanks(root)
        steps, listed = validated(MissionFile, root).mission, root.at(["mission"])
    if steps is not None:
        origins[None, "mission"] = listed
        origins.update({(None, f"mission[{n}]"): listed.at([n]) for n in range(len(steps))})
        fleet = fleet._replace(mission=tuple(_mission(steps, listed, fleet)))
    return fleet


def _mission(steps: list[StepSection], listed: Node, fleet: FleetConfig) -> Iterator[MissionStep]:
    planner, point_count = None, 0
    for index, step in enumerate(steps):
        if drive := step.drive or step.crab:
            shape = (drive.length_m, drive.offset_m, drive.radius_m, math.radians(drive.turn_deg))
            yield MissionStep("drive", *shape, drive.speed_mps, math.radians(drive.beta_deg))
        elif eight := step.figure_of_eight:
            yield MissionStep(
                "figure_of_eight",
                radius_m=eight.radius_m,
                speed_mps=eight.speed_mps,
                beta_rad=math.radians(eight.beta_deg),
            )
        elif follow := step.follow:
            named, beta_rad = listed.at([index, "follow", "file"]), math.radians(follow.beta_deg)
            try:
                planner = planner or Planner(fleet)
                # Here too, or a short mission could have gigabytes read before it is planned.
                check_mission_size(len(steps), point_count)
            except InputError as error:
                raise named.error(str(error)) from None
            travel = planner.shape(follow.speed_mps, beta_rad)
            points = load_trajectory(named_file(named, "file"), **travel).points
            point_count += len(points)
            yield MissionStep("follow", beta_rad=beta_rad, points=tuple(points))
        elif spin := step.spin:
            yield MissionStep(
                "spin", turn_rad=math.radians(spin.turn_deg), wheels_only=spin.feedback == "wheels"
            )
        else:
            yield MissionStep("clamp" if step.clamp else "release")
