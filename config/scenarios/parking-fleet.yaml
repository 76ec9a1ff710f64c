displayName: Two robots park a car
description: They drive under the car, clamp it, carry it into a bay, and leave.

world:
  trackId: track.parking_garage.v1

agents:
  vehicles:
    - {agentId: front, vehicleId: vehicle.parking_robot.v1}
    - {agentId: rear, vehicleId: vehicle.parking_robot.v1}
    - agentId: car
      vehicleId: vehicle.passive_car.v1
      spawnPose: {position: [-2, 0], yawDeg: 90}

fleet:
  members:
    - {agentId: front, aheadM: 1.375}
    - {agentId: rear, aheadM: -1.375}
  start: {position: [-8, 0], yawDeg: 90}
  mission:
    - drive: {lengthM: 6, speedMps: 0.8}
    - clamp
    - drive: {lengthM: 13, offsetM: 3, speedMps: 0.8}
    - drive: {lengthM: 3, speedMps: -0.8}
    - crab: {betaDeg: 45, lengthM: 2.828427, speedMps: 0.8}
    - crab: {betaDeg: 90, lengthM: 5, speedMps: 0.8}
    - release
    - drive: {lengthM: 5, speedMps: -0.8}
