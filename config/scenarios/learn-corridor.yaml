displayName: Learning the corridor
description: The scene of uavsim/Corridor-v0.

runtime:
  timeScale: 2

flags:
  sim.duration_s: 18
  randomisation.level: mild

world:
  trackId: track.cardboard_corridor.v1
  params:
    spawn.jitter_m: 0.05
    spawn.yaw_jitter_deg: 15
