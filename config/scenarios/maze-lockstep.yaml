include: maze
displayName: Cardboard maze, with your controller
description: A controller named pilot drives, as a node or in one process. See examples/pilot.py.

flags:
  sim.duration_s: 20

controllers:
  - name: pilot
    agentId: ego
    periodS: 0.05
    delayS: 0.02
