displayName: One parking robot
description: It drives forward, in reverse and crabwise, and spins, steering by Detour and its wheels.

world:
  trackId: track.parking_garage.v1

agents:
  vehicles:
    - {agentId: ego, vehicleId: vehicle.parking_robot.v1}

fleet:
  members:
    - {agentId: ego}
  start: {position: [-8, 0], yawDeg: 90}
  mission:
    - drive: {lengthM: 6, offsetM: 1, speedMps: 0.8}
    - drive: {radiusM: 3, turnDeg: 90, speedMps: 0.8}
    - spin: {turnDeg: -90}
    - crab: {betaDeg: 45, lengthM: 3, speedMps: 0.8}
    - drive: {lengthM: 5, offsetM: 0.5, speedMps: -0.8}
    - crab: {betaDeg: 90, lengthM: 4, speedMps: -0.8}
