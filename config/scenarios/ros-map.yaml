displayName: A flat from a ROS map
description: The built-in follower drives from the hall through both rooms.

world:
  map: ../maps/flat.yaml
  params:
    map.height_m: 0.8

route:
  waypoints: [[0, 0], [2, 0], [2, 1.8], [4.6, 1.8], [4.6, 0]]
  reachDistanceM: 0.15

vehicle:
  params:
    controller.profile: waypoint_follower
