displayName: Road arena
description: The built-in follower drives a KS0223 along the winding road.

world:
  trackId: track.roadsystem_arena.v1

vehicle:
  vehicleId: vehicle.ks0223.v1
  params:
    controller.profile: waypoint_follower
