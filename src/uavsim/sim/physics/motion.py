"""One tick of a world: each vehicle makes as much of its wanted move as fits, and slides on."""

import math

from uavsim.geometry.pose import Vector
from uavsim.sim.kernels.jit import device, kernel
from uavsim.sim.kernels.threads import claim
from uavsim.sim.kernels.vectors import add, dot, scale, subtract, wrap
from uavsim.sim.physics.broad_phase import (
    Area,
    gather_boxes,
    gather_peers,
    hash_peers,
    tyre_place_m,
)
from uavsim.sim.physics.crashes import judge_hit
from uavsim.sim.physics.gate_passing import pass_gates
from uavsim.sim.physics.laps import LAP, follow_lap
from uavsim.sim.physics.model_contact import may_touch, overlap_models, sweep_models
from uavsim.sim.physics.prisms import Prism, overlap, sweep
from uavsim.sim.physics.rounded import corner_radius_m, overlap_any, round_corners, sweep_any
from uavsim.sim.physics.triangle_tree import Bounds, Models, models_of
from uavsim.sim.records import TICK_S, TYRE_HALF_LENGTH_M, TYRE_HALF_WIDTH_M, TYRES, Array, Record

WALL_FRICTION = 0.4  # a vehicle within 22° of head-on sticks; any flatter and it slides
_SKIN_M = 1e-6  # the gap left at a contact, so that rounding never puts a body inside
_TURN_STRIDE_M = 0.005  # how far a corner may swing between two overlap tests
_MOST_STRIDES = 2000.0
_SLIDES = 3
_PUSHES = 4
QUIET_TICKS = 10  # contact that resumes sooner than this is still the same collision
_HARD_LANDING_MPS = 2.0
_WORLDS_A_JOB = 32


@device
def _prism(body: Record, at_m: Vector, cos_yaw: float, sin_yaw: float) -> Prism:
    top_m = at_m[2] + body.height_m
    length_m, width_m = body.half_length_m, body.half_width_m
    return Prism(at_m[0], at_m[1], cos_yaw, sin_yaw, length_m, width_m, at_m[2], top_m)


@device
def _count(models: Models | None) -> int:
    if models is None:
        return 0
    return len(models[0])


@device
def _note_contact(bodies: Array, own: int, other: int, tick: int) -> None:
    for index in (own, other):
        if index >= 0:
            if tick - bodies[index].contact_tick > QUIET_TICKS:
                bodies[index].collisions += 1
            bodies[index].contact_tick = tick


@device
def _translate(
    bodies: Array,
    crashes: Array,
    own: int,
    near: Array,
    count: int,
    models: Models | None,
    tick: int,
) -> tuple[Vector, bool]:
    """Where the wanted move ends, and whether anything was in its way."""
    body = bodies[own]
    at_m = (body.x_m, body.y_m, body.z_m)
    move_m = (body.move_x_m, body.move_y_m, max(body.move_z_m, -body.z_m))
    blocked = move_m[2] != body.move_z_m
    if blocked and (
        judge_hit(bodies, crashes, own, -1, (0.0, 0.0, 1.0))
        or body.move_z_m < -_HARD_LANDING_MPS * TICK_S
    ):
        _note_contact(bodies, own, -1, tick)
    # Among triangles it rises or sinks first, and then moves level.
    parts = 2 if _count(models) and move_m[2] != 0.0 else 1
    for part in range(parts):
        part_m = move_m
        if parts == 2:
            part_m = (move_m[0], move_m[1], 0.0) if part else (0.0, 0.0, move_m[2])
        at_m, stopped = _slide(bodies, crashes, own, at_m, part_m, near, count, models, tick)
        blocked |= stopped
    return at_m, blocked


@device
def _slide(
    bodies: Array,
    crashes: Array,
    own: int,
    at_m: Vector,
    move_m: Vector,
    near: Array,
    count: int,
    models: Models | None,
    tick: int,
) -> tuple[Vector, bool]:
    body, blocked = bodies[own], False
    for _ in range(_SLIDES):
        mover = _prism(body, at_m, body.cos_yaw, body.sin_yaw)
        first, normal, met = math.inf, (0.0, 0.0, 0.0), -1
        if models is not None:
            first, normal, _, _ = sweep_models(mover, corner_radius_m(body), move_m, models)
        for number in range(count):
            if models is None:
                share, facing = sweep(mover, move_m, near[number])
            else:
                share, facing = sweep_any(mover, corner_radius_m(body), move_m, near[number])
            if share < first:
                first, normal, met = share, facing, near[number].body
        if first > 1.0:
            return add(at_m, move_m), blocked
        blocked = True
        crashed = judge_hit(bodies, crashes, own, met, normal)
        if crashed or normal[2] <= 0.0 or met >= 0 or move_m[2] < -_HARD_LANDING_MPS * TICK_S:
            _note_contact(bodies, own, met, tick)  # settling on a roof is no collision
        made = max(0.0, first + _SKIN_M / dot(move_m, normal))
        at_m = add(at_m, scale(move_m, made))
        rest_m = scale(move_m, 1.0 - made)
        pressing_m = -dot(rest_m, normal)
        along_m = add(rest_m, scale(normal, pressing_m))
        length_m = math.sqrt(dot(along_m, along_m))
        if length_m <= WALL_FRICTION * pressing_m:
            break
        move_m = scale(along_m, 1.0 - WALL_FRICTION * pressing_m / length_m)
        move_m = (move_m[0], move_m[1], max(move_m[2], -at_m[2]))
    return at_m, blocked


@device
def turn_strides(body: Record) -> int:
    """At so many even steps its wanted turn is tested for overlaps."""
    return int(min(_MOST_STRIDES, abs(body.move_yaw_rad) * body.radius_m / _TURN_STRIDE_M)) + 1


@device
def _turn(
    bodies: Array, own: int, at_m: Vector, near: Array, count: int, models: Models | None, tick: int
) -> tuple[Vector, float, bool]:
    """Where turning ends and how far it got. A corner that meets a wall levers the body away."""
    body = bodies[own]
    if count + _count(models) == 0 or body.move_yaw_rad == 0.0:
        return at_m, body.move_yaw_rad, False
    strides = turn_strides(body)
    turned_rad, blocked = 0.0, False
    for stride in range(1, strides + 1):
        next_rad = body.move_yaw_rad * (stride / strides)
        cos_yaw, sin_yaw = math.cos(body.yaw_rad + next_rad), math.sin(body.yaw_rad + next_rad)
        trial_m, free = at_m, False
        for _ in range(_PUSHES):
            mover = _prism(body, trial_m, cos_yaw, sin_yaw)
            deepest_m, way_out, met = 0.0, (0.0, 0.0, 0.0), -1
            if models is not None:
                deepest_m, way_out = overlap_models(mover, corner_radius_m(body), models)
            for number in range(count):
                other = near[number]
                if models is None:
                    depth_m, outward = overlap(mover, other)
                else:
                    corner_m = corner_radius_m(body)
                    depth_m, outward = overlap_any(mover, corner_m, other, other.corner_m)
                if depth_m > deepest_m:
                    deepest_m, way_out, met = depth_m, outward, other.body
            free = deepest_m == 0.0
            if free or deepest_m > 2.0 * _TURN_STRIDE_M:
                break
            blocked = True
            _note_contact(bodies, own, met, tick)
            trial_m = add(trial_m, scale(way_out, deepest_m + _SKIN_M))
        if not free:
            return at_m, turned_rad, True
        at_m, turned_rad = trial_m, next_rad
    return at_m, turned_rad, blocked


@device
def _tyre_meets(body: Record, other: Record) -> bool:
    for tyre in range(TYRES):
        east_m, north_m = tyre_place_m(body, tyre)
        prism = Prism(
            body.x_m + east_m, body.y_m + north_m, body.cos_yaw, body.sin_yaw,
            TYRE_HALF_LENGTH_M, TYRE_HALF_WIDTH_M, body.z_m, body.z_m + body.clearance_m,
        )  # fmt: skip
        turn_rad = body.move_yaw_rad
        move_m = (body.move_x_m - turn_rad * north_m, body.move_y_m + turn_rad * east_m, 0.0)
        if sweep(prism, move_m, other)[0] <= 1.0:
            return True
    return False


@device
def _straddle(bodies: Array, own: int, near: Array, count: int, tick: int) -> int:
    """Drop from `near` the vehicles that fit beneath a body. One in a tyre's way stops it."""
    body, kept = bodies[own], 0
    for number in range(count):
        other = near[number]
        is_low = other.body >= 0 and other.top_m <= body.z_m + body.clearance_m
        if not is_low:
            near[kept] = other
            kept += 1
        elif bodies[other.body].clearance_m == 0.0 and _tyre_meets(body, other):
            _note_contact(bodies, own, other.body, tick)
            body.move_x_m, body.move_y_m, body.move_yaw_rad = 0.0, 0.0, 0.0
            body.east_mps, body.north_mps, body.spin_z_radps = 0.0, 0.0, 0.0
    return kept


@device
def _travel_m(body: Record) -> float:
    """The farthest that this tick can take a body's centre, pushes off walls included."""
    swing_m = abs(body.move_yaw_rad) * body.radius_m
    return float(abs(body.move_x_m) + abs(body.move_y_m) + 2.0 * _PUSHES * swing_m + 1e-3)


@device
def _is_idle(body: Record) -> bool:
    """It wants no move, and has no route or tyres that would need looking after."""
    wanted = abs(body.move_x_m) + abs(body.move_y_m) + abs(body.move_z_m) + abs(body.move_yaw_rad)
    return bool(wanted == 0.0 and body.waypoint_count == 0 and body.clearance_m == 0.0)


@device
def _room_m(body: Record, area: Area) -> Bounds:
    """An area, at the heights that the body may reach in this tick."""
    low_m, high_m = body.z_m + min(body.move_z_m, 0.0), body.z_m + max(body.move_z_m, 0.0)
    return (area[0], area[1], low_m), (area[2], area[3], high_m + body.height_m)


@device
def _to_waypoint_m(body: Record, waypoint_m: Array, at_m: Vector) -> float:
    up_m = waypoint_m[2] - at_m[2] if body.flies else 0.0
    return math.sqrt((waypoint_m[0] - at_m[0]) ** 2 + (waypoint_m[1] - at_m[1]) ** 2 + up_m**2)


@device
def _follow_route(body: Record, route_m: Array, from_m: Vector, to_m: Vector) -> None:
    """Progress is how much nearer the move came to the waypoint that was next."""
    if body.waypoint >= body.waypoint_count:
        return
    next_m = route_m[body.waypoint]
    body.progress_m += _to_waypoint_m(body, next_m, from_m) - _to_waypoint_m(body, next_m, to_m)
    for _ in range(body.waypoint_count):
        if _to_waypoint_m(body, route_m[body.waypoint], to_m) > body.reach_m:
            return
        body.waypoint += 1
        if body.waypoint == body.waypoint_count:
            if body.loops:
                body.waypoint = 0
                body.laps += 1
            return


@device
def _move(
    bodies: Array,
    crashes: Array,
    own: int,
    near: Array,
    count: int,
    models: Models | None,
    tick: int,
) -> None:
    body = bodies[own]
    from_m = (body.x_m, body.y_m, body.z_m)
    to_m, stopped = _translate(bodies, crashes, own, near, count, models, tick)
    to_m, turned_rad, levered = _turn(bodies, own, to_m, near, count, models, tick)
    made_m = subtract(to_m, from_m)
    if stopped or levered:
        body.east_mps, body.north_mps, body.up_mps = scale(made_m, 1.0 / TICK_S)
    if turned_rad != body.move_yaw_rad:
        body.spin_z_radps = turned_rad / TICK_S
    body.x_m, body.y_m, body.z_m = to_m
    if turned_rad != 0.0:
        yaw_rad = body.yaw_rad + turned_rad
        body.cos_yaw, body.sin_yaw = math.cos(yaw_rad), math.sin(yaw_rad)
        body.yaw_rad = wrap(yaw_rad)
    body.distance_m += math.sqrt(dot(made_m, made_m))


@device
def _note_progress(body: Record, route_m: Array, openings: Array, from_m: Vector) -> None:
    to_m = (body.x_m, body.y_m, body.z_m)
    if openings[0].half_width_m > 0.0:
        pass_gates(body, route_m, openings, from_m, to_m)
    elif body.loops & LAP:
        follow_lap(body, route_m, from_m, to_m)
    else:
        _follow_route(body, route_m, from_m, to_m)


@kernel
def move_worlds(
    chosen: Array,
    worlds: Array,
    bodies: Array,
    crashes: Array,
    routes_m: Array,
    openings: Array,
    layouts: Array,
    boxes: Array,
    grids: Array,
    tables: Models | None,
    near: Array,
    jobs: Array,
) -> None:
    """Advance the `chosen` worlds by one tick. Vehicles move in turn, and none pushes another."""
    while True:
        first = claim(jobs) * _WORLDS_A_JOB
        if first >= len(chosen):
            return
        for number in range(first, min(first + _WORLDS_A_JOB, len(chosen))):
            world = worlds[chosen[number]]
            world.tick += 1
            layout, crowded = world.layout, world.body_count > 1
            drift_m = 0.0
            for own in range(world.first_body, world.first_body + world.body_count):
                body = bodies[own]
                travel_m = _travel_m(body)
                drift_m = max(drift_m, travel_m)
                if _is_idle(body):
                    continue
                span_m = body.radius_m + travel_m
                area = (body.x_m - span_m, body.y_m - span_m, body.x_m + span_m, body.y_m + span_m)
                count = gather_boxes(layouts[layout], boxes[layout], grids[layout], area, near)
                if crowded and world.peers_collide:
                    count = gather_peers(world, bodies, own, area, drift_m, near, count)
                    if body.clearance_m > 0.0:
                        count = _straddle(bodies, own, near, count, world.tick)
                from_m = (body.x_m, body.y_m, body.z_m)
                if tables is None:
                    _move(bodies, crashes, own, near, count, None, world.tick)
                else:
                    round_corners(bodies, near, count)
                    models = models_of(tables, layout, layouts[layout].model_count)
                    if not may_touch(_room_m(body, area), models):
                        models = models_of(tables, layout, 0)
                    _move(bodies, crashes, own, near, count, models, world.tick)
                if not crashes[own].crashed:
                    _note_progress(body, routes_m[own], openings[own], from_m)
            if crowded:
                hash_peers(world, bodies)


@kernel
def settle_world(worlds: Array, index: int, bodies: Array) -> None:
    """Make a world's vehicles findable after they were placed by hand."""
    hash_peers(worlds[index], bodies)


@kernel
def delay_commands(
    chosen: Array, worlds: Array, bodies: Array, wanted: Array, queue: Array, applied: Array
) -> None:
    """Give each vehicle the command that it was sent `latency_ticks` ago."""
    depth = queue.shape[1]
    for number in range(len(chosen)):
        world = worlds[chosen[number]]
        for index in range(world.first_body, world.first_body + world.body_count):
            newest, due = world.tick % depth, (world.tick - bodies[index].latency_ticks) % depth
            for column in range(wanted.shape[1]):
                queue[index, newest, column] = wanted[index, column]
            for column in range(wanted.shape[1]):
                applied[index, column] = queue[index, due, column]
