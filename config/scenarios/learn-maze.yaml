include: learn-corridor
displayName: Learning mazes
description: The scene of uavsim/Maze-v0, with a new maze in each episode.

flags:
  sim.duration_s: 36

world:
  trackId: track.cardboard_maze.v1
  params:
    maze.seed: auto
    # A learner that cuts a corner must not miss a waypoint, which it cannot see.
    route.reach_distance_m: 0.4
