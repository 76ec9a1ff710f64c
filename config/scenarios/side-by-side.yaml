displayName: Three tracks side by side
description: One world in which each robot drives a track of its own.

world:
  trackId: track.basic_arena.v1
  tracks:
    - name: maze
      trackId: track.cardboard_maze.v1
      offset: [-3, -29]
      params: {maze.seed: auto}
    - name: corridor
      trackId: track.cardboard_corridor.v1
      offset: [4, -26]
      params: {obstacle_density: 0.3}

vehicle:
  params:
    controller.profile: waypoint_follower

agents:
  vehicles:
    - {agentId: ego}
    - {agentId: solver, track: maze}
    - {agentId: runner, track: corridor}
