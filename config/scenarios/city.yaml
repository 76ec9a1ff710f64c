displayName: City
description: The built-in follower drives once round the park and waits at red lights.

world:
  trackId: track.city_polygon.v1
  weather: sunny

vehicle:
  vehicleId: vehicle.sedan.v1
  params:
    controller.profile: waypoint_follower
    gate.kind: ground_truth
