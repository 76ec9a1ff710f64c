displayName: A yard of your own
description: Walls, boxes, a road and a marker written in the scenario. The road is the route.

world:
  params:
    world.ground: grass
  walls:
    - points: [[-2, -1], [-2, 6], [5, 6], [5, -1]]
      closed: true
      heightM: 0.8
      texture: brick
      color: "#a8553f"
    - points: [[1.5, -1], [1.5, 2.5]]
      heightM: 0.4
  boxes:
    - {position: [-1.2, 3], size: [0.5, 0.5, 0.5], yawDeg: 20}
    - {position: [1.5, 3.2], size: [0.8, 0.3, 0.4], color: steelblue, texture: plain}
  roads:
    - points: [[0, 0], [0, 3], [1.5, 4.6], [3.2, 3], [3.2, 0]]
      widthM: 0.8
      smooth: true
  markers:
    - {id: 7, position: [0, 0.4, 5.94], sizeM: 0.4, yawDeg: 180}

vehicle:
  params:
    controller.profile: waypoint_follower
