"""Finding what is near a place, in time that does not grow with the size of the world.

A layout's boxes sit in a uniform grid. Vehicles sit in a hash of cells, kept in their own records.
"""

import itertools
import math

import numpy as np

from uavsim.sim.kernels.jit import device, kernel
from uavsim.sim.records import TYRE_HALF_LENGTH_M, TYRE_HALF_WIDTH_M, TYRES, Array, Record

Area = tuple[float, float, float, float]  # west, south, east, north in metres

_FEW_BOXES = 32  # up to here one cell is quicker than several
_MOST_CELLS_A_SIDE = 256


@device
def _bounds(box: Record) -> Area:
    reach_x = abs(box.cos_yaw) * box.half_length_m + abs(box.sin_yaw) * box.half_width_m
    reach_y = abs(box.sin_yaw) * box.half_length_m + abs(box.cos_yaw) * box.half_width_m
    return box.x_m - reach_x, box.y_m - reach_y, box.x_m + reach_x, box.y_m + reach_y


@device
def _cells(layout: Record, area: Area) -> tuple[int, int, int, int]:
    """The first and last column and row that an area touches."""
    per_m = 1.0 / layout.cell_m
    last_column, last_row = layout.columns - 1.0, layout.rows - 1.0
    return (
        int(min(max(0.0, (area[0] - layout.grid_x_m) * per_m), last_column)),
        int(min(max(0.0, (area[1] - layout.grid_y_m) * per_m), last_row)),
        int(min(max(0.0, (area[2] - layout.grid_x_m) * per_m), last_column)),
        int(min(max(0.0, (area[3] - layout.grid_y_m) * per_m), last_row)),
    )


@kernel
def _plan_grid(layouts: Array, index: int, boxes: Array) -> int:
    """Choose the cells, and return how many integers the grid will take."""
    layout = layouts[index]
    west, south, east, north = 0.0, 0.0, 1.0, 1.0
    girth_m = 0.0
    for number in range(len(boxes)):
        area = _bounds(boxes[number])
        if number == 0:
            west, south, east, north = area
        west, south = min(west, area[0]), min(south, area[1])
        east, north = max(east, area[2]), max(north, area[3])
        girth_m += (area[2] - area[0]) * (area[3] - area[1])
    side = 1 if len(boxes) <= _FEW_BOXES else min(int(math.sqrt(len(boxes))), _MOST_CELLS_A_SIDE)
    # Cells no smaller than the typical box, or long diagonal walls would each fill the grid.
    typical_m = math.sqrt(girth_m / max(1, len(boxes)))
    layout.cell_m = max(max(east - west, north - south) / side, typical_m, 1e-3) * 1.001
    layout.grid_x_m, layout.grid_y_m = west, south
    layout.columns = int((east - west) / layout.cell_m) + 1
    layout.rows = int((north - south) / layout.cell_m) + 1
    size = layout.columns * layout.rows + 1
    for number in range(len(boxes)):
        column, row, last_column, last_row = _cells(layout, _bounds(boxes[number]))
        size += (last_column - column + 1) * (last_row - row + 1)
    return int(size)


@kernel
def _fill_grid(layouts: Array, index: int, boxes: Array, grid: Array) -> None:
    """`grid[cell]` to `grid[cell + 1]` is where that cell's box numbers stand in `grid` itself."""
    layout = layouts[index]
    cell_count = layout.columns * layout.rows
    for placing in range(2):
        for number in range(len(boxes)):
            column, row, last_column, last_row = _cells(layout, _bounds(boxes[number]))
            for y in range(row, last_row + 1):
                for cell in range(
                    y * layout.columns + column, y * layout.columns + last_column + 1
                ):
                    if placing:
                        grid[cell] -= 1
                        grid[grid[cell]] = number
                    else:
                        grid[cell] += 1
        if not placing:
            grid[0] += cell_count + 1
            for cell in range(cell_count):
                grid[cell + 1] += grid[cell]


def build_grid(layouts: Array, index: int, boxes: Array) -> Array:
    """Index `boxes`, noting the grid's shape in `layouts[index]`."""
    grid = np.zeros(_plan_grid(layouts, index, boxes), np.int32)
    _fill_grid(layouts, index, boxes, grid)
    return grid


@device
def gather_boxes(layout: Record, boxes: Array, grid: Array, area: Area, found: Array) -> int:
    """Copy the boxes whose bounds touch `area` to `found`, and count them."""
    count = 0
    column, row, last_column, last_row = _cells(layout, area)
    for y in range(row, last_row + 1):
        for x in range(column, last_column + 1):
            cell = y * layout.columns + x
            for entry in range(grid[cell], grid[cell + 1]):
                box = boxes[grid[entry]]
                west, south, east, north = bounds = _bounds(box)
                if west > area[2] or east < area[0] or south > area[3] or north < area[1]:
                    continue
                # A box in several cells is taken in the first one that the area shares with it.
                home = _cells(layout, bounds)
                if max(home[0], column) == x and max(home[1], row) == y:
                    _copy_footprint(box, found[count])
                    found[count].bottom_m, found[count].top_m = box.bottom_m, box.top_m
                    found[count].body = -1
                    count += 1
    return count


@device
def _copy_footprint(source: Record, obstacle: Record) -> None:
    obstacle.x_m, obstacle.y_m = source.x_m, source.y_m
    obstacle.cos_yaw, obstacle.sin_yaw = source.cos_yaw, source.sin_yaw
    obstacle.half_length_m, obstacle.half_width_m = source.half_length_m, source.half_width_m


@device
def _peer_cell(world: Record, position_m: float) -> int:
    cell: int = math.floor(position_m / (4.0 * world.largest_radius_m))
    return cell


def bucket_stride(count: int) -> int:
    """Rows of cells lie this far apart in the hash, so that a patch or a column spreads well."""
    return next(n for n in itertools.count(math.isqrt(count) + 1) if math.gcd(n, count or 1) == 1)


@device
def _bucket(world: Record, cell_x: int, cell_y: int) -> int:
    return int((cell_y * world.bucket_stride + cell_x) % world.body_count)


@device
def hash_peers(world: Record, bodies: Array) -> None:
    """Chain a world's vehicles by cell. Links count from the world's first body."""
    for number in range(world.body_count):
        bodies[world.first_body + number].bucket_first = -1
    for number in range(world.body_count):
        body = bodies[world.first_body + number]
        body.cell_x, body.cell_y = _peer_cell(world, body.x_m), _peer_cell(world, body.y_m)
        head = bodies[world.first_body + _bucket(world, body.cell_x, body.cell_y)]
        body.bucket_next, head.bucket_first = head.bucket_first, number


@device
def tyre_place_m(body: Record, tyre: int) -> tuple[float, float]:
    """East and north of the body's middle."""
    ahead_m = body.half_wheelbase_m * (1 if tyre < 2 else -1)
    left_m = (body.half_width_m - TYRE_HALF_WIDTH_M) * (1 if tyre & 1 else -1)
    cos, sin = body.cos_yaw, body.sin_yaw
    return cos * ahead_m - sin * left_m, sin * ahead_m + cos * left_m


@device
def _stand_on_tyres(peer: Record, found: Array, count: int) -> int:
    """Raise the peer at `found[count]` to its clearance, and add its tyres after it."""
    found[count].bottom_m += peer.clearance_m
    for tyre in range(TYRES):
        obstacle = found[count + 1 + tyre]
        east_m, north_m = tyre_place_m(peer, tyre)
        obstacle.x_m, obstacle.y_m = peer.x_m + east_m, peer.y_m + north_m
        obstacle.cos_yaw, obstacle.sin_yaw = peer.cos_yaw, peer.sin_yaw
        obstacle.half_length_m, obstacle.half_width_m = TYRE_HALF_LENGTH_M, TYRE_HALF_WIDTH_M
        obstacle.bottom_m, obstacle.top_m = peer.z_m, found[count].bottom_m
        obstacle.body = found[count].body
    return count + 1 + TYRES


@device
def _take_peer(bodies: Array, index: int, area: Area, found: Array, count: int) -> int:
    peer = bodies[index]
    west, south, east, north = _bounds(peer)
    # Whether a neighbour touches is a coin toss, so it is copied regardless and no branch guesses.
    touches = (west <= area[2]) & (east >= area[0]) & (south <= area[3]) & (north >= area[1])
    _copy_footprint(peer, found[count])
    found[count].bottom_m, found[count].top_m = peer.z_m, peer.z_m + peer.height_m
    found[count].body = index
    if peer.clearance_m > 0.0 and touches:
        return _stand_on_tyres(peer, found, count)
    return count + int(touches)


@device
def gather_peers(
    world: Record, bodies: Array, own: int, area: Area, drift_m: float, found: Array, count: int
) -> int:
    """Add the other vehicles that touch `area`. None has moved over `drift_m` since the hash."""
    margin_m = world.largest_radius_m + drift_m
    west, south = _peer_cell(world, area[0] - margin_m), _peer_cell(world, area[1] - margin_m)
    east, north = _peer_cell(world, area[2] + margin_m), _peer_cell(world, area[3] + margin_m)
    if (east - west + 1.0) * (north - south + 1.0) >= world.body_count:
        for index in range(world.first_body, world.first_body + world.body_count):
            if index != own:
                count = _take_peer(bodies, index, area, found, count)
        return count
    for cell_y in range(south, north + 1):
        bucket = _bucket(world, west, cell_y)
        for cell_x in range(west, east + 1):
            number = bodies[world.first_body + bucket].bucket_first
            bucket = bucket + 1 if bucket + 1 < world.body_count else 0
            while number >= 0:
                index = world.first_body + number
                peer = bodies[index]
                if index != own and peer.cell_x == cell_x and peer.cell_y == cell_y:
                    count = _take_peer(bodies, index, area, found, count)
                number = peer.bucket_next
    return count
