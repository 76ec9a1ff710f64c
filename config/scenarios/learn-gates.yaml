displayName: Learning to fly gates
description: The scene of uavsim/Gates-v0. Each seed gives a quadrotor another course of six gates.

flags:
  sim.step_s: 0.04
  sim.duration_s: 20
  sim.end_on_collision: true
  randomisation.level: mild

world:
  trackId: track.gate_course.v1
  params:
    course.seed: auto
    spawn.jitter_m: 1
    spawn.yaw_jitter_deg: 30

vehicle:
  vehicleId: vehicle.quadrotor.v1
