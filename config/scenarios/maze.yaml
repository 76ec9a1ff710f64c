displayName: Cardboard maze
description: One KS0223 named ego in a maze that changes with the seed.

world:
  trackId: track.cardboard_maze.v1
  params:
    maze.seed: auto
    maze.length_cells: 12
    maze.left_turns: 3
    maze.right_turns: 3

vehicle:
  vehicleId: vehicle.ks0223.v1
