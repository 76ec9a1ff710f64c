"""An occupancy map as the settings of a track, and as its walls."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from uavsim.errors import InputError
from uavsim.geometry.pose import Pose, Vector
from uavsim.params import AS_TEXT, Params, any_case, bounded, parse_numbers
from uavsim.sim.records import Array
from uavsim.sim.tracks import occupancy
from uavsim.sim.world.layout import LayoutBuilder
from uavsim.sim.world.surfaces import Label, Material
from uavsim.sim.world.textures import Texture


def _origin(text: str) -> list[float]:
    return parse_numbers(text, "x,y,yaw", 3)


class MapParams(Params):
    cells: str = Field(
        "",
        alias="map.cells",
        description="An occupancy grid, as a scenario's `world.map` packs it.",
    )
    resolution_m: float = bounded(0.05, "map.resolution_m", 0.001, 100, "The side of a cell.")
    origin: Annotated[Vector, BeforeValidator(_origin), AS_TEXT] | None = Field(
        None,
        alias="map.origin",
        description="The grid's lower left corner as in ROS: east, north, and yaw in radians.",
    )
    height_m: float = bounded(1.0, "map.height_m", 0.01, 1000, "Of the map's walls.")
    unknown: Annotated[Literal["free", "solid"], any_case("free", "solid")] = Field(
        "free", alias="map.unknown", description="What the map's unknown cells become."
    )

    @property
    def corner(self) -> Pose:
        x_m, y_m, yaw_rad = self.origin or (0.0, 0.0, 0.0)
        return Pose(x_m, y_m, 0.0, yaw_rad)

    def solid(self, grid: Array) -> Array:
        """Which cells are walls."""
        is_solid: Array = (
            grid != occupancy.FREE if self.unknown == "solid" else grid == occupancy.OCCUPIED
        )
        return is_solid


def add_map_walls(builder: LayoutBuilder, params: MapParams) -> Array:
    """Returns the grid."""
    try:
        grid = occupancy.decode_grid(params.cells)
        rectangles_m = occupancy.rectangles(params.solid(grid)) * params.resolution_m
    except ValueError as error:
        raise InputError(f"map.cells: {error}", "map.cells") from None
    wall = Material((0.86, 0.84, 0.78), Label.WALL, Texture.PAPER, 2.0, 1.01 * params.height_m)
    corner = params.corner
    for west, south, east, north in rectangles_m.tolist():
        foot = corner.shifted((west + east) / 2, (south + north) / 2)
        builder.box(foot, (east - west, north - south, params.height_m), wall)
    return grid
