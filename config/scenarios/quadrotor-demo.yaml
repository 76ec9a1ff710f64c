displayName: Quadrotor, flown
description: The built-in waypoint follower takes off, flies round the corridor in gusts and comes down.

world:
  trackId: track.cardboard_corridor.v1

route:
  reachDistanceM: 0.3
  waypoints:
    - [0, 0, -5]
    - [0, 1.5, -3]
    - [-3, 2, 0]
    - [0, 3, 3]
    - [3, 2, 0]
    - [0, 1, -5]
    - [0, 0, -5]

vehicle:
  vehicleId: vehicle.quadrotor.v1
  params:
    controller.profile: waypoint_follower
    controller.speed_mps: 2
    camera.mode: chase
    wind.speed_mps: 3
    wind.from_deg: 270
    wind.gust_mps: 1
