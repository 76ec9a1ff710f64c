displayName: Everything at once
description: A fleet fetches and parks a car, traffic crosses a junction, a policy solves a maze and a quadrotor circles. Drive ego.

world:
  trackId: track.intersection.v1
  params: {intersection.control: reservation, intersection.arm_length_m: 90}
  tracks:
    - {name: garage, trackId: track.parking_garage.v1, offset: [30, 26]}
    - name: maze
      trackId: track.cardboard_maze.v1
      offset: [-14, 14]
      params: {maze.seed: 7, maze.length_cells: 12, maze.left_turns: 3, maze.right_turns: 3}
    - {name: corridor, trackId: track.cardboard_corridor.v1, offset: [-20, 16]}

agents:
  vehicles:
    - agentId: ego
      vehicleId: vehicle.ks0223.v1
      track: corridor
      params: {lidar.enabled: true}
    - agentId: solver
      vehicleId: vehicle.ks0223.v1
      track: maze
      params: {controller.profile: autopilot, controller.repeat: true}
      trackParams: {route.reach_distance_m: 0.4}
    - agentId: drone
      vehicleId: vehicle.quadrotor.v1
      params: {controller.profile: waypoint_follower, controller.speed_mps: 3, camera.mode: chase}
      spawnPose: {position: [-11, 0, 11]}
      trackParams:
        route.loop: true
        route.reach_distance_m: 1.5
        route.waypoints: >-
          -9.9,6,9.9; -5.4,6,12.9; 0,6,14; 5.4,6,12.9; 9.9,6,9.9; 12.9,6,5.4;
          14,6,0; 12.9,6,-5.4; 9.9,6,-9.9; 5.4,6,-12.9; 0,6,-14; -5.4,6,-12.9;
          -9.9,6,-9.9; -12.9,6,-5.4; -14,6,0; -12.9,6,5.4
    - {agentId: front, vehicleId: vehicle.parking_robot.v1}
    - {agentId: rear, vehicleId: vehicle.parking_robot.v1}
    - agentId: car
      vehicleId: vehicle.passive_car.v1
      spawnPose: {position: [28.1, 26.1], yawDeg: 87}

chassis: mcu
fleet:
  members:
    - {agentId: front, aheadM: 1.375}
    - {agentId: rear, aheadM: -1.375}
  start: {position: [17, 26], yawDeg: 90}
  params: {fleet.repeat: true}
jobs:
  - {from: hand-over, to: 16}
  - {from: 16, to: hand-over}

traffic: {rate_vph: 900, left_share: 0.2, right_share: 0.2}
vehicle_base:
  behavior_services:
    - type: self_informer
    - type: aim_client
    - type: movement_controller
scenario:
  rsu_list:
    - id: 1
      behavior_services:
        - type: aim_server
