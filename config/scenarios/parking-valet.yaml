displayName: Valet parking
description: Two fleets fetch cars that stand askew and move them between bays, while a person walks by.

world:
  trackId: track.parking_garage.v1

agents:
  vehicles:
    - {agentId: front, vehicleId: vehicle.parking_robot.v1}
    - {agentId: rear, vehicleId: vehicle.parking_robot.v1}
    - {agentId: east_front, vehicleId: vehicle.parking_robot.v1}
    - {agentId: east_rear, vehicleId: vehicle.parking_robot.v1}
    - agentId: car        # in bay 7
      vehicleId: vehicle.passive_car.v1
      spawnPose: {position: [3.95, -7.2], yawDeg: 3}
      params: {chassis.wheelbase_m: 2.95}
    - agentId: arrival    # in the bay hand-over
      vehicleId: vehicle.passive_car.v1
      spawnPose: {position: [-1.85, 0.12], yawDeg: 86}
      params: {chassis.wheelbase_m: 2.5}
    - agentId: person
      vehicleId: vehicle.pedestrian.v1
      params: {controller.profile: waypoint_follower}
      trackParams: {route.waypoints: "18,6; 7,-3; -14,-3", route.reach_distance_m: 0.5}

fleets:
  - name: west
    members:
      - {agentId: front, aheadM: 1.375}
      - {agentId: rear, aheadM: -1.375}
    start: {position: [-12, 0], yawDeg: 90}
  - name: east
    members:
      - {agentId: east_front, aheadM: 1.375}
      - {agentId: east_rear, aheadM: -1.375}
    start: {position: [16, 0], yawDeg: 90}

jobs:
  - {from: 7, to: 15}
  - {from: hand-over, to: 4}
