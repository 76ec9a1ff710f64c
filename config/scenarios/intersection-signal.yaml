displayName: A junction with a fixed-time signal
description: Ten minutes of Poisson arrivals. Left turns wait for a gap in oncoming traffic.

world:
  trackId: track.intersection.v1
  params: {intersection.control: signal}

traffic: {rate_vph: 1200, left_share: 0.2, right_share: 0.2}

flags:
  sim.duration_s: 600
