"""Seeded garages with pillars, badly parked cars and jobs, as the data of a scenario file."""

import math
import random
from typing import Any

Json = dict[str, Any]

_BAY_M, _PILLAR_M, _CROSS_AISLE_M = 5.0, 0.5, 7.0
_BAYS_BETWEEN_PILLARS = 3
_MOST_OFF_M, _MOST_OFF_DEG = 0.2, 5.0


def generated_garage(
    seed: int, aisles: int = 1, row: int = 6, jobs: int = 2, fleets: int = 1, robots: int = 2
) -> Json:
    """Each aisle has `row` bays on either side, and a cross aisle at both ends.

    The whole garage is turned by a random angle. Six bays in ten hold a car. Each robot's Detour
    is 40 to 150 ms late, which its estimator is not told.
    """
    draw = random.Random(seed)
    pitch_m, aisle_m, turn_rad = (
        draw.uniform(2.6, 2.9),
        draw.uniform(6, 7),
        draw.uniform(0, math.tau),
    )

    def place(x_m: float, y_m: float, yaw_deg: float = 0.0) -> Json:
        cos, sin = math.cos(turn_rad), math.sin(turn_rad)
        position = [round(cos * x_m - sin * y_m, 4), round(sin * x_m + cos * y_m, 4)]
        return {"position": position, "yawDeg": round(yaw_deg - math.degrees(turn_rad), 4)}

    gaps = [(number + _BAYS_BETWEEN_PILLARS) // _BAYS_BETWEEN_PILLARS for number in range(row)]
    xs_m = [(number + 0.5) * pitch_m + gap * _PILLAR_M for number, gap in enumerate(gaps)]
    pillars_m = [x_m - (pitch_m + _PILLAR_M) / 2 for x_m in xs_m[::_BAYS_BETWEEN_PILLARS]]
    pillars_m.append(xs_m[-1] + (pitch_m + _PILLAR_M) / 2)
    span_m, middles_m, boxes = aisle_m + 2 * _BAY_M + 0.4, [], []
    for aisle in range(aisles):
        for side in (-1, 1):
            y_m = aisle * span_m + side * (aisle_m + _BAY_M) / 2
            middles_m += [(x_m, y_m) for x_m in xs_m]
            size = [_PILLAR_M, 2.5, _PILLAR_M]
            boxes += [place(x_m, y_m - side * 1.7) | {"size": size} for x_m in pillars_m]
    west_m, east_m = -_CROSS_AISLE_M, pillars_m[-1] + _CROSS_AISLE_M
    south_m, north_m = -span_m / 2 - 0.1, (aisles - 0.5) * span_m + 0.1
    corners = ((west_m, south_m), (east_m, south_m), (east_m, north_m), (west_m, north_m))
    wall = {"points": [place(*one)["position"] for one in corners], "closed": True, "heightM": 2.5}
    bays = [{"id": str(number), **place(*at)} for number, at in enumerate(middles_m, 1)]

    taken = draw.sample(range(len(bays)), round(0.6 * len(bays)))
    vehicles = []
    for number in taken:
        x_m, y_m = (one + draw.uniform(-_MOST_OFF_M, _MOST_OFF_M) for one in middles_m[number])
        yaw_deg = draw.uniform(-_MOST_OFF_DEG, _MOST_OFF_DEG) + draw.choice((0, 180))
        vehicles.append({
            "agentId": f"car{number + 1}",
            "vehicleId": "vehicle.passive_car.v1",
            "spawnPose": place(x_m, y_m, yaw_deg),
            "params": {"chassis.wheelbase_m": round(draw.uniform(2.4, 3.1), 3)},
        })  # fmt: skip
    queue = []
    for _ in range(jobs):
        target = draw.choice([number for number in range(len(bays)) if number not in taken])
        source = taken.pop(draw.randrange(len(taken)))
        taken.append(target)
        queue.append({"from": str(source + 1), "to": str(target + 1)})

    homes = [(west_m + 1.5, south_m + 3), (east_m - 1.5, north_m - 3), (west_m + 1.5, north_m - 3)]
    crews = [_crew(name, robots, draw) for name in "abc"[:fleets]]
    return {
        "runtime": {"seed": seed},
        "world": {"walls": [wall], "boxes": boxes, "bays": bays},
        "agents": {"vehicles": [robot for crew, _ in crews for robot in crew] + vehicles},
        "fleets": [
            fleet | {"start": place(*at)} for (_, fleet), at in zip(crews, homes, strict=False)
        ],
        "jobs": queue,
    }


def _crew(name: str, count: int, draw: random.Random) -> tuple[list[Json], Json]:
    model = "vehicle.parking_robot.v1" if count == 2 else "vehicle.parking_robot.compact.v1"
    sides_m = (0.0,) if count == 2 else (0.35, -0.35)
    places_m = [(ahead_m, left_m) for ahead_m in (1.375, -1.375) for left_m in sides_m]
    robots, members = [], []
    for number, (ahead_m, left_m) in enumerate(places_m, 1):
        late = {"detour.latency_s": draw.randint(4, 15) / 100}
        robots.append({"agentId": f"{name}{number}", "vehicleId": model, "params": late})
        members.append({"agentId": f"{name}{number}", "aheadM": ahead_m, "leftM": left_m})
    return robots, {"name": name, "members": members}
