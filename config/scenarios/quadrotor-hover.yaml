displayName: Quadrotor in a wind
description: One quadrotor named ego holds its place above the corridor, free for you to fly.

world:
  trackId: track.cardboard_corridor.v1
  params:
    spawn.position: 0,1,-0.85

vehicle:
  vehicleId: vehicle.quadrotor.v1
  params:
    camera.mode: chase
    wind.speed_mps: 3
    wind.from_deg: 270
    wind.gust_mps: 1
