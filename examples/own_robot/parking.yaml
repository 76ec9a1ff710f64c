# rusim plugin pack examples/own_robot/plugin
# rusim plugin install vehicle.own-robot.v1.rusim-plugin.zip
# rusim run examples/own_robot/parking.yaml
displayName: Two robots of your own move a short car

world:
  trackId: track.parking_garage.v1

agents:
  vehicles:
    - {agentId: front, vehicleId: vehicle.own-robot.v1}
    - {agentId: rear, vehicleId: vehicle.own-robot.v1}
    - agentId: car
      vehicleId: vehicle.passive_car.v1
      params: {chassis.wheelbase_m: 2.5}
      spawnPose: {position: [-2, 0], yawDeg: 90}

fleet:
  members:
    - {agentId: front, aheadM: 1.25}
    - {agentId: rear, aheadM: -1.25}
  start: {position: [-7, 0], yawDeg: 90}
  mission:
    - drive: {lengthM: 5, speedMps: 0.7}
    - clamp
    - crab: {betaDeg: 90, lengthM: 2}
    - spin: {turnDeg: 30}
    - release
