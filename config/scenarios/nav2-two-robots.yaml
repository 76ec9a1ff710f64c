displayName: Two robots for Nav2
description: Two KS0223s with lidars and drifting odometry wait for cmd_vel in a flat.

world:
  map: ../maps/flat.yaml
  params:
    map.height_m: 0.8

sensors:
  lidar: {beams: 360, max_m: 12, noise_m: 0.005}
  odometry: {scale_error: 0.02, noise: 0.01}
  imu: {enabled: true}

agents:
  seeEachOther: true
  collisionsEnabled: true
  vehicles:
    - agentId: robot1
      spawnPose: {position: [0, 0], yawDeg: 90}
    - agentId: robot2
      spawnPose: {position: [4.5, 0], yawDeg: 0}
