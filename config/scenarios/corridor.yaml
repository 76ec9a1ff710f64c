displayName: Cardboard corridor
description: One KS0223 named ego, standing free for you to drive.

world:
  trackId: track.cardboard_corridor.v1
  params:
    obstacle_density: 0.3

vehicle:
  vehicleId: vehicle.ks0223.v1
