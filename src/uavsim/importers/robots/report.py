"""What `rusim inspect` tells of a robot."""

from collections.abc import Iterator

from uavsim.importers.robots.findings import Findings, place_of
from uavsim.importers.robots.reading import Robot
from uavsim.sim.vehicles.urdf.params import RobotParams
from uavsim.sim.vehicles.urdf.vehicle import sensor_pose

_TITLES = {"lidar": "Lidar", "camera": "Camera", "imu": "IMU"}
_REMARKS = {"camera.fov_deg": ", from top to bottom"}
_NAV2_FRAMES = ("base_footprint", "base_link")
_LIMITS = ("top_speed_mps", "accel_mps2")
_TURNING_LIMITS, _STEERING_LIMITS = ("top_yaw_rate_degps", "yaw_accel_degps2"), ("lock_deg",)


def _lines(findings: Findings) -> Iterator[str]:
    for key, (text, source) in sorted(findings.found.items()):
        if key not in findings.undecided:
            yield f"{key} = {text}{_REMARKS.get(key, '')}  ({place_of(source)})"


def robot_report(robot: Robot) -> list[str]:
    """What was read, from where, and what was left out, as plain lines."""
    lines = [f"Robot {robot.description.name}, with {len(robot.description.links)} links"]
    for title, told in _sections(robot).items():
        lines += [f"{title}:", *(f"  {line}" for line in told)] if told else []
    return lines


def _sections(robot: Robot) -> dict[str, list[str]]:
    described, settings = robot.description, robot.description.settings
    links = described.links
    turning = _STEERING_LIMITS if settings.get("drive.type") == "ackermann" else _TURNING_LIMITS
    limits = [RobotParams.model_fields[name] for name in (*_LIMITS, *turning)]
    report = {
        "Frames": [
            f"{described.odom_frame} -> {links[0].name}; odometry is of {described.base_frame}",
            *(
                f"there is no {frame}, which Nav2's stock parameters name"
                for frame in _NAV2_FRAMES
                if frame not in described.in_body
            ),
        ],
        "Wheels": [
            f"{link.joint} ({'steering' if link.steers else f'radius {link.wheel_radius_m:.4g} m'})"
            for link in links
            if link.wheel_radius_m or link.steers
        ],
        "Read": list(_lines(robot.findings)),
        "Not in the file, so by default": [
            f"{limit.alias} = {limit.default:g}" for limit in limits if limit.alias not in settings
        ],
    }
    for found, sensor in zip(robot.sensors, described.sensors, strict=True):
        if (title := _TITLES[sensor.kind]) not in report:
            ahead_m, left_m, up_m = sensor_pose(described, sensor)[:3]
            place = f"{ahead_m:z.3f} m ahead, {left_m:z.3f} m left and {up_m:z.3f} m up"
            report[title] = [
                f"{sensor.name}, in the frame {sensor.frame}",
                f"{place}, from the middle of the body's underside",
                *([f"{sensor.rate_hz:g} pictures a second"] if sensor.rate_hz else []),
                *_lines(found.findings),
            ]
    return report | {
        "Still needed": [f"{key}, since {reason}" for key, reason in described.undecided.items()],
        "Left out": robot.notes.left_out,
        "Warnings": robot.warnings,
    }
