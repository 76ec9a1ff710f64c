"""The built-in tracks, in catalog order."""

from uavsim.sim.tracks.arenas import BASIC_ARENA, ROAD_ARENA, ROAD_CIRCUIT
from uavsim.sim.tracks.city import CITY
from uavsim.sim.tracks.corridor import CORRIDOR
from uavsim.sim.tracks.custom import CUSTOM
from uavsim.sim.tracks.garage import GARAGE
from uavsim.sim.tracks.gate_course import GATE_COURSE
from uavsim.sim.tracks.intersection import INTERSECTION
from uavsim.sim.tracks.maze import MAZE
from uavsim.sim.tracks.race import RACE

BUILT_IN_TRACKS = (
    ROAD_ARENA,
    ROAD_CIRCUIT,
    BASIC_ARENA,
    CORRIDOR,
    MAZE,
    CITY,
    CUSTOM,
    GARAGE,
    INTERSECTION,
    RACE,
    GATE_COURSE,
)
