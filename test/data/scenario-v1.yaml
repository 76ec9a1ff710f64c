version: 1
displayName: A saved scenario
world:
  trackId: track.basic_arena.v1
agents:
  vehicles:
    - agentId: left
      spawnPose: {position: [-1, 0], yawDeg: 90}
    - agentId: right
      spawnPose: {position: [1, 0], yawDeg: 0}
