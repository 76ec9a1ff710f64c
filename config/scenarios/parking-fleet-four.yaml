include: parking-fleet
displayName: Four robots park a car
description: The same mission with one compact robot at each of the car's wheels.

agents:
  vehicles:
    - {agentId: front_left, vehicleId: vehicle.parking_robot.compact.v1}
    - {agentId: front_right, vehicleId: vehicle.parking_robot.compact.v1}
    - {agentId: rear_left, vehicleId: vehicle.parking_robot.compact.v1}
    - {agentId: rear_right, vehicleId: vehicle.parking_robot.compact.v1}
    - agentId: car
      vehicleId: vehicle.passive_car.v1
      spawnPose: {position: [-2, 0], yawDeg: 90}

fleet:
  members:
    - {agentId: front_left, aheadM: 1.375, leftM: 0.35}
    - {agentId: front_right, aheadM: 1.375, leftM: -0.35}
    - {agentId: rear_left, aheadM: -1.375, leftM: 0.35}
    - {agentId: rear_right, aheadM: -1.375, leftM: -0.35}
