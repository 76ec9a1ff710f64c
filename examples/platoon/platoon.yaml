displayName: Platoon
description: Two robots follow a leader along the winding road. See platoon.py.

world:
  trackId: track.roadsystem_arena.v1

vehicle:
  vehicleId: vehicle.ks0223.v1

flags:
  sim.duration_s: 20

agents:
  seeEachOther: true
  collisionsEnabled: true
  vehicles:
    - {agentId: leader, params: {controller.profile: waypoint_follower}}
    - {agentId: second, spawnPose: {position: [-6, -9.5]}}
    - {agentId: third, spawnPose: {position: [-6, -10.5]}}

platoon:
  agents: [leader, second, third]
  gap_m: 1.0
