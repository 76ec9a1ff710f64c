displayName: Learning to hover
description: The scene of uavsim/Hover-v0. A quadrotor starts off its mark, in a gusty wind.

runtime:
  timeScale: 2

flags:
  sim.duration_s: 12
  sim.end_on_collision: true
  randomisation.level: mild

world:
  trackId: track.custom.v1
  params:
    spawn.position: [0, 2, 0]
    spawn.jitter_m: 1.5
    spawn.yaw_jitter_deg: 180

route:
  waypoints: [[0, 3, 0]]
  reachDistanceM: 0.2

vehicle:
  vehicleId: vehicle.quadrotor.v1
  params:
    wind.speed_mps: 2
    wind.gust_mps: 1
