include: maze
displayName: Cardboard maze, driven
description: The built-in waypoint follower drives the maze to its end.

vehicle:
  params:
    controller.profile: waypoint_follower
