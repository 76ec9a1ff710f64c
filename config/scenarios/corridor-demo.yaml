include: corridor
displayName: Cardboard corridor, driven
description: The built-in waypoint follower drives the corridor to its end.

vehicle:
  params:
    controller.profile: waypoint_follower
