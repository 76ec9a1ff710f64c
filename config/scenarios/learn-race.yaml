displayName: Learning to race
description: The scene of uavsim/Race-v0. An F1TENTH car laps a new circuit in each episode.

flags:
  sim.step_s: 0.05
  sim.end_on_collision: true
  randomisation.level: mild

world:
  trackId: track.race.v1
  params:
    race.seed: auto

vehicle:
  vehicleId: vehicle.f1tenth.v1
  params:
    drive.max_speed_mps: 8 # as on the race lines of f1tenth_racetracks
    autopilot.safety: false # the filter is made for a KS0223, and allows no negative throttle
    autopilot.max_duration_s: 300

sensors:
  lidar:
    beams: 108 # a tenth of the car's own
    max_m: 12
