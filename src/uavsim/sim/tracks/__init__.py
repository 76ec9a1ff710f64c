"""The built-in tracks, in catalog order."""

from uavsim.sim.tracks.corridor import CORRIDOR
from uavsim.sim.tracks.maze import MAZE

BUILT_IN_TRACKS = (CORRIDOR, MAZE)
