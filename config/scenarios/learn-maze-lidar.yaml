include: learn-maze
displayName: Learning mazes by lidar
description: The scene of uavsim/MazeLidar-v0.

sensors:
  lidar:
    beams: 360
    max_m: 4
    rate_hz: 100
