displayName: City
description: The built-in follower drives once round the park and waits at red lights.

world:
  trackId: track.city_polygon.v1
  weather: sunny

vehicle:
  vehicleId: vehicle.ks0223.v1
  params:
    controller.profile: waypoint_follower
    controller.speed_mps: 0.7
    gate.kind: ground_truth
